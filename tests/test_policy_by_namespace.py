import pytest

from harness.examples import kind_of, make
from tests.support.configs import load
from trainguard.engine import admit
from trainguard.policy import Limits
from trainguard.queries.kinds import Namespace

CONFIG = """
mode: audit
exemptNamespaces: [vis*, "ci-[0-9]"]
rules: {two-chiefs: warn, shm-missing: ignore}
termination: {cleanPodPolicy: All, backoffLimit: 3, ttlSecondsAfterFinished: 60}
limits: {maxGpus: 8, maxPods: 16, requiredLabels: [team]}
namespaces:
  - names: [prod-*, live]
    mode: enforce
  - selector: {tier: gold, region: a}
    mode: enforce
    rules: {two-chiefs: null, retries-unbounded: warn}
    termination: {cleanPodPolicy: auto, backoffLimit: 1}
    limits: {maxGpus: 256, maxPods: null, requiredLabels: []}
  - names: [lab-*]
    selector: {tier: gold}
    limits: {maxGpus: 32}
  - names: [lab-*]
    limits: {maxGpus: 1}
"""
GOLD = {"tier": "gold", "region": "a", "other": "x"}


@pytest.fixture
def policy(tmp_path):
    return load(tmp_path, CONFIG)


@pytest.mark.parametrize(
    ("namespace", "labels", "needs_labels", "audit", "gpus"),
    [
        ("prod-1", None, False, False, 8),
        ("live", GOLD, False, False, 8),
        ("live-2", {}, True, True, 8),
        ("team", GOLD, True, False, 256),
        ("team", {"tier": "gold"}, True, True, 8),
        ("lab-1", {"tier": "gold"}, True, True, 32),
        ("lab-1", {}, True, True, 1),
        ("lab-1", None, True, True, 8),
        ("", GOLD, False, True, 8),
    ],
)
def test_the_first_match_is_in_force(policy, namespace, labels, needs_labels, audit, gpus):
    in_force = policy.in_namespace(namespace, labels)
    assert (policy.needs_labels(namespace), in_force.audit, in_force.limits.max_gpus) == (needs_labels, audit, gpus)
    assert in_force.in_namespace("prod-1", None) is in_force
    assert not in_force.needs_labels(namespace)


def test_an_entry_is_laid_over_the_top_level_key_by_key(policy):
    gold = policy.in_namespace("team", GOLD)
    assert gold.severities == {"shm-missing": "ignore", "retries-unbounded": "warn"}
    assert gold.run_policy == {"cleanPodPolicy": "auto", "backoffLimit": 1, "ttlSecondsAfterFinished": 60}
    assert gold.limits == Limits(max_gpus=256)


def test_a_given_mode_reaches_only_the_entries_that_set_none(tmp_path):
    policy = load(tmp_path, CONFIG.replace("mode: audit", "mode: enforce"), "audit")
    assert [policy.in_namespace(name, {}).audit for name in ("team", "lab-1", "live")] == [True, True, False]


def test_a_glob_exempts_whole_names(policy, tmp_path):
    names = ["vis", "vision", "ci-1", "avis", "ci-12", ""]
    assert [name for name in names if policy.is_exempt(name)] == names[:3]
    assert not load(tmp_path, "exemptNamespaces: ['*']").is_exempt("")


@pytest.mark.parametrize(("labels", "enforced"), [(GOLD, True), ({}, False), (None, False)])
def test_mutation_and_validation_follow_the_labels(policy, labels, enforced):
    job = make("tf", {"Chief.replicas": 2})
    admission = admit(
        kind_of(job), job, policy, lambda _: None if labels is None else Namespace(labels), namespace="team"
    )
    assert (admission.allowed, bool(admission.patch)) == (not enforced, enforced)
    assert admission.verdict.is_undecided == (labels is None)
