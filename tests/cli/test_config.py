import json
from dataclasses import replace

import pytest
import yaml
from click.testing import CliRunner

from tests.support.configs import load
from trainguard.cli.main import main

CONFIG = """\
mode: audit
exemptNamespaces: [vis*]
rules: {two-chiefs: warn}
limits: {maxGpus: 8, maxPods: 16, requiredLabels: [team]}
namespaces:
  - {names: [prod-*], mode: enforce}
  - {selector: {tier: gold}, limits: {maxGpus: 0, maxPods: null}, termination: {backoffLimit: 1}}
"""
EXCEPTIONS = """\
exceptions:
  - {names: [prod-1], limits: {maxGpus: 32, requiredLabels: null}, reason: "a\\nlaunch", until: 2999-03-01}
  - {selector: {tier: gold}, mode: audit, rules: {two-chiefs: null}, reason: moving}
"""


@pytest.fixture
def config(tmp_path):
    def invoke(*arguments, text=CONFIG):
        (tmp_path / "given.yaml").write_text(text)
        return CliRunner().invoke(main, ["config", str(tmp_path / "given.yaml"), *arguments])

    return invoke


def test_the_whole_policy_is_itself_an_equal_config(config, tmp_path):
    result = config(text=CONFIG + EXCEPTIONS)
    assert (result.exit_code, result.stderr) == (0, "")
    printed, given = load(tmp_path, result.stdout), load(tmp_path, CONFIG + EXCEPTIONS)
    assert replace(printed, namespaces=()) == replace(given, namespaces=())
    assert [printed.possible_in(name) for name in ("prod-1", "lab")] == [
        given.possible_in(n) for n in ("prod-1", "lab")
    ]
    assert config(text=result.stdout).stdout == result.stdout
    assert json.loads(config("-o", "json", text=CONFIG + EXCEPTIONS).stdout) == yaml.safe_load(result.stdout)


@pytest.mark.parametrize(
    ("arguments", "origin", "mode", "gpus"),
    [
        (["-n", "prod-1"], "namespaces[0]", "enforce", 8),
        (["-n", "lab", "-l", "a=b,tier=gold"], "namespaces[1]", "audit", 0),
        (["-n", "lab", "-l", "tier=silver"], "no entry matches", "audit", 8),
        (["-n", "lab"], "labels are unknown", "audit", 8),
    ],
)
def test_the_policy_in_a_namespace(config, arguments, origin, mode, gpus):
    result = config(*arguments)
    shown = yaml.safe_load(result.stdout)
    assert origin in result.stdout.splitlines()[0]
    assert (shown["mode"], shown["limits"]["maxGpus"], shown["rules"]) == (mode, gpus, {"two-chiefs": "warn"})
    assert ("depends on its labels; give --label" in result.stderr) == ("unknown" in origin)


def test_the_exceptions_that_apply_are_shown_and_those_that_ended_are_noted(config):
    ended = "  - {names: [prod-1], limits: {maxPods: 99}, reason: a trial, until: 2020-03-01}\n"
    result = config("-n", "prod-1", "-l", "tier=silver", text=CONFIG + EXCEPTIONS + ended)
    shown = yaml.safe_load(result.stdout)
    assert result.stdout.startswith("# In prod-1: namespaces[0] laid over the top level; then exceptions[0].\n")
    assert (result.exit_code, shown["mode"], shown["limits"]) == (0, "enforce", {"maxGpus": 32, "maxPods": 16})
    assert [(each["reason"], each["until"]) for each in shown["exceptions"]] == [("a\nlaunch", "2999-03-01")]
    assert 'exceptions[2]: has ended, as its last day was 2020-03-01 ("a trial")' in result.stderr


def test_a_helm_values_file(config):
    values = json.dumps({"replicas": 3, "config": yaml.safe_load(CONFIG)})
    assert config("-n", "prod-1", text=values).stdout == config("-n", "prod-1").stdout


def test_an_exempt_namespace(config):
    result = config("-n", "vision")
    assert (result.stdout.startswith("# vision is exempt"), result.stderr) == (True, "")


def test_a_note_does_not_fail(config):
    result = config(text="exemptNamespaces: [Vis*]")
    assert (result.exit_code, result.stderr.startswith("note: "), '"vis*"?' in result.stderr) == (0, True, True)


@pytest.mark.parametrize(
    ("arguments", "text", "cause"),
    [
        ([], "\nmode: enfroce", 'given.yaml:2:1: mode: "enfroce" is not a known value; did you mean "enforce"?'),
        ([], "namespaces: [{names: [Prod]}]", "can never match"),
        (["-l", "a=b"], CONFIG, "name it with -n"),
        (["-n", "lab", "-l", "gold"], CONFIG, "KEY=VALUE"),
        (["-n", "prod-*"], CONFIG, "cannot be the name of a namespace"),
        (["--schema"], CONFIG, "either"),
    ],
)
def test_bad_input_exits_with_2(config, arguments, text, cause):
    result = config(*arguments, text=text)
    assert (result.exit_code, result.stdout, cause in result.stderr) == (2, "", True), result.stderr
