"""What ends a job, which failures are retried, and what happens then."""

from collections.abc import Iterator

from trainguard.context import Context
from trainguard.edits import move
from trainguard.findings import Problem, at
from trainguard.resources.jobs import DEFAULT_CHIEF, Job, Role
from trainguard.resources.kinds import CURRENT_JOBS, LEGACY_JOBS, MPI_JOB_V1, WORKER, jobs_where
from trainguard.rules.registry import DENY, IGNORE, WARN, rule
from trainguard.rules.wording import misread_value, misspelling_of, unknown_value
from trainguard.text import listing, plain, quote

_WITH_SUCCESS_POLICY = jobs_where(lambda kind: "successPolicy" in kind.spec_fields)
_CLEAN_POD_POLICIES = ("None", "Running", "All")


@rule("termination-chief", DENY, *LEGACY_JOBS)
def termination_chief(job: Job) -> Iterator[Problem]:
    """A legacy job's `terminationPolicy` does not name one of its pods.

    The job can never end. The default chief is MASTER 0, and `tensorflow.org` accepts no other.

    Fix: Name a replica that the job has, or add a MASTER.
    """
    place, chief = at("spec", "terminationPolicy", "chief"), job.chief
    if chief is None:
        yield Problem(place, "the policy names no chief, so the job is refused; name one, or remove the policy")
    elif job.kind.only_default_chief and chief != DEFAULT_CHIEF:
        message = f"{job.kind.group} refuses any chief but MASTER 0; set that, or remove the policy"
        yield Problem(place, message)
    elif job.ending is None:
        message = f"the chief is {quote(chief.replica_name)} but the job has {listing(job.known_roles)}"
        yield Problem(place, f"{message}, so it never ends; add that role, or name another chief")
    elif not 0 <= chief.replica_index < max(job.ending.role.count, 1):
        message = f"the chief is {chief.replica_name} {chief.replica_index}, a replica that the job lacks"
        yield Problem(place, f"{message}, so it never ends; set replicaIndex to 0")


@rule("clean-pod-policy-unknown", DENY, *CURRENT_JOBS)
def clean_pod_policy_unknown(job: Job) -> Iterator[Problem]:
    """`cleanPodPolicy` is not None, Running or All.

    An unknown value acts as All, which deletes finished pods and their logs, so a misspelt All only warns. MPIJob
    v2beta1 refuses it.

    Fix: Use one of the three, in that letter case.
    """
    value = job.clean_pod_policy
    if value is not None and value not in _CLEAN_POD_POLICIES:
        parent = ("spec",) if job.run_policy.clean_pod_policy is None else ("spec", "runPolicy")
        place = at(*parent, "cleanPodPolicy")
        if job.kind.checks_run_policy:
            yield unknown_value(place, value, _CLEAN_POD_POLICIES, "the job never starts")
        else:
            yield misread_value(place, value, _CLEAN_POD_POLICIES, "All", "all pods and their logs are deleted")


@rule("clean-pod-policy-twice", WARN, *jobs_where(lambda kind: "cleanPodPolicy" in kind.spec_fields))
def clean_pod_policy_twice(job: Job) -> Iterator[Problem]:
    """An MPIJob v1 has different values in `spec.cleanPodPolicy` and `runPolicy.cleanPodPolicy`.

    The one in `runPolicy` silently wins.

    Fix: Give both the same value.
    """
    weaker, stronger = job.spec.clean_pod_policy, job.run_policy.clean_pod_policy
    if weaker is not None and stronger is not None and weaker != stronger:
        message = f"{quote(weaker)} is ignored, since runPolicy.cleanPodPolicy is {quote(stronger)}; make them agree"
        yield Problem(at("spec", "cleanPodPolicy"), message)


@rule("success-policy-unknown", DENY, *_WITH_SUCCESS_POLICY)
def success_policy_unknown(job: Job) -> Iterator[Problem]:
    """`successPolicy` is neither empty nor AllWorkers.

    An unknown value acts as the default, so the job ends with Worker 0 while the others still train. Any but a
    misspelt AllWorkers may mean just that, and only warns.

    Fix: Write AllWorkers, or remove the field.
    """
    if (value := job.spec.success_policy) not in ("", "AllWorkers"):
        problem = unknown_value(at("spec", "successPolicy"), value, ["AllWorkers"], "it is ignored")
        means_all = value.lower().startswith("all") or misspelling_of(value, ["AllWorkers"])
        yield problem._replace(only_warns=not means_all, fix_is_safe=False)


