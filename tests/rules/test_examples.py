import json

import jsonpatch
import pytest

from tests.support.examples import BASES, EXAMPLES, OFFLINE_EXAMPLES, admitted, kind_of, make, role
from trainguard.config import load_policy
from trainguard.edits import apply_edits, patch_for
from trainguard.engine import admit, validate
from trainguard.findings import Severity
from trainguard.policy import Policy
from trainguard.resources.kinds import JAX_JOB, PYTORCH_JOB
from trainguard.resources.references import NO_CLUSTER, NotFound
from trainguard.resources.submissions import read_scale
from trainguard.rules import RULES
from trainguard.webhook.answers import MAX_WARNING_LENGTH

_OFF_BY_DEFAULT = {rule.id: Severity.WARN for rule in RULES.values() if rule.severity is Severity.IGNORE}

# Examples that the YAML form cannot express.
SIZES = [("object-too-large", "deny", 1001), ("object-too-large", "quiet", 1000)]
SCALES = [
    ("scale-without-worker", "deny", PYTORCH_JOB, 0, 2, make("pytorch", {"Worker": None})),
    ("scale-without-worker", "deny", PYTORCH_JOB, 0, 0, make("pytorch", {"Worker": None, "worker": role("pytorch")})),
    ("scale-without-worker", "warn", PYTORCH_JOB, 0, 2, NO_CLUSTER),
    ("scale-without-worker", "quiet", PYTORCH_JOB, 0, 2, make("pytorch", {"Worker.replicas": None})),
    ("scale-without-worker", "quiet", PYTORCH_JOB, 1, 2, NO_CLUSTER),
    ("scale-to-zero", "deny", JAX_JOB, 2, 0, NO_CLUSTER),
    ("scale-to-zero", "warn", PYTORCH_JOB, 2, 0, NO_CLUSTER),
    ("scale-to-zero", "quiet", JAX_JOB, 2, 1, NO_CLUSTER),
]


def policy_of(example, folder):
    (folder / "config.yaml").write_text(json.dumps({"rules": _OFF_BY_DEFAULT} | example.get("config", {})))
    return load_policy(folder / "config.yaml")


def outcome(rule, verdict):
    severities = {finding.severity for finding in verdict.findings if finding.rule == rule}
    return "deny" if Severity.DENY in severities else "warn" if severities else "quiet"


@pytest.mark.parametrize(("rule", "example"), OFFLINE_EXAMPLES, ids=[rule for rule, _ in OFFLINE_EXAMPLES])
def test_example(rule, example, tmp_path):
    name = example.get("runtime", "torch-runtime")
    runtime = {"missing": NotFound(), "unread": NO_CLUSTER}.get(name)
    fetched = runtime or json.dumps(make(name, example.get("runtimeSet"))).encode()
    old = make(example["base"], example["old"]) if "old" in example else None
    manifest, policy = make(example["base"], example.get("set")), policy_of(example, tmp_path)
    verdict = admit(kind_of(manifest), manifest, policy, lambda _: fetched, old, as_written=True).verdict

    assert not verdict.failures
    assert outcome(rule, verdict) == example["expect"], verdict.findings
    # A wrongly typed example would be quiet only because no other rule ran.
    assert rule == "wrong-type" or outcome("wrong-type", verdict) == "quiet"
    assert example.get("says", "") in "\n".join(str(finding) for finding in verdict.findings if finding.rule == rule)
    for warning in verdict.warnings:
        assert warning.message in warning.within(MAX_WARNING_LENGTH), "the message is too long for a warning"

    fix = next((finding.fix for finding in verdict.findings if finding.rule == rule and finding.fix), ())
    assert bool(fix) == ("fixed" in example)
    if fix:
        fixed = jsonpatch.apply_patch(manifest, patch_for(manifest, fix))
        assert fixed == apply_edits(manifest, fix) == make(example["base"], example["fixed"])
        again = admit(kind_of(manifest), fixed, policy, lambda _: fetched, old, as_written=True).verdict
        assert outcome(rule, again) == "quiet"


@pytest.mark.parametrize(("rule", "expect", "roles"), SIZES)
def test_size(rule, expect, roles):
    job = make("tf", {"spec.tfReplicaSpecs": {f"r{i}": role() for i in range(roles)}})
    assert outcome(rule, admitted(job).verdict) == expect


@pytest.mark.parametrize(("rule", "expect", "kind", "before", "after", "job"), SCALES)
def test_scale(rule, expect, kind, before, after, job):
    old, new = (json.dumps({"spec": {"replicas": count}}).encode() for count in (before, after))
    fetched = json.dumps(job).encode() if isinstance(job, dict) else job
    assert outcome(rule, validate(read_scale(kind, new, old, "default"), Policy(), fetched)) == expect


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_has_an_example_that_fires_and_a_near_miss(rule):
    expected = {example["expect"] for name, example in EXAMPLES if name == rule}
    expected |= {expect for name, expect, *_ in SIZES + SCALES if name == rule}
    assert "quiet" in expected
    assert ("deny" if RULES[rule].severity is Severity.DENY else "warn") in expected


@pytest.mark.parametrize("base", BASES)
def test_a_base_draws_no_finding(base):
    assert admitted(make(base), runtime=make("torch-runtime")).verdict.findings == []
