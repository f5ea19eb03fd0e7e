import json

import jsonpatch
import pytest

from harness.examples import (
    BASES,
    EXAMPLES,
    OFFLINE_EXAMPLES,
    SHOWN_EXAMPLES,
    admitted,
    corrected,
    kind_of,
    make,
    role,
)
from tests.support.rule_pages import is_safe
from trainguard.catalogue import catalogue
from trainguard.config import load_policy
from trainguard.edits import apply_edits, patch_for
from trainguard.engine import admit, validate
from trainguard.findings import Severity
from trainguard.resources.references import NO_CLUSTER, NotFound
from trainguard.resources.submissions import WrittenObject, read_scale
from trainguard.rules import RULES
from trainguard.webhook.answers import MAX_WARNING_LENGTH

_OFF_BY_DEFAULT = {rule.id: Severity.WARN for rule in RULES.values() if rule.severity is Severity.IGNORE}


def policy_of(example, folder):
    (folder / "config.yaml").write_text(json.dumps({"rules": _OFF_BY_DEFAULT} | example.get("config", {})))
    return load_policy(folder / "config.yaml")


def outcome(rule, verdict):
    severities = {finding.severity for finding in verdict.findings if finding.rule == rule}
    return "deny" if Severity.DENY in severities else "warn" if severities else "quiet"


def verdict_of(rule, example, manifest, folder):
    name, policy = example.get("runtime", "torch-runtime"), policy_of(example, folder)
    absent = {"missing": NotFound(), "unread": NO_CLUSTER}.get(name)
    if "scale" in example:
        old, new = (json.dumps({"spec": {"replicas": count}}).encode() for count in example["scale"])
        return validate(
            read_scale(kind_of(manifest), new, old, "default"), policy, absent or json.dumps(manifest).encode()
        )
    fetched = absent or json.dumps(make(name, example.get("runtimeSet"))).encode()
    old = make(example["base"], example["old"]) if "old" in example else None
    as_written = rule in RULES and WrittenObject in RULES[rule].kinds
    verdict = admit(kind_of(manifest), manifest, policy, lambda _: fetched, old, as_written=as_written).verdict
    assert not verdict.failures
    return verdict


@pytest.mark.parametrize(("rule", "example"), OFFLINE_EXAMPLES, ids=[rule for rule, _ in OFFLINE_EXAMPLES])
def test_example(rule, example, tmp_path):
    extra = {f"Extra{i}": role() for i in range(example.get("extraRoles", 0))}
    manifest = make(example["base"], example.get("set", {}) | extra)
    verdict = verdict_of(rule, example, manifest, tmp_path)

    assert outcome(rule, verdict) == example["expect"], verdict.findings
    # A wrongly typed example would be quiet only because no other rule ran.
    assert rule == "wrong-type" or outcome("wrong-type", verdict) == "quiet"
    assert example.get("says", "") in "\n".join(str(finding) for finding in verdict.findings if finding.rule == rule)
    for warning in verdict.warnings:
        assert warning.message in warning.within(MAX_WARNING_LENGTH), "the message is too long for a warning"

    fix = next((finding.fix for finding in verdict.findings if finding.rule == rule and finding.fix), ())
    assert bool(fix) == ("fixed" in example)
    if fix:
        assert {f.fix_is_safe for f in verdict.findings if f.rule == rule and f.fix} == {is_safe(example)}
        fixed = jsonpatch.apply_patch(manifest, patch_for(manifest, fix))
        assert fixed == apply_edits(manifest, fix) == make(example["base"], example["fixed"])
        assert outcome(rule, verdict_of(rule, example, fixed, tmp_path)) == "quiet"


@pytest.mark.parametrize("rule", [rule for rule, example in SHOWN_EXAMPLES.items() if "cluster" not in example])
def test_the_fix_on_a_rules_page_is_admitted_and_quiet(rule, tmp_path):
    example = corrected(SHOWN_EXAMPLES[rule])
    verdict = verdict_of(rule, example, make(example["base"], example["set"]), tmp_path)
    assert not verdict.denials
    # A role that comes back whole cannot be told from one that comes back in part.
    assert outcome(rule, verdict) == ("warn" if rule == "removed-role-returned" else "quiet")


@pytest.mark.parametrize("entry", catalogue().values(), ids=lambda entry: entry.id)
def test_each_rule_has_an_example_that_fires_and_a_near_miss(entry):
    expected = {example["expect"] for name, example in EXAMPLES if name == entry.id}
    assert "quiet" in expected
    assert ("deny" if entry.default == Severity.DENY else "warn") in expected


@pytest.mark.parametrize("base", BASES)
def test_a_base_draws_no_finding(base):
    assert admitted(make(base), runtime=make("torch-runtime")).verdict.findings == []