@rule("success-policy-ignored", WARN, *_WITH_SUCCESS_POLICY)
def success_policy_ignored(job: Job) -> Iterator[Problem]:
    """`successPolicy: AllWorkers` is set on a job with a Chief or Master.

    The leader alone ends the job.

    Fix: Remove the policy, or the leader.
    """
    if job.spec.success_policy == "AllWorkers" and job.ending and job.ending.role.name != WORKER:
        message = f"AllWorkers is ignored, since the {job.ending.role.name} ends the job; remove one of the two"
        yield Problem(at("spec", "successPolicy"), message)


@rule("deadline-passed", DENY, *CURRENT_JOBS)
def deadline_passed(job: Job, context: Context[Job]) -> Iterator[Problem]:
    """A new job's `activeDeadlineSeconds` is zero or negative.

    That does not mean unlimited: the job fails as soon as it starts. Updates are not checked, since lowering
    the deadline is a way to stop a running job.

    Fix: Set a positive deadline, or remove the field for none.
    """
    deadline = job.run_policy.active_deadline_seconds
    if deadline is not None and deadline <= 0 and context.old is None:
        message = f"{deadline} has already passed, so the job fails at once; remove the field for no deadline"
        yield Problem(at("spec", "runPolicy", "activeDeadlineSeconds"), message)


@rule("negative-limit", DENY, *CURRENT_JOBS)
def negative_limit(job: Job) -> Iterator[Problem]:
    """`backoffLimit` or `ttlSecondsAfterFinished` is negative.

    That does not mean unlimited: the job fails at once, or is deleted as it ends. MPIJob v2beta1 refuses it.

    Fix: Set zero or more, or remove the field.
    """
    for name, value, result in (
        ("backoffLimit", job.run_policy.backoff_limit, "fails at once"),
        ("ttlSecondsAfterFinished", job.run_policy.ttl_seconds_after_finished, "is deleted as it ends"),
    ):
        if value is not None and value < 0:
            outcome = "never starts" if job.kind.checks_run_policy else result
            message = f"{value} does not mean unlimited: the job {outcome}; set 0 or more, or remove the field"
            yield Problem(at("spec", "runPolicy", name), message)


@rule("managed-by-unknown", DENY, *CURRENT_JOBS)
def managed_by_unknown(job: Job) -> Iterator[Problem]:
    """`managedBy` names neither the kind's own operator nor MultiKueue.

    No controller picks the job up.

    Fix: Remove the field.
    """
    manager = job.run_policy.managed_by
    if manager is not None and manager not in job.kind.managers:
        place = at("spec", "runPolicy", "managedBy")
        yield unknown_value(place, manager, job.kind.managers, "no controller picks the job up")


_RETRIED_BY_OPERATOR = jobs_where(lambda kind: not kind.legacy and not kind.batch_role)


@rule("restart-policy-unknown", DENY, *CURRENT_JOBS)
def restart_policy_unknown(job: Job) -> Iterator[Problem]:
    """A role's `restartPolicy` is not one that its controller accepts.

    The role's pods are refused on every attempt. MPIJob v2beta1 accepts only Never and OnFailure.

    Fix: Use Never, OnFailure, Always or ExitCode.
    """
    for role in job.roles:
        if role.restart_policy not in job.kind.restart_policies:
            place = role.at("restartPolicy")
            yield unknown_value(place, role.restart_policy, job.kind.restart_policies, "no pod is created")


@rule("restart-policy-always", WARN, *_RETRIED_BY_OPERATOR)
def restart_policy_always(job: Job) -> Iterator[Problem]:
    """The role that ends the job has `restartPolicy: Always`.

    Its container restarts after it exits with 0, so training repeats and the job never succeeds.

    Fix: Use OnFailure.
    """
    if job.ending and job.ending.role.restart_policy == "Always":
        message = "Always restarts this role after success too, so the job never succeeds; use OnFailure"
        yield Problem(job.ending.role.at("restartPolicy"), message)


