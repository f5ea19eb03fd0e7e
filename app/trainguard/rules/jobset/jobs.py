"""A JobSet's replicatedJobs, and the batch Jobs that are made from them."""

from collections.abc import Iterator

from trainguard.edits import Edit
from trainguard.findings import Problem
from trainguard.resources.jobset.jobsets import JobSet
from trainguard.resources.kinds import JOBSET
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.rules.formats import (
    MAX_LABEL_LENGTH,
    case_fix,
    has_label_characters,
    repeats,
)
from trainguard.rules.registry import DENY, JOBSETS, WARN, rule
from trainguard.text import plain, quote

_BATCH_JOB_POLICIES = ("Never", "OnFailure")

_KUEUE_QUEUE = "kueue.x-k8s.io/queue-name"
# In the oldest releases of Kueue. Later ones take 10 or 18.
_MAX_KUEUE_POD_SETS = 8
_SHORTEST_JOB_NAME = "a-"


@rule("step-name-invalid", DENY, *JOBSETS)
def step_name_invalid(jobset: JobSet) -> Iterator[Problem]:
    """A replicatedJob's name is repeated, or cannot be part of a Job's name.

    The JobSet is refused.

    Fix: Give each a short name of its own, of lower-case letters, digits and hyphens.
    """
    for step in jobset.steps:
        shortest = f"{_SHORTEST_JOB_NAME}{step.name}-0"
        if not has_label_characters(step.name) or len(shortest) > MAX_LABEL_LENGTH:
            message = f"{quote(step.name)} cannot be part of a Job's name of at most 63 characters"
            yield Problem(step.at("name"), f"{message}; use a few lower-case letters, digits and hyphens")
    for position, name in repeats([step.name for step in jobset.steps]):
        message = f"two replicatedJobs are named {quote(name)}, so the JobSet is refused; rename one"
        yield Problem(jobset.steps[position].at("name"), message)


@rule("step-restart-policy", DENY, *JOBSETS)
def step_restart_policy(jobset: JobSet) -> Iterator[Problem]:
    """A step's pod template has a `restartPolicy` that a batch Job does not accept.

    The step's Job is refused, so no pod appears.

    Fix: Use Never or OnFailure.
    """
    for step in jobset.steps:
        if (policy := step.spec.restart_policy) and policy not in _BATCH_JOB_POLICIES:
            message = f"a batch Job refuses restartPolicy {plain(policy)}; use Never or OnFailure"
            place = step.spec_at("restartPolicy")
            yield Problem(place, message, fix=case_fix(place.path, policy, _BATCH_JOB_POLICIES))


@rule("job-counts-invalid", DENY, JOBSET)
def job_counts_invalid(jobset: JobSet) -> Iterator[Problem]:
    """A replicatedJob has a negative count, or is Indexed and has `parallelism` but no `completions`.

    The JobSet is accepted, and no Job appears. JobSet makes each Job Indexed unless told otherwise.

    Fix: Set `completions` beside `parallelism`, usually to the same number.
    """
    for step in jobset.steps:
        job = step.written.template.spec
        for place, count in (
            (step.at("replicas"), step.replicas),
            (step.job_at("parallelism"), job.parallelism),
            (step.job_at("completions"), job.completions),
        ):
            if count is not None and count < 0:
                yield Problem(place, f"{count} is negative, so no Job is created; set 0 or more")
        if step.is_indexed and step.replicas > 0 and job.parallelism is not None and job.completions is None:
            message = f"an Indexed Job with parallelism needs completions, or it is refused; set {job.parallelism}"
            yield Problem(step.job_at("completions"), message)


@rule("pod-failure-policy-restarts", DENY, *JOBSETS)
def pod_failure_policy_restarts(jobset: JobSet) -> Iterator[Problem]:
    """A Job has a `podFailurePolicy`, and its pods restart on failure, which is JobSet's default.

    The Job is refused, so no pod appears.

    Fix: Set `restartPolicy: Never` in the pod template.
    """
    for step in jobset.steps:
        if step.written.template.spec.pod_failure_policy and step.spec.restart_policy in ("", "OnFailure"):
            place = step.spec_at("restartPolicy")
            message = "podFailurePolicy needs restartPolicy Never, not OnFailure, or the Job is refused; set Never"
            yield Problem(place, message, fix=() if step.spec.restart_policy else (Edit(place.path, "Never"),))


@rule("kueue-pod-sets", WARN, JOBSET, ResolvedTrainJob)
def kueue_pod_sets(jobset: JobSet) -> Iterator[Problem]:
    """A JobSet for a Kueue queue has more than 8 replicatedJobs.

    Each is one pod set of its Workload, which holds 8, 10 or 18, by release. Above that the JobSet never starts.

    Fix: Merge replicatedJobs that share a template, and use `replicas`.
    """
    if len(jobset.steps) > _MAX_KUEUE_POD_SETS and _KUEUE_QUEUE in jobset.metadata.labels:
        message = f"Kueue takes 8, 10 or 18 pod sets by release, so {len(jobset.steps)} may never start; merge some"
        yield Problem(jobset.jobset_at("replicatedJobs"), message)
