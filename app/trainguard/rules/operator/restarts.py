"""Which failures are retried, and for how long."""

from collections.abc import Iterator

from trainguard.edits import move
from trainguard.findings import Problem, at
from trainguard.resources.kinds import CURRENT_JOBS, jobs_where
from trainguard.resources.operator.jobs import Job
from trainguard.rules.conditions import has_run_options
from trainguard.rules.formats import unknown_value
from trainguard.rules.registry import DENY, IGNORE, WARN, rule
from trainguard.text import plain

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

    The role's default overwrites it.

    Fix: Move it up to the role, beside `replicas`.
    """
    for role in job.roles:
        written = role.spec.restart_policy
        if written and written != role.restart_policy and not role.written.restart_policy:
            message = f"{plain(written)} is overwritten by the role's default, {role.restart_policy}"
            place = role.spec_at("restartPolicy")
            fix = (move(place.path, role.at("restartPolicy").path),) if written in job.kind.restart_policies else ()
            yield Problem(place, f"{message}; move it up beside replicas", fix=fix)


@rule("backoff-limit-ignored", WARN, *_RETRIED_BY_OPERATOR, when=has_run_options)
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
            yield Problem(place, message)


@rule("retries-unbounded", IGNORE, *_RETRIED_BY_OPERATOR)
def retries_unbounded(job: Job) -> Iterator[Problem]:
    """A role has `restartPolicy: OnFailure`, and the job has no `backoffLimit` or deadline.

    A pod that always fails crash-loops for ever, holding its resources. Too many public examples do this for
    it to warn by default.

    Fix: Set `runPolicy.backoffLimit` or `runPolicy.activeDeadlineSeconds`.
    """
    if job.run_policy.backoff_limit is None and job.run_policy.active_deadline_seconds is None:
        for role in job.roles:
            if role.restart_policy == "OnFailure":
                message = "OnFailure retries for ever; set runPolicy.backoffLimit or activeDeadlineSeconds"
                yield Problem(role.at("restartPolicy"), message)