@rule("restart-policy-in-template", WARN, *CURRENT_JOBS)
def restart_policy_in_template(job: Job) -> Iterator[Problem]:
    """`restartPolicy` is set only in the pod template, and differs from the role's default.

    The role's default overwrites it. MPI workers only serve their launcher, and are not judged.

    Fix: Move it up to the role, beside `replicas`, or remove it. OnFailure also needs `runPolicy.backoffLimit`.
    """
    for role in job.roles:
        written = role.pod.restart_policy
        if written in ("", role.restart_policy) or role.written.restart_policy:
            continue
        if role.name != WORKER or WORKER not in job.kind.never_exit:
            place, advice = role.spec_at("restartPolicy"), _instead_of_moving(job, role, written)
            fix = () if advice else (move(place.path, role.at("restartPolicy").path),)
            message = f"{plain(written)} is overwritten by the role's default, {role.restart_policy}"
            yield Problem(place, f"{message}; {advice or 'move it up beside replicas'}", fix=fix)


def _instead_of_moving(job: Job, role: Role, policy: str) -> str | None:
    """The advice where moving it up would by itself do harm. That is the same for all roles that train."""
    if policy not in job.kind.restart_policies or (policy == "Always" and role.name not in job.kind.never_exit):
        return "remove it"
    if policy == "Never":
        voids_limit = job.run_policy.backoff_limit and not role.made_by_batch_job
        return "move it up and drop backoffLimit, or remove it" if voids_limit else None
    return None if _bounds_retries(job) else "move it up and set backoffLimit, or remove it"


def _bounds_retries(job: Job) -> bool:
    return job.run_policy.backoff_limit is not None or job.run_policy.active_deadline_seconds is not None


@rule("exit-code-not-retried", WARN, MPI_JOB_V1, supersedes=("backoff-limit-ignored",))
def exit_code_not_retried(job: Job) -> Iterator[Problem]:
    """The launcher of an MPIJob v1 has `restartPolicy: ExitCode`.

    Its controller never replaces a failed launcher, whatever the exit code, so nothing is retried.

    Fix: Use OnFailure, and set `runPolicy.backoffLimit`.
    """
    if job.ending and job.ending.role.restart_policy == "ExitCode":
        message = "MPIJob v1 never restarts its launcher under ExitCode; use OnFailure with a backoffLimit"
        yield Problem(job.ending.role.at("restartPolicy"), message)


@rule("backoff-limit-ignored", WARN, *_RETRIED_BY_OPERATOR)
def backoff_limit_ignored(job: Job) -> Iterator[Problem]:
    """`backoffLimit` cannot take effect under the roles' restart policies.

    With Never the first failure ends the job. With ExitCode pods are replaced without being counted.

    Fix: Use `restartPolicy: OnFailure`, or remove the limit.
    """
    if (limit := job.run_policy.backoff_limit or 0) > 0:
        place = at("spec", "runPolicy", "backoffLimit")
        policies = {role.restart_policy for role in job.roles if role.count > 0}
        if policies == {"Never"}:
            message = f"{limit} gives no retries, since every role has restartPolicy Never; use OnFailure"
            yield Problem(place, message)
        elif "ExitCode" in policies:
            message = f"{limit} is not enforced under restartPolicy ExitCode; use OnFailure, or set a deadline"
            yield Problem(place, message, extent=())


@rule("retries-unbounded", IGNORE, *_RETRIED_BY_OPERATOR)
def retries_unbounded(job: Job) -> Iterator[Problem]:
    """A role has `restartPolicy: OnFailure`, and the job has no `backoffLimit` or deadline.

    A pod that always fails crash-loops for ever, holding its resources. Too many public examples do this for
    it to warn by default.

    Fix: Set `runPolicy.backoffLimit` or `runPolicy.activeDeadlineSeconds`.
    """
    if not _bounds_retries(job):
        for role in job.roles:
            if role.restart_policy == "OnFailure":
                message = "OnFailure retries for ever; set runPolicy.backoffLimit or activeDeadlineSeconds"
                yield Problem(role.at("restartPolicy"), message)
