import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.examples import kind_of, make
from tests.support.configs import load
from trainguard.config import parse_policy
from trainguard.engine import admit
from trainguard.files.sources import Source
from trainguard.policy import MAX_POSSIBLE_POLICIES, Limits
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


EXCEPTIONS = """\
exceptions:
  - {names: [prod-*], limits: {maxGpus: 32}, reason: a launch, until: 2027-03-01}
  - {names: [prod-1], limits: {maxGpus: 64, maxPods: null}, rules: {two-chiefs: null}, reason: a larger one}
  - {names: [live], selector: {moving: "yes"}, mode: audit, reason: a move}
"""


@pytest.mark.parametrize(
    ("day", "namespace", "labels", "audit", "limits", "is_lowered"),
    [
        ("2027-03-01", "prod-2", None, False, Limits(32, 16, required_labels=("team",)), True),
        ("2027-03-02", "prod-2", None, False, Limits(8, 16, required_labels=("team",)), True),
        ("2027-03-01", "prod-1", None, False, Limits(64, required_labels=("team",)), False),
        ("2027-03-01", "live", {"moving": "yes"}, True, Limits(8, 16, required_labels=("team",)), True),
        ("2027-03-01", "live", None, False, Limits(8, 16, required_labels=("team",)), True),
    ],
)
def test_each_exception_is_laid_over_in_order_through_its_last_day(
    tmp_path, monkeypatch, day, namespace, labels, audit, limits, is_lowered
):
    monkeypatch.setattr("trainguard.config.today", lambda: day)
    policy = load(tmp_path, CONFIG + EXCEPTIONS)
    in_force = policy.in_namespace(namespace, labels)
    assert (in_force.audit, in_force.limits, "two-chiefs" in in_force.severities) == (audit, limits, is_lowered)
    assert in_force.run_policy == policy.run_policy
    assert policy.needs_labels(namespace) == (namespace == "live")
    assert in_force.in_namespace(namespace, labels) is in_force


def test_no_exception_reaches_a_cluster_wide_object(tmp_path):
    policy = load(tmp_path, "exceptions: [{names: ['*'], mode: audit, reason: r}]")
    assert [policy.in_namespace(name, None).audit for name in ("team", "")] == [True, False]


def parsed(**config):
    return parse_policy(Source("config.yaml", json.dumps(config)))


SELECTORS = st.dictionaries(st.sampled_from("abc"), st.sampled_from("xy"), max_size=2)
LIMITS = st.dictionaries(st.sampled_from(["maxGpus", "maxPods"]), st.none() | st.integers(1, 9))
ENTRIES = st.lists(
    st.fixed_dictionaries({"names": st.just(["*"]), "selector": SELECTORS, "limits": LIMITS}), max_size=4
)


@settings(max_examples=100)
@given(ENTRIES, ENTRIES)
def test_the_possible_policies_are_those_that_some_labels_give(entries, exceptions):
    policy = parsed(namespaces=entries, exceptions=[exception | {"reason": "r"} for exception in exceptions])
    given_by_labels = {
        policy.in_namespace("team", dict(zip("abc", values, strict=True))).limits for values in product("xyz", repeat=3)
    }
    possible = [each.limits for each in policy.possible_in("team")]
    assert (set(possible), len(possible)) == (given_by_labels, len(given_by_labels))
    assert policy.needs_labels("team") or len(possible) == 1


@pytest.mark.parametrize(
    ("change", "job", "is_undecided"),
    [
        ({"limits": {"maxPods": 50}}, {}, False),
        ({"limits": {"maxPods": 1}}, {}, True),
        ({"limits": {"requiredLabels": ["team"]}}, {}, True),
        ({"limits": {"allowedRegistries": ["other.example"]}}, {}, True),
        ({"rules": {"two-chiefs": "warn"}}, {"Chief.replicas": 2}, True),
    ],
)
def test_past_the_bound_only_a_job_that_every_policy_admits_is_decided(change, job, is_undecided):
    many = [{"selector": {f"k{i}": "v"}, "limits": {"maxGpus": i}, "reason": "r"} for i in range(MAX_POSSIBLE_POLICIES)]
    exceptions = [*many, {"selector": {"a": "b"}, "reason": "r", **change}]
    policy, job = parsed(limits={"allowedRegistries": ["docker.io"]}, exceptions=exceptions), make("tf", job)
    assert len(policy.possible_in("team")) == 2
    admission = admit(kind_of(job), job, policy, lambda _: None, namespace="team")
    assert (admission.verdict.is_undecided, admission.verdict.denials, admission.patch) == (is_undecided, [], [])
