"""With a cluster and no --config, commands judge by the policy that is installed there."""

import json
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from harness.examples import make
from harness.installation import CONFIG_MAP, NAMESPACE
from harness.processes import wait_for
from trainguard.cli.main import main

DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/trainguard"
CONTAINER = "/spec/template/spec/containers/0"
READER = "trainguard-policy-reader"
LIMIT = "limits: {maxPods: 1}"
AUDIT = {"name": "TRAINGUARD_MODE", "value": "audit"}
JOB = make("jax", {"Worker.replicas": 2})


class Site:
    """The shared replica reads a folder of its own, so it notices none of these changes."""

    def __init__(self, cluster, folder, undo):
        self.cluster, self.undo, self.job = cluster, undo, folder / "job.json"
        self.namespace = cluster.new_namespace()
        self.job.write_text(json.dumps(JOB))
        self.change(CONFIG_MAP, "data", {"/data/config.yaml": LIMIT})

    def change(self, path, key, additions):
        patch, before = self.cluster.installation.patch, self.cluster.admin.get(path).json()[key]
        self.undo.callback(patch, path, [{"op": "add", "path": f"/{key}", "value": before}])
        patch(path, [{"op": "add", "path": pointer, "value": value} for pointer, value in additions.items()])

    def run(self, *arguments, kubeconfig=None):
        cluster = ["-n", self.namespace, "--kubeconfig", kubeconfig or self.cluster.kubeconfig]
        return CliRunner().invoke(main, [str(word) for word in (*arguments, *cluster)], catch_exceptions=False)

    def check(self, *arguments, **options):
        """What becomes of a job above the limit, and what is noted."""
        result = self.run("check", self.job, *arguments, **options)
        fate = "denied" if result.exit_code == 1 else "warned" if "max-pods" in result.stdout else "passed"
        assert (result.exit_code, "max-pods" in result.stdout) == (int(fate == "denied"), fate != "passed")
        return fate, result.stderr


@pytest.fixture
def site(cluster, tmp_path):
    with ExitStack() as undo:
        yield Site(cluster, tmp_path, undo)


def test_check_and_scan_use_it_unless_given_another(site, tmp_path):
    note = f"note: using the policy installed in {NAMESPACE} (ConfigMap trainguard)\n"
    assert site.check() == ("denied", note)
    site.cluster.seed(JOB, site.namespace)
    scan = site.run("scan")
    assert ("max-pods" in scan.stdout, note in scan.stderr) == (True, True)
    (tmp_path / "own.yaml").write_text("")
    assert site.check("--config", tmp_path / "own.yaml") == ("passed", "")


@pytest.mark.parametrize(
    ("additions", "fate", "note"),
    [
        ({"env/-": AUDIT}, "warned", "in the audit mode that its Deployment sets"),
        ({"args/-": "--mode=audit"}, "warned", "audit mode"),
        ({"args/-": "--mode=enforce", "env/-": AUDIT}, "denied", "enforce mode"),
        ({"envFrom": [{"configMapRef": {"name": "other"}}]}, "denied", "may set another mode"),
        ({"args/-": "--config=/etc/trainguard/other.yaml"}, "passed", "the defaults, as it has no other.yaml"),
        ({"args": ["serve", "--mode", "audit"]}, "passed", "from a ConfigMap, so the defaults are used, in the audit"),
    ],
)
def test_the_deployment_is_read_as_the_server_reads_it(site, additions, fate, note):
    site.change(DEPLOYMENT, "spec", {f"{CONTAINER}/{pointer}": value for pointer, value in additions.items()})
    found, notes = site.check()
    assert (found, note in notes) == (fate, True), notes


def test_a_renamed_config_map_is_followed(site):
    renamed = {"metadata": {"name": "trainguard-4f7k"}, "data": {"policy": f"mode: audit\n{LIMIT}"}}
    site.cluster.admin.post(CONFIG_MAP.removesuffix("/trainguard"), json=renamed).raise_for_status()
    source = {"name": "trainguard-4f7k", "items": [{"key": "policy", "path": "config.yaml"}]}
    site.change(DEPLOYMENT, "spec", {"/spec/template/spec/volumes/0/configMap": source})
    assert site.check()[0] == "warned"


def test_a_faulty_one_is_named(site):
    site.change(CONFIG_MAP, "data", {"/data/config.yaml": f"{LIMIT}\nmdoe: audit"})
    fate, notes = site.check()
    assert (fate, "config.yaml:2:1: mdoe" in notes, "the defaults are used" in notes) == ("passed", True, True)


def test_the_shipped_roles_are_enough_and_without_them_it_says_so(site):
    cluster, account = site.cluster, f"--serviceaccount={site.namespace}:default"
    user = cluster.kubeconfig_for(cluster.token_of(site.namespace, "default"))
    site.change(DEPLOYMENT, "spec", {f"{CONTAINER}/env/-": AUDIT})
    fate, notes = site.check(kubeconfig=user)
    assert (fate, "so the defaults are used" in notes, READER in notes) == ("passed", True, True)
    # With no right to the webhook's configuration, it looks in the usual namespace.
    cluster.kubectl("create", "rolebinding", site.namespace, "-n", NAMESPACE, f"--role={READER}", account)
    wait_for(lambda: site.check(kubeconfig=user)[0] == "warned")
