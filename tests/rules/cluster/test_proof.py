"""What a quota's or a policy's refusal proves, where the API server's state or a team's config leaves a doubt."""

import pytest

from harness.examples import kind_of, make
from harness.furnishing import answers_from, named
from trainguard.engine import admit
from trainguard.policy import Policy
from trainguard.queries.dry_run import DryRun, Refusal, Rehearsal, RejectedBy
from trainguard.rules.registry import DENY, IGNORE, WARN

ABOVE = Refusal(RejectedBy.QUOTA_EXCEEDED, "requested: cpu=16, used: cpu=0, limited: cpu=8", "compute")
LARGE = {"Worker.main.resources": {"limits": {"cpu": 16}}}
QUEUED = {"metadata.labels": {"kueue.x-k8s.io/queue-name": "research"}}


def quota(wanted=8):
    status = {"hard": {"cpu": 8}, "used": {"cpu": 0}}
    return named("ResourceQuota", "compute", spec={"hard": {"cpu": wanted} if wanted else {}}, status=status)


def told(job, cluster, *refusals, severities=None):
    stored = answers_from(cluster)

    def answer(query):
        return Rehearsal(refusals=refusals) if isinstance(query, DryRun) else stored(query)

    verdict = admit(kind_of(job), job, Policy(severities=severities or {}), answer, None, "team").verdict
    assert not verdict.failures
    return [(f.rule, f.severity) for f in verdict.findings if "quota" in f.rule or f.rule == "pod-policy"]


@pytest.mark.parametrize(
    ("severity", "of_a_large_template", "of_large_defaults"),
    [
        (None, ("quota-exceeded", DENY), ("pod-above-quota", DENY)),
        (WARN, ("quota-exceeded", WARN), ("pod-above-quota", WARN)),
        (IGNORE, ("pod-above-quota", WARN), ("pod-above-quota", WARN)),
    ],
)
def test_a_pod_above_a_quota_is_told_once_and_admitted_if_the_team_lowers_quota_exceeded(
    severity, of_a_large_template, of_large_defaults
):
    severities = {"quota-exceeded": severity} if severity else {}
    assert told(make("jax", LARGE), [quota()], ABOVE, severities=severities) == [of_a_large_template]
    assert told(make("jax"), [quota()], ABOVE, severities=severities) == [of_large_defaults]


@pytest.mark.parametrize("cluster", [[quota(32)], [quota(None)], []], ids=["raised", "lifted", "deleted"])
def test_a_quota_whose_status_lags_denies_nothing(cluster):
    assert told(make("jax", LARGE), cluster, ABOVE) == []


def test_a_pod_that_was_tried_without_its_priority_class_may_have_met_the_wrong_quota():
    missing = Refusal(RejectedBy.PRIORITY_CLASS, "no PriorityClass with name high was found", "high")
    lacking = Refusal(RejectedBy.QUOTA_NEEDS_VALUES, "must specify cpu for: jax", "compute")
    job = make("jax", {"Worker.pod.priorityClassName": "high"})
    assert told(job, [quota()], missing, ABOVE) == [("pod-above-quota", WARN)]
    assert told(job, [quota()], missing, lacking) == [("quota-needs-resources", WARN)]
    assert told(job, [quota()], lacking) == [("quota-needs-resources", DENY)]


def test_a_request_that_one_release_of_trainer_lowers_is_not_proven_by_a_refusal():
    """Trainer 2.3 keeps the runtime's request, and its pod is refused only while the quota is full."""
    runtime = make("torch-runtime", {"node.main.resources": {"requests": {"cpu": 1}}})
    steps = runtime["spec"]["template"]["spec"]["replicatedJobs"]
    steps[:] = [{"name": "node", "template": step["template"]} for step in steps if step["name"] == "node"]
    job = make("trainjob", {"spec.trainer.resourcesPerNode": {"limits": {"cpu": 16}}})
    assert {severity for _, severity in told(job, [quota(), runtime], ABOVE)} == {WARN}


@pytest.mark.parametrize(
    ("changes", "text", "found"),
    [
        ({}, "pods must select a pool", [("pod-policy", DENY)]),
        (QUEUED, "pods must select a pool", []),
        (QUEUED, "images must be signed", [("pod-policy", WARN)]),
    ],
)
def test_a_policy_never_denies_a_job_whose_pods_a_queue_may_still_change(changes, text, found):
    refusal = Refusal(RejectedBy.POLICY, text, "rules")
    assert told(make("jax", changes), [], refusal, severities={"pod-policy": DENY}) == found
