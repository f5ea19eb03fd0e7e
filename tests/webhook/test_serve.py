import shutil
import socket

import pytest

from harness.examples import make
from harness.paths import ROOT
from harness.processes import trainguard, wait_for
from harness.servers import Server, review_of


def has_event(server, name):
    return any(event["event"] == name for event in server.events())


def test_new_certificate_files_are_picked_up_and_half_a_pair_is_not(tmp_path):
    trainguard("certs", "--cert-dir", tmp_path / "next")
    with Server.standalone(tmp_path) as server:
        first = server.leaf()
        shutil.copy(tmp_path / "next" / "tls.crt", tmp_path)
        wait_for(lambda: has_event(server, "certificates-failed"))
        assert (server.leaf(), server.status("/readyz")) == (first, 200)

        shutil.copy(tmp_path / "next" / "tls.key", tmp_path)
        wait_for(lambda: server.leaf() == (tmp_path / "next" / "tls.crt").read_bytes())
    assert (tmp_path / "tls.key").stat().st_mode & 0o777 == 0o600


def test_a_changed_config_is_picked_up_and_a_faulty_one_is_not(tmp_path):
    config, review = tmp_path / "config.yaml", review_of(make("tf", {"Chief.replicas": 2}))
    config.write_text("mode: audit")
    with Server.standalone(tmp_path, TRAINGUARD_CONFIG=str(config)) as server:
        for text, event, allowed in (
            ("mode: enfroce", "config-failed", True),
            ("mode: enforce", "config-loaded", False),
        ):
            (tmp_path / "next").write_text(text)
            (tmp_path / "next").replace(config)
            wait_for(lambda event=event: has_event(server, event))
            assert server.review("/validate", review)["allowed"] == allowed


def test_the_mode_outranks_a_config_that_comes_later_and_stays_in_force_when_gone(tmp_path):
    config, review = tmp_path / "config.yaml", review_of(make("tf", {"Chief.replicas": 2}))
    options = {"TRAINGUARD_MODE": "audit", "TRAINGUARD_CONFIG_OPTIONAL": "true"}
    with Server.standalone(tmp_path, "--config", config, **options) as server:

        def warnings():
            response = server.review("/validate", review)
            assert response["allowed"]
            return "".join(response["warnings"])

        assert "[two-chiefs]" in warnings()
        (tmp_path / "next").write_text("{mode: enforce, rules: {two-chiefs: warn}}")
        (tmp_path / "next").replace(config)
        wait_for(lambda: "would be denied" not in warnings())
        config.unlink()
        wait_for(lambda: any(event["event"] == "config-failed" for event in server.events()))
        assert "would be denied" not in warnings()
        assert [event["mode"] for event in server.events() if event["event"] == "config-loaded"] == ["audit"]


def test_an_idle_connection_outlives_uvicorns_default(server):
    first = server.client.get("/healthz").extensions["network_stream"].get_extra_info("socket")
    with socket.fromfd(first.fileno(), first.family, first.type) as raw:
        raw.settimeout(6)
        with pytest.raises(TimeoutError):
            raw.recv(1, socket.MSG_PEEK)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--cert-dir", "absent"], "`trainguard certs` makes a pair"),
        (["--manage-certs"], "needs --kubeconfig or --in-cluster"),
        (["--in-cluster"], "only in a pod"),
        (["--kubeconfig", ROOT / "README.md"], "cannot use the kubeconfig"),
        (["--config", "absent.yaml"], "absent.yaml: cannot be read"),
    ],
)
def test_a_start_up_error_names_its_cause(arguments, cause):
    result = trainguard("serve", *arguments)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert cause in result.stderr


def test_a_port_in_use_is_named(server):
    result = trainguard("serve", "--cert-dir", server.log.parent, TRAINGUARD_PORT=str(server.port))
    assert result.returncode == 2
    assert f"{server.port}: Address already in use" in result.stderr
