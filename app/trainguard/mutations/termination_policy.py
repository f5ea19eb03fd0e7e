from collections.abc import Iterator

import msgspec

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.mutations.mutation import ANNOTATIONS, RUN_POLICY, Mutation
from trainguard.resources.kinds import JOBS
from trainguard.resources.operator.jobs import DEFAULT_CHIEF, Job
from trainguard.resources.operator.spec import TerminationPolicy

TERMINATION_POLICY = "trainguard/termination-policy"
_LEGACY_DEFAULT = TerminationPolicy(DEFAULT_CHIEF)


def default_termination_policy(job: Job, context: Context[Job]) -> Iterator[Edit]:
    """Completes the termination policy, and never replaces a value that the job sets.

    A legacy job gets `spec.terminationPolicy`. No later kind has that field, so there the annotation
    `trainguard/termination-policy` records what ends the job, and `runPolicy` gets `cleanPodPolicy` and any
    configured limits. An update gains no default: one that was dropped is only put back.

    Fix: Set the fields yourself to choose other values.
    """
    if job.kind.legacy:
        had_default = context.old is None or context.old.spec.termination_policy == _LEGACY_DEFAULT
        if job.spec.termination_policy is None and had_default:
            yield Edit(("spec", "terminationPolicy"), msgspec.to_builtins(_LEGACY_DEFAULT))
        return

    if context.old is None or context.old.metadata.annotation(TERMINATION_POLICY) is not None:
        record = msgspec.json.encode(job.ending.as_policy()).decode() if job.ending else None
        if record != job.metadata.annotation(TERMINATION_POLICY):
            yield Edit((*ANNOTATIONS, TERMINATION_POLICY), record)

    own = job.run_policy.termination_fields() | {"cleanPodPolicy": job.clean_pod_policy}
    stored = context.old.run_policy.termination_fields() if context.old else None
    for name, default in {"cleanPodPolicy": _automatic_clean_up(job), **context.policy.run_policy}.items():
        if own[name] is None and (stored is None or stored[name] == default):
            yield Edit((*RUN_POLICY, name), default, changes_behaviour=default != "None")


def _automatic_clean_up(job: Job) -> str:
    """Running frees what roles that never exit would hold, but would also cut an evaluation short."""
    holds_resources = any(map(job.count, job.kind.never_exit))
    return "Running" if holds_resources and not any(map(job.count, job.kind.outlive_job)) else "None"


DEFAULT_TERMINATION_POLICY = Mutation("default-termination-policy", JOBS, default_termination_policy)
