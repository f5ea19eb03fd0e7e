"""Faults of a JobSet, alone or inside a runtime. In a runtime, they have the JobSet of every TrainJob refused."""

import re
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Location, Problem
from trainguard.kube.names import MAX_LABEL_LENGTH, has_label_characters, has_service_characters, is_dns_subdomain
from trainguard.queries.base import List
from trainguard.queries.kinds import CLUSTER_QUEUES
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import JOBSET
from trainguard.rules.registry import DENY, JOBSETS, WARN, Symptom, rule
from trainguard.rules.wording import case_fix, repeats, unknown_value
from trainguard.text import plain, quote, suggest
from trainguard.workloads.base import QUEUE_LABEL, PodSet
from trainguard.workloads.jobset import StepPodSet
from trainguard.workloads.trainjobs import ResolvedTrainJob

_BATCH_JOB_POLICIES = ("Never", "OnFailure")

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


@rule("step-restart-policy", DENY, *JOBSETS, node=PodSet)
def step_restart_policy(pods: StepPodSet) -> Iterator[Problem]:
    """A step's pod template has a `restartPolicy` that a batch Job does not accept.

    The step's Job is refused, so no pod appears. A step with no replicas only warns.

    Fix: Use Never or OnFailure.
    """
    if (policy := pods.restart_policy) not in _BATCH_JOB_POLICIES:
        message = f"a batch Job refuses restartPolicy {plain(policy)}; use Never or OnFailure"
        place = pods.spec_at("restartPolicy")
        fix = case_fix(place.path, policy, _BATCH_JOB_POLICIES)
        yield Problem(place, message, only_warns=not pods.written.replicas, fix=fix)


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


@rule("pod-failure-policy-restarts", DENY, *JOBSETS, node=PodSet)
def pod_failure_policy_restarts(pods: StepPodSet) -> Iterator[Problem]:
    """A Job has a `podFailurePolicy`, and its pods restart on failure, which is JobSet's default.

    The Job is refused, so no pod appears. A step with no replicas only warns.

    Fix: Set `restartPolicy: Never` in the pod template.
    """
    step = pods.written
    if step.written.template.spec.pod_failure_policy is not None and pods.restart_policy == "OnFailure":
        place = step.spec_at("restartPolicy")
        message = "podFailurePolicy needs restartPolicy Never, not OnFailure, or the Job is refused; set Never"
        fix = () if step.pod.restart_policy else (Edit(place.path, "Never"),)
        yield Problem(place, message, only_warns=not step.replicas, fix=fix)


@rule("kueue-pod-sets", WARN, JOBSET, ResolvedTrainJob, symptom=Symptom.SUSPENDED)
def kueue_pod_sets(jobset: JobSet, context: Context[Any]) -> Iterator[Problem]:
    """A JobSet for a Kueue queue has more than 8 replicatedJobs.

    Each is one pod set of its Workload, which holds 8, 10 or 18, by release. Above that the JobSet never starts.
    Where the cluster's queues can be read, `queue-no-workload` judges this instead.

    Fix: Merge replicatedJobs that share a template, and use `replicas`.
    """
    may_be_too_many = len(jobset.steps) > _MAX_KUEUE_POD_SETS and QUEUE_LABEL in jobset.metadata.labels
    if may_be_too_many and not context.results.knows(List(CLUSTER_QUEUES)):
        message = f"Kueue takes 8, 10 or 18 pod sets by release, so {len(jobset.steps)} may never start; merge some"
        yield Problem(jobset.jobset_at("replicatedJobs"), message)


_REFUSED = "the JobSet is refused"
_FAILURE_REASONS = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
    "PodFailurePolicy",
)
_is_rule_name = re.compile(r"[A-Za-z](?:[\w,:]{0,126}\w)?", re.ASCII).fullmatch


@rule("depends-on-later-job", DENY, *JOBSETS)
def depends_on_later_job(jobset: JobSet) -> Iterator[Problem]:
    """`dependsOn` names a job that is not listed earlier.

    The JobSet is refused, or the job waits for itself.

    Fix: Correct the name, or reorder the jobs.
    """
    earlier: dict[str, None] = {}
    for step in jobset.steps:
        for i, dependency in enumerate(step.written.depends_on):
            if (name := dependency.name) not in earlier:
                fix = "list that job first" if name in jobset.steps_by_name else suggest(name, earlier)
                message = f"dependsOn names {quote(name)}, which is no earlier job, so {_REFUSED}; {fix}"
                yield Problem(step.at("dependsOn", i), message)
        earlier[step.name] = None


@rule("jobset-target-unknown", DENY, *JOBSETS)
def jobset_target_unknown(jobset: JobSet) -> Iterator[Problem]:
    """`successPolicy`, a `failurePolicy` rule or `coordinator` names a job that does not exist.

    The JobSet is refused.

    Fix: Name one of the replicatedJobs.
    """
    for place, name in _job_references(jobset):
        if name not in jobset.steps_by_name:
            message = (
                f"{'.'.join(place.owners[len(jobset.root) :])} names {quote(name)}, which is no job here, so {_REFUSED}"
            )
            yield Problem(place, f"{message}; {suggest(name, jobset.steps_by_name)}")


