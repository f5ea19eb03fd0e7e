"""The server's hold on its config file."""

import pytest

from harness.installation import mount
from trainguard import config
from trainguard.config import ConfigError
from trainguard.policy import Policy
from trainguard.webhook import config_file
from trainguard.webhook.handlers import Webhook

GRANT = "{mode: audit, exceptions: [{names: [a], limits: {maxGpus: 8}, reason: r, until: 2027-03-01}]}"


class Follower:
    def __init__(self, folder, files, mode=None):
        mount(folder, files)
        self.folder, self.file = folder, config_file.ConfigFile(folder / "config.yaml", mode, is_optional=True)
        self.webhook = Webhook(self.file.load())

    def poll(self, files=None):
        """The fault that it raises, if any."""
        if files is not None:
            mount(self.folder, files)
        try:
            self.file.reload(self.webhook)
        except ConfigError as error:
            return str(error)
        return ""


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"README": ""}, "is gone"), ({"config.yml": ""}, '"config.yml"'), ({"config.yaml": "mode: x"}, "known value")],
)
def test_the_last_good_policy_stays_and_its_exceptions_end(tmp_path, monkeypatch, files, cause):
    days = ["2027-03-01"]
    for module in (config, config_file):
        monkeypatch.setattr(module, "today", lambda: days[-1])
    follower = Follower(tmp_path, {"config.yaml": GRANT})
    for day, gpus in (("2027-03-01", 8), ("2027-03-01", 8), ("2027-03-02", None)):
        days.append(day)
        assert cause in follower.poll(files)
        in_force = follower.webhook.policy.in_namespace("a", None)
        assert (in_force.audit, in_force.limits.max_gpus) == (True, gpus)
    assert (follower.poll({"config.yaml": GRANT}), follower.webhook.policy) == ("", Policy(audit=True))
    assert (follower.poll({"config.yaml": "{}"}), follower.webhook.policy) == ("", Policy())


def test_only_another_file_makes_an_absent_config_a_fault(tmp_path):
    follower = Follower(tmp_path, {"README": ""}, "audit")
    assert follower.poll() == follower.poll({}) == ""
    assert 'the defaults are in force; its folder holds "policy.yaml"' in follower.poll({"policy.yaml": ""})
    assert follower.webhook.policy == Policy(audit=True)
    assert follower.poll({"policy.yaml": "", "config.yaml": ""}) == ""


@pytest.mark.parametrize("text", ["mode: audit", "mode: x"])
def test_a_text_is_parsed_once(tmp_path, monkeypatch, text):
    follower, parsed = Follower(tmp_path, {}), []
    monkeypatch.setattr(config_file, "parse_policy", lambda *given: parsed.append(given) or config.parse_policy(*given))
    assert len({follower.poll({"config.yaml": text}) for _ in range(3)}) == len(parsed) == 1
