import re

import pytest

from harness.paths import ROOT
from tests.support.configs import load
from trainguard.config import ConfigError
from trainguard.policy import Limits, Policy


def test_every_key(tmp_path):
    text = """\ufeffmode: audit
exemptNamespaces: [a]
rules: {two-chiefs: warn, strip-zero-replicas: ignore}
termination: {cleanPodPolicy: None, ttlSecondsAfterFinished: 0, activeDeadlineSeconds: 9, backoffLimit: null}
limits: {maxGpus: 0, maxPods: 2, maxDeadlineSeconds: 9, allowedRegistries: [r.example], requiredLabels: [team]}
rehearse: false
events: false
"""
    assert load(tmp_path, text.replace("\n", "\r\n")) == Policy(
        audit=True,
        exempt_namespaces={"a"},
        severities={"two-chiefs": "warn", "strip-zero-replicas": "ignore"},
        run_policy={"cleanPodPolicy": "None", "ttlSecondsAfterFinished": 0, "activeDeadlineSeconds": 9},
        limits=Limits(0, 2, 9, ("r.example",), ("team",)),
        rehearse=False,
        events=False,
    )


@pytest.mark.parametrize(
    "text", ["", "# nothing\n", "rules:\nlimits:\nnamespaces:\nevents:\ntermination:\n  cleanPodPolicy:\n"]
)
def test_every_key_is_optional(tmp_path, text):
    assert load(tmp_path, text) == Policy()


def test_the_documented_examples_load_with_no_note(tmp_path):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "configuration.md").read_text(), re.S)
    assert {load(tmp_path, example).notes for example in examples} == {()}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("exemptNamespace:", ':1:1: exemptNamespace: unknown key; did you mean "exemptNamespaces"?'),
        ("exempt_namespaces: []", 'did you mean "exemptNamespaces"?'),
        ("enforceNamespaces: [a]", 'unknown key; to choose a mode by namespace, add an entry to "namespaces"'),
        ("limits: {blockedRegistries: [a]}", 'unknown key; use one of "maxGpus"'),
        ("limits: {minGpus: 1}", "unknown key; use one of"),
        ("limits:\n  maxGPUs: 1", ':2:3: limits.maxGPUs: unknown key; did you mean "maxGpus"?'),
        ("maxGpus: 1", 'it belongs under "limits"'),
        ("namespaces: [{names: [a], events: false}]", "it belongs at the top level"),
        ("namespaces: [{name: a}]", 'did you mean "names"?'),
        ("namespaces: [{namespaces: [a]}]", 'did you mean "names"?'),
        ("termination: {backofLimit: 1}", 'did you mean "backoffLimit"?'),
        ("mode: Audit", 'mode: "Audit" is not a known value; did you mean "audit"?'),
        ("rules:\n  two-chiefs: warn\n  two-chief: warn", ':3:3: rules.two-chief: there is no rule "two-chief"; did'),
        ("rules: {two-chiefs: off}", 'use one of "deny", "warn", "ignore"'),
        ("rules: {strip-zero-replicas: deny}", "a mutation cannot deny"),
        ("namespaces: [{names: [a], rules: {strip-zero-replicas: deny}}]", "a mutation cannot deny"),
        ("termination: {activeDeadlineSeconds: 0}", "termination.activeDeadlineSeconds: must be at least 1"),
        ("termination: {backoffLimit: yes}", "valid integer"),
        ("limits: {maxDeadlineSeconds: 1d12h}", "write it in seconds: 129600"),
        ("limits: {maxGpus: '8'}", "remove the quotes"),
        ("limits: {requiredLabels: team}", 'must be a list; write ["team"]'),
        ("limits: {requiredLabels: [team=a]}", "cannot be a label's key"),
        ("limits: {allowedRegistries: ['https://r.example/']}", 'did you mean "r.example/"?'),
        ("limits: {allowedRegistries: [r.example/a/*]}", 'did you mean "r.example/a"?'),
        ("limits: {allowedRegistries: ['r.example:5000/a:1']}", 'did you mean "r.example:5000/a"?'),
        ("limits: {allowedRegistries: ['*.example']}", "with no scheme, star or tag"),
        ("rehearse: 'no'", "must be true or false"),
        ("namespaces: {prod: {mode: enforce}}", 'begin each item with "- "'),
        ("mode: audit\nmode: enforce", "config.yaml:2:1: duplicate key"),
        ("mode: audit\n---\nmode: enforce", ":3:1: has several documents"),
        ("apiVersion: v1\nkind: ConfigMap", "give only the text of its config.yaml"),
        ("exemptNamespaces: [*-dev]", "put a glob that begins with * in quotes"),
        ("namespaces: [{names: [*]}]", "put a glob that begins with * in quotes"),
        ("- mode", "must be a mapping"),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("{mode: audit}", "give it names or a selector"),
        ("{selector: {}}", "give it names or a selector"),
        ("{names: []}", "is empty"),
        ("{names: [dev, Prod_*]}", 'names[1]: "Prod_*" can never match the name of a namespace; did you mean "prod-*"'),
        ("{names: ['^prod-.*$']}", 'did you mean "prod-*"?'),
        ("{names: ['a,b']}", "an item of its own"),
        ("{selector: {tier: go*}}", "cannot be a label's value"),
        ("{selector: {gold: true}}", "put it in quotes"),
        ("{selector: {matchLabels: {tier: gold}}}", "takes the labels themselves"),
        ("{names: [a], selector: {kubernetes.io/metadata.name: b}}", "no namespace that it names has"),
        ("{names: ['*']}, {selector: {tier: gold}}", "namespaces[1]: can never match, since all its namespaces go to"),
        ("{names: [a*]}, {names: [b]}, {names: [b, a-?]}", "go to namespaces[0] and namespaces[1]"),
        ("{selector: {a: b}}, {names: [x], selector: {a: b, c: d}}", "move it up"),
    ],
)
def test_an_entry_that_can_never_match_is_an_error(tmp_path, entries, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)):
        load(tmp_path, f"namespaces: [{entries}]")


@pytest.mark.parametrize(
    "entries",
    [
        "{names: [a-1]}, {names: [a*]}",
        "{names: [a*]}, {names: [a-1, b]}",
        "{selector: {a: b, c: d}}, {selector: {a: b}}, {names: ['*']}",
        "{names: [x], selector: {a: b}}, {selector: {a: b}}",
    ],
)
def test_an_entry_with_a_namespace_left_to_it_loads(tmp_path, entries):
    assert len(load(tmp_path, f"namespaces: [{entries}]").namespaces) > 1


def test_all_faults_come_at_once_in_the_files_order(tmp_path):
    with pytest.raises(ConfigError) as raised:
        load(tmp_path, "evnts: true\nlimits: {maxPods: -1}\nrules: {nope: warn}\nmode: on")
    assert re.findall(r"yaml:(\d):", str(raised.value)) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("exemptNamespaces: [ok, Vis*]", ':1:24: exemptNamespaces[1]: "Vis*" can never match'),
        ("exemptNamespaces: ['[', ok]", "can never match"),
        ("exemptNamespaces: ['*']\nnamespaces: [{names: [a]}]", "namespaces[0]: has no effect"),
        ("termination: {activeDeadlineSeconds: 9}\nlimits: {maxDeadlineSeconds: 8}", "above maxDeadlineSeconds"),
    ],
)
def test_a_probable_mistake_is_only_a_note(tmp_path, text, note):
    (given,) = load(tmp_path, text).notes
    assert note in given
