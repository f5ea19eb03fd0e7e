"""The labels that a job must have."""

from collections.abc import Iterator

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.trainjobs import TrainJob
from trainguard.resources.workloads import Workload
from trainguard.rules.limits.subjects import LIMITED, has_limits
from trainguard.rules.registry import DENY, rule
from trainguard.text import quote

_Labelled = Workload | TrainJob


@rule(
    "required-labels",
    DENY,
    *(target for target in LIMITED if target is not ResolvedTrainJob),
    judges_updates=True,
    when=has_limits,
)
def required_labels(job: _Labelled, context: Context[_Labelled]) -> Iterator[Problem]:
    """A job lacks one of `limits.requiredLabels`.

    The label must be in the job's own `metadata`, with any value. An update of `spec` is denied only if it also
    removes such a label.

    Fix: Add the label to the job.
    """
    for key in context.policy.limits.required_labels:
        if key not in job.metadata.labels and (context.old is None or key in context.old.metadata.labels):
            message = f"the job has no label {quote(key)}, which requiredLabels demands; add it here"
            yield Problem(at("metadata", "labels"), message)
