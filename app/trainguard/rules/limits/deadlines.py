"""How long a job may run."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from trainguard.context import Context
from trainguard.findings import Place, Problem, Severity, at
from trainguard.resources.jobset.jobsets import JobSet
from trainguard.resources.operator.jobs import Job
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.trainjobs import TrainJob
from trainguard.rules.limits.subjects import LIMITED, has_limits, is_judged_with_runtime
from trainguard.rules.registry import DENY, rule

_FIELD = "activeDeadlineSeconds"
_Timed = Job | JobSet | TrainJob


class _Deadline(NamedTuple):
    # Infinite if there is none.
    seconds: float
    place: Place


@rule("max-deadline", DENY, *LIMITED, judges_updates=True, when=has_limits)
def max_deadline(job: _Timed, context: Context[_Timed]) -> Iterator[Problem]:
    """A job has no deadline, or a longer one than `limits.maxDeadlineSeconds` allows.

    The configured default counts, and so does a deadline on every Job template of a JobSet or a runtime. A legacy
    job, and a TrainJob before Trainer 2.2, cannot state one, so there this only warns. An update is denied only if it
    removes the deadline, or lengthens it past the limit.

    Fix: Set `activeDeadlineSeconds` within the limit.
    """
    limit = context.policy.limits.max_deadline_seconds
    if limit is None or is_judged_with_runtime(job, context):
        return
    old, own, default = context.old, _own_seconds(job), _default(job, context)
    if remedy := _if_it_cannot_state_one(job, default):
        own = None
    elif own is None and context.policy.audit:
        # Audit mode does not write the default, and must not report a denial that enforcing would not make.
        own = default
    seconds, place = _deadline(job, own)
    if seconds <= limit or (old is not None and seconds <= _deadline(old, _own_seconds(old)).seconds):
        return
    if seconds == inf and isinstance(job, TrainJob):
        return  # its runtime could not be read, and may have one

    the_limit = f"the limit of {limit:,} s (maxDeadlineSeconds)"
    if remedy:
        state = "has no deadline" if seconds == inf else f"may run for {seconds:,} s"
        yield Problem(
            at("spec"), f"the job {state}, and cannot state one within {the_limit}; {remedy}", only_warns=True
        )
    elif seconds == inf:
        where = " on every Job template" if type(job) is JobSet else ""
        yield Problem(place, f"the job has no deadline, and needs one within {the_limit}; set {_FIELD}{where}")
    else:
        whose = "the default" if seconds == default else "a"
        yield Problem(place, f"{whose} deadline of {seconds:,} s is above {the_limit}; set a shorter one")


def _deadline(job: _Timed, own: int | None) -> _Deadline:
    """The earlier of the job's own and that of its Job templates, or else where to set one."""
    deadlines = []
    if place := _own_field(job):
        deadlines.append(_Deadline(inf if own is None else own, place))
    if isinstance(job, JobSet):
        steps = [(step.written.template.spec.active_deadline_seconds, step) for step in job.steps if step.count > 0]
        each = [_Deadline(inf if s is None else s, step.at("template", "spec", _FIELD)) for s, step in steps]
        longest = max(each, key=lambda deadline: deadline.seconds, default=_Deadline(0, at("spec")))
        # A TrainJob's author cannot edit the runtime, but can set an earlier deadline.
        deadlines.append(longest._replace(place=place or longest.place))
    return min(deadlines, key=lambda deadline: deadline.seconds)


def _own_field(job: _Timed) -> Place | None:
    if isinstance(job, Job):
        return at("spec", "runPolicy", _FIELD)
    return at("spec", _FIELD) if isinstance(job, TrainJob | ResolvedTrainJob) else None


def _own_seconds(job: _Timed) -> int | None:
    if isinstance(job, Job):
        return None if job.kind.legacy else job.run_policy.active_deadline_seconds
    written = job.job if isinstance(job, ResolvedTrainJob) else job
    return written.spec.active_deadline_seconds if isinstance(written, TrainJob) else None


def _default(job: _Timed, context: Context[_Timed]) -> int | None:
    """What the mutation writes, in enforce mode, if this job leaves the field unset."""
    policy, default = context.policy, context.policy.run_policy.get(_FIELD)
    is_on = policy.severities.get("default-termination-policy") is not Severity.IGNORE
    # An update gains no default, but one that it drops is put back.
    applies = context.old is None or _own_seconds(context.old) == default
    return default if isinstance(default, int) and is_on and _own_field(job) and applies else None


def _if_it_cannot_state_one(job: _Timed, default: int | None) -> str | None:
    if isinstance(job, Job):
        return "move it to a current kind" if job.kind.legacy else None
    # The default is still there during validation. The API server prunes it only when it stores the object.
    if isinstance(job, ResolvedTrainJob) and _own_seconds(job) in (None, default) and _predates_deadlines(job):
        return "set one in its runtime's Job templates"
    return None


def _predates_deadlines(resolved: ResolvedTrainJob) -> bool:
    """Whether it uses what Trainer 2.2 removed. Until then every torch runtime had numProcPerNode, by default."""
    spec = resolved.job.spec
    return bool(
        spec.pod_spec_overrides
        or spec.pod_template_overrides
        or spec.annotations
        or isinstance(resolved.trainer.num_proc_per_node, str)
        or (resolved.framework == "torch" and resolved.framework_policy.num_proc_per_node is not None)
    )
