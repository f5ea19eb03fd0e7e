import re

import pytest

from tests.support.paths import ROOT
from trainguard.config import ConfigError, load_policy
from trainguard.policy import Policy


def load(tmp_path, text):
    path = tmp_path / "config.yaml"
    path.write_bytes(text.encode())
    return load_policy(path)


def test_every_key(tmp_path):
    text = "\ufeffmode: audit\r\nexemptNamespaces: [a]\r\nrules: {two-chiefs: warn, strip-zero-replicas: ignore}\r\n"
    text += (
        "termination: {cleanPodPolicy: None, ttlSecondsAfterFinished: 0, activeDeadlineSeconds: 9, backoffLimit: null}"
    )
    assert load(tmp_path, text) == Policy(
        audit=True,
        exempt_namespaces={"a"},
        severities={"two-chiefs": "warn", "strip-zero-replicas": "ignore"},
        run_policy={"cleanPodPolicy": "None", "ttlSecondsAfterFinished": 0, "activeDeadlineSeconds": 9},
    )


@pytest.mark.parametrize("text", ["", "# nothing\n", "rules:\ntermination:\n  cleanPodPolicy: auto\n"])
def test_every_key_is_optional(tmp_path, text):
    assert load(tmp_path, text) == Policy()


def test_the_documented_example_loads(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "configuration.md").read_text(), re.S)[1]
    assert load(tmp_path, example) == Policy(severities={"retries-unbounded": "warn"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("exemptNamespace:", 'exemptNamespace: unknown key; did you mean "exemptNamespaces"?'),
        ("termination: {backofLimit: 1}", 'did you mean "backoffLimit"?'),
        ("rules: {two-chief: warn}", 'did you mean "two-chiefs"?'),
        ("rules: {two-chiefs: off}", 'use one of "deny", "warn", "ignore"'),
        ("rules: {strip-zero-replicas: deny}", "a mutation cannot deny"),
        ("termination: {activeDeadlineSeconds: 0}", "termination.activeDeadlineSeconds"),
        ("termination: {backoffLimit: yes}", "valid integer"),
        ("mode: audit\nmode: enforce", "config.yaml:2:1: duplicate key"),
        ("- mode", "must be a mapping"),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)):
        load(tmp_path, text)
