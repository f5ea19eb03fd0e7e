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
        run_policy={"ttlSecondsAfterFinished": 0, "activeDeadlineSeconds": 9},
        limits=Limits(0, 2, 9, ("r.example",), ("team",)),
        rehearse=False,
        events=False,
    )


@pytest.mark.parametrize(
    "text", ["", "# nothing\n", "rules:\nlimits:\nnamespaces:\nevents:\ntermination:\n  cleanPodPolicy:\n"]
)
def test_every_key_is_optional(tmp_path, text):
    assert load(tmp_path, text) == Policy()


def test_the_documented_examples_load_with_no_note(tmp_path, monkeypatch):
    monkeypatch.setattr("trainguard.config.today", lambda: "2027-01-01")
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "configuration.md").read_text(), re.S)
    policies = [load(tmp_path, example) for example in examples]
    assert {policy.notes + policy.never_matched for policy in policies} == {()}


def test_a_helm_values_file_gives_its_config(tmp_path):
    assert load(tmp_path, "replicas: 3\nrehearsal: {enabled: true}\nconfig: {mode: audit}") == Policy(audit=True)
    assert load(tmp_path, (ROOT / "manifests" / "helm" / "trainguard" / "values.yaml").read_text()) == Policy()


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
        ("namespaces: [{selector: {gold: true}}]", "put it in quotes"),
        ("namespaces: [{selector: {matchLabels: {tier: gold}}}]", "takes the labels themselves"),
        ("namespaces: [{names: [a], until: 2027-03-01}]", 'it belongs in an entry of "exceptions"'),
        ("exceptions:\n- names: [a]", ":2:3: exceptions[0].reason: is required; say why"),
        ("exceptions: [{names: [a], reason: ' '}]", "is empty; say why"),
        ("exceptions: [{names: [a], reason: null}]", "is empty; say why"),
        ("exceptions: [{names: [a], reason: r, until: 2027-02-30}]", '"2027-02-30" is not a day'),
        ("exceptions: [{names: [a], reason: r, until: 01/03/2027}]", "write the year, month and day"),
        ("exceptions: [{names: [a], reason: r, until: }]", "is empty; give the last day"),
        ("exceptions: [{names: [a], reason: r, until: 20270301}]", "is not a day"),
        ("exceptions: [{names: [a], reason: r, until: 2027-03-01T12:00:00Z}]", "is not a day"),
        ("exceptions: [{names: [a], reason: r, untill: 2027-03-01}]", 'did you mean "until"?'),
        ("exceptions: [{namespaces: [a], reason: r}]", 'did you mean "names"?'),
        ("exceptions: [{names: [a], reason: r, termination: {}}]", "it belongs at the top level"),
        ("exceptions: [{names: [a], reason: r, rules: {strip-zero-replicas: deny}}]", "a mutation cannot deny"),
        ("replicas: 2\nconfig:\n  mdoe: audit", ':3:3: config.mdoe: unknown key; did you mean "mode"?'),
        ("mode: audit\nconfig: {}", ":2:1: config: unknown key"),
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
        ("{selector: {tier=: gold}}", "cannot be a label's key"),
        ("{names: [], selector: {a: b}}", "is empty"),
        ("{names: [a], selector: {kubernetes.io/metadata.name: b}}", "no namespace that it names has"),
        ("{names: ['*']}, {selector: {tier: gold}}", "namespaces[1]: can never match, since all its namespaces go to"),
        ("{names: [a*]}, {names: [b]}, {names: [b, a-?]}", "go to namespaces[0] and namespaces[1]"),
        ("{selector: {a: b}}, {names: [x], selector: {a: b, c: d}}", "move it up"),
    ],
)
def test_an_entry_that_can_never_match_loads_and_is_named(tmp_path, entries, cause):
    (fault,) = load(tmp_path, f"namespaces: [{entries}]").never_matched
    assert cause in fault


@pytest.mark.parametrize("key", ["namespaces", "exceptions"])
@pytest.mark.parametrize("scope", ["", "selector: {},", "names: [],", "selector: {tier: go*},", "names: [Team],"])
def test_an_entry_that_can_never_match_changes_nothing(tmp_path, key, scope):
    policy = load(tmp_path, f"{key}: [{{{scope} mode: audit, {'reason: r' * (key == 'exceptions')}}}]")
    assert (len(policy.never_matched), policy.needs_labels("team")) == (1, False)
    assert policy.in_namespace("team", {}) == Policy()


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
    policy = load(tmp_path, f"namespaces: [{entries}]")
    assert (len(policy.namespaces) > 1, policy.never_matched) == (True, ())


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
        (
            "termination: {activeDeadlineSeconds: 9}\nnamespaces: [{names: [a], limits: {maxDeadlineSeconds: 8}}]",
            "namespaces[0]: the default deadline",
        ),
        ("exceptions: [{names: [a], reason: a launch, until: 2020-03-01}]", 'last day was 2020-03-01 ("a launch")'),
    ],
)
def test_a_probable_mistake_is_only_a_note(tmp_path, text, note):
    (given,) = load(tmp_path, text).notes
    assert note in given
