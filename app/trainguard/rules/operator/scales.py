"""Writes to a job's /scale subresource."""

from collections.abc import Iterator

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.resources.kinds import WORKER
from trainguard.resources.operator.jobs import Job
from trainguard.resources.operator.scales import Scale
from trainguard.resources.references import NotFound, Unread
from trainguard.rules.registry import DENY, rule

_SCALE_COUNT = at("spec", "replicas")


@rule("scale-without-worker", DENY, Scale)
def scale_without_worker(scale: Scale, context: Context[Scale]) -> Iterator[Problem]:
    """`/scale` is used on a job that has no role with the exact key `Worker`.

    Any count, 0 included, stores a Worker with no template, which crashes the operator. If the job cannot be
    read, this only warns.

    Fix: Apply a manifest with a whole Worker role.
    """
    job = context.referenced if scale.old_replicas <= 0 else None
    if isinstance(job, Job) and not any(role.key == WORKER for role in job.roles):
        message = 'the job has no role with the exact key "Worker", and scaling it would crash the operator'
        yield Problem(_SCALE_COUNT, f"{message}; apply a manifest with a whole Worker role instead")
    elif isinstance(job, Unread | NotFound):
        reason = job.reason if isinstance(job, Unread) else "it was not found"
        message = f"the job was not checked for a Worker role, since {reason}"
        yield Problem(_SCALE_COUNT, message, only_warns=True)


@rule("scale-to-zero", DENY, Scale)
def scale_to_zero(scale: Scale) -> Iterator[Problem]:
    """`/scale` takes a job's workers to zero.

    Unless it has a Master, the job is Succeeded without finishing. JAXJob never has one, and is denied. For
    the other kinds the job is not read, so this only warns.

    Fix: Suspend the job instead.
    """
    if scale.replicas <= 0 < scale.old_replicas:
        may_run = bool(scale.kind.leaders)
        result = "a job without a Master" if may_run else "the job"
        message = f"with 0 Worker replicas, {result} is Succeeded without finishing; suspend it instead"
        yield Problem(_SCALE_COUNT, message, only_warns=may_run)