def _job_references(jobset: JobSet) -> Iterator[tuple[Location, str]]:
    spec = jobset.jobset_spec
    for name in dict.fromkeys(spec.success_policy.target_replicated_jobs):
        yield jobset.jobset_at("successPolicy", "targetReplicatedJobs"), name
    for i, failure_rule in enumerate(spec.failure_policy.rules):
        for name in dict.fromkeys(failure_rule.target_replicated_jobs):
            yield jobset.jobset_at("failurePolicy", "rules", i, "targetReplicatedJobs"), name
    if spec.coordinator:
        yield jobset.jobset_at("coordinator", "replicatedJob"), spec.coordinator.replicated_job


@rule("coordinator-index", DENY, *JOBSETS)
def coordinator_index(jobset: JobSet) -> Iterator[Problem]:
    """`coordinator` points at a pod that its job will not have.

    The JobSet is refused.

    Fix: Lower `jobIndex` or `podIndex`, and keep the job Indexed.
    """
    coordinator = jobset.jobset_spec.coordinator
    if coordinator is None or (step := jobset.steps_by_name.get(coordinator.replicated_job)) is None:
        return
    may_grow = step.main and step.may_be_overridden(step.main)
    has_pod = coordinator.pod_index >= 0 and (may_grow or coordinator.pod_index < (step.completions or 0))
    if not (0 <= coordinator.job_index < step.replicas and has_pod and step.is_indexed):
        pod = f"pod {coordinator.pod_index} of Job {coordinator.job_index}"
        message = f"the coordinator is {pod}, which {quote(step.name)} will not have, so {_REFUSED}"
        yield Problem(jobset.jobset_at("coordinator"), f"{message}; use index 0 of an Indexed job")


@rule("failure-rule-invalid", DENY, *JOBSETS)
def failure_rule_invalid(jobset: JobSet) -> Iterator[Problem]:
    """A `failurePolicy` rule has an invalid or repeated name, or an unknown failure reason.

    The JobSet is refused.

    Fix: Give each rule its own name, of letters, digits and `_`, and use a batch Job's reasons.
    """
    rules = jobset.jobset_spec.failure_policy.rules
    repeated = {i for i, _ in repeats([failure_rule.name for failure_rule in rules])}
    for i, failure_rule in enumerate(rules):
        if (name := failure_rule.name) and (i in repeated or not _is_rule_name(name)):
            message = f"the failure rule name {quote(name)} is invalid or repeated, so {_REFUSED}"
            place = jobset.jobset_at("failurePolicy", "rules", i, "name")
            yield Problem(place, f'{message}; use letters, digits and "_"')
        for j, reason in enumerate(failure_rule.on_job_failure_reasons):
            if reason not in _FAILURE_REASONS:
                place = jobset.jobset_at("failurePolicy", "rules", i, "onJobFailureReasons", j)
                yield unknown_value(place, reason, _FAILURE_REASONS, _REFUSED)


@rule("subdomain-invalid", DENY, *JOBSETS)
def subdomain_invalid(jobset: JobSet) -> Iterator[Problem]:
    """`network.subdomain` cannot name a Service.

    The JobSet is refused.

    Fix: Remove it, or use at most 63 lower-case letters, digits and hyphens, starting with a letter.
    """
    name = jobset.jobset_spec.network.subdomain
    if name and (len(name) > MAX_LABEL_LENGTH or not has_service_characters(name)):
        message = f"the subdomain {quote(name)} cannot name a Service, so {_REFUSED}; remove it"
        yield Problem(jobset.jobset_at("network", "subdomain"), message)


@rule("volume-claim-invalid", DENY, *JOBSETS)
def volume_claim_invalid(jobset: JobSet) -> Iterator[Problem]:
    """A `volumeClaimPolicies` template has a bad name, shares one with a volume, or is never mounted.

    The JobSet is refused. A TrainJob's patch can add the mount, so that is judged with each TrainJob.

    Fix: Give the claim its own name, and mount it without listing it under `volumes`.
    """
    if not jobset.claim_names:
        return
    taken = {volume.name for step in jobset.steps for volume in step.pod.volumes}
    mounted = {mount.name for _, container in jobset.containers for mount in container.volume_mounts}
    may_be_patched = any(step.may_be_patched for step in jobset.steps)
    for name in jobset.claim_names:
        if name in taken or not is_dns_subdomain(name):
            fault, fix = "has an invalid name, or that of a volume or another claim", "rename one"
        elif name not in mounted and not may_be_patched:
            fault, fix = "is never mounted", "mount it, or remove it"
        else:
            taken.add(name)
            continue
        message = f"the volume claim {quote(name)} {fault}, so {_REFUSED}; {fix}"
        yield Problem(jobset.jobset_at("volumeClaimPolicies"), message)
