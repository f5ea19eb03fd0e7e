from collections.abc import Iterator
from typing import Any

import msgspec

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.mutations.mutation import ANNOTATIONS, Mutation
from trainguard.policy import Policy
from trainguard.resources.kinds import JOBS, TRAIN_JOB, WORKER
from trainguard.resources.operator.jobs import DEFAULT_CHIEF, Job
from trainguard.resources.operator.spec import RUN_POLICY, TerminationPolicy
from trainguard.resources.trainer.trainjobs import TrainJob

TERMINATION_POLICY = "trainguard/termination-policy"
_LEGACY_DEFAULT = TerminationPolicy(DEFAULT_CHIEF)
_CLEAN_POD_POLICY = "cleanPodPolicy"
_DEADLINE = "activeDeadlineSeconds"


def default_termination_policy(job: Job | TrainJob, context: Context[Any]) -> Iterator[Edit]:
    """Completes the termination policy, and never replaces a value that the job sets.

    A legacy job gets `spec.terminationPolicy`. No later kind has that field, so there the annotation
    `trainguard/termination-policy` records what ends the job, and `runPolicy` gets `cleanPodPolicy` and any
    configured limits. A new TrainJob gets the configured deadline. An update gains no default: one that was
    dropped is only put back.

    Fix: Set the fields yourself to choose other values.
    """
    old, policy = context.old, context.policy
    if isinstance(job, TrainJob):
        # The field is immutable, so writing it in an update would fail that update.
        if old is None and job.spec.active_deadline_seconds is None and _DEADLINE in policy.run_policy:
            yield Edit(("spec", _DEADLINE), policy.run_policy[_DEADLINE], changes_behaviour=True)
    elif job.kind.legacy:
        had_default = old is None or old.spec.termination_policy == _LEGACY_DEFAULT
        if job.spec.termination_policy is None and had_default:
            yield Edit(("spec", "terminationPolicy"), msgspec.to_builtins(_LEGACY_DEFAULT))
    else:
        yield from _record(job, old)
        yield from _clean_pod_policy(job, old, policy)
        yield from _configured_limits(job, old, policy)


def _record(job: Job, old: Job | None) -> Iterator[Edit]:
    if old is None or old.metadata.annotation(TERMINATION_POLICY) is not None:
        record = msgspec.json.encode(job.ending.as_policy()).decode() if job.ending else None
        if record != job.metadata.annotation(TERMINATION_POLICY):
            yield Edit((*ANNOTATIONS, TERMINATION_POLICY), record)


def _clean_pod_policy(job: Job, old: Job | None, policy: Policy) -> Iterator[Edit]:
    if job.clean_pod_policy is not None:
        return
    value, notice = policy.run_policy.get(_CLEAN_POD_POLICY), ""
    if value is None:
        value, notice = _automatic_clean_up(job)
    # Where both fields exist runPolicy wins, so a default there would override what the user sets later.
    parent = ("spec",) if _CLEAN_POD_POLICY in job.kind.spec_fields else RUN_POLICY
    if old is None:
        yield Edit((*parent, _CLEAN_POD_POLICY), value, changes_behaviour=value != "None", notice=notice)
    elif old.clean_pod_policy == value:
        parent = parent if old.run_policy.clean_pod_policy is None else RUN_POLICY
        yield Edit((*parent, _CLEAN_POD_POLICY), value, changes_behaviour=value != "None")


def _automatic_clean_up(job: Job) -> tuple[str, str]:
    """Running frees what roles that never exit would hold, but also deletes every pod that is still at work."""
    idle = [name for name in job.kind.never_exit if job.count(name)]
    if not idle:
        return "None", ""
    ending = job.ending
    if ending and ending.role.name == WORKER and ending.quorum == "chief" and ending.role.count > 1:
        fix = "set it yourself" if any(map(job.count, job.kind.outlive_job)) else "set successPolicy: AllWorkers"
        return (
            "None",
            f"left at None to spare the other workers when Worker 0 ends the job, so the {idle[0]} runs on; {fix}",
        )
    return "None" if any(map(job.count, job.kind.outlive_job)) else "Running", ""


def _configured_limits(job: Job, old: Job | None, policy: Policy) -> Iterator[Edit]:
    for name, default in policy.run_policy.items():
        is_unset = name != _CLEAN_POD_POLICY and job.run_policy.termination_fields()[name] is None
        if is_unset and (old is None or old.run_policy.termination_fields()[name] == default):
            yield Edit((*RUN_POLICY, name), default, changes_behaviour=True)


DEFAULT_TERMINATION_POLICY = Mutation("default-termination-policy", (*JOBS, TRAIN_JOB), default_termination_policy)
