"""Logs and Events hold no env value and no command's text, whichever rule speaks."""

import re

import pytest

from harness.examples import OFFLINE_EXAMPLES, admitted, make, replaced
from tests.support.strategies import paths_in
from trainguard.edits import apply_edits, move, value_at
from trainguard.findings import Severity
from trainguard.rules import RULES

SECRET, NUMBER = "hunter2", 31337.5
EVERY_RULE = {rule.id: Severity.WARN for rule in RULES.values() if rule.severity is Severity.IGNORE}
FIRING = [(rule, example) for rule, example in OFFLINE_EXAMPLES if example["expect"] != "quiet" and "set" in example]


def plantings(manifest):
    """The manifest with the secret at the end of each word, or as each word, of a command or an env value."""
    for path in paths_in(manifest):
        is_env_value = path[-3:-2] == ("env",) and path[-1] == "value"
        if not (is_env_value or path[-2:-1] in (("command",), ("args",))):
            continue
        text = manifest
        for part in path:
            text = text[part]
        for word in re.finditer(r"[^\s=]+", text) if isinstance(text, str) else ():
            for start in (word.start(), word.end()):
                yield replaced(manifest, path, text[:start] + SECRET + text[word.end() :])


def leaks(manifest, runtime):
    findings = admitted(manifest, runtime=runtime, severities=EVERY_RULE).verdict.findings
    recorded = (str(finding.for_the_record()) for finding in findings)
    return {text for text in recorded if SECRET in text or str(NUMBER) in text}


def test_no_rule_records_a_secret_planted_in_its_examples():
    found, count = {}, 0
    for _, example in FIRING:
        name = example.get("runtime")
        runtime = make("torch-runtime" if name in (None, "missing", "unread") else name, example.get("runtimeSet"))
        for manifest in plantings(make(example["base"], example["set"])):
            found |= {text.rpartition("[")[2]: text for text in leaks(manifest, runtime)}
            count += 1
    assert count > 500
    assert list(found.values()) == []


@pytest.mark.parametrize("form", [f"bot:{SECRET}@registry.example/{'a' * 60}", f"https://data.example/a?sig={SECRET}"])
def test_no_rule_records_a_credential_in_any_value_or_key_that_it_quotes(form):
    found, count = {}, 0
    for _, example in FIRING:
        name = example.get("runtime")
        runtime = make("torch-runtime" if name in (None, "missing", "unread") else name, example.get("runtimeSet"))
        manifest, base = make(example["base"], example["set"]), make(example["base"])
        for path in paths_in(manifest):
            value = value_at(manifest, path)
            if isinstance(value, str) and value != value_at(base, path) and path[0] not in ("kind", "apiVersion"):
                renamed = apply_edits(manifest, [move(path, (*path[:-1], form))]) if isinstance(path[-1], str) else None
                for planted in filter(None, (replaced(manifest, path, form), renamed)):
                    found |= {text.rpartition("[")[2]: text for text in leaks(planted, runtime)}
                    count += 1
    assert count > 500
    assert list(found.values()) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"Worker.main.env": f"TOKEN={SECRET}"},
        {"Worker.main.env": [f"TOKEN={SECRET}"]},
        {"Worker.main.env": [{"name": "PIN", "value": NUMBER}]},
        {"Worker.main.command": f"train --token ${SECRET}"},
        {"Worker.main.args": ["--pin", NUMBER]},
        {"spec": f"env: {SECRET}"},
    ],
)
def test_a_wrong_type_is_recorded_without_its_value(changes):
    job = make("pytorch", changes)
    assert admitted(job).verdict.denials
    assert leaks(job, None) == set()
