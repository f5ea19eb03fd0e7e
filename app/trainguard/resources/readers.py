"""From JSON to the model of each kind."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trainguard.findings import Problem
from trainguard.resources.jobset.jobsets import JobSet
from trainguard.resources.jobset.spec import JobSetView
from trainguard.resources.kinds import JOBS, JOBSET, KINDS, RUNTIMES, TRAIN_JOB, Kind
from trainguard.resources.kube.decoding import read_view
from trainguard.resources.kube.sizes import TooLargeError, require_few_values
from trainguard.resources.kube.views import NO_METADATA, Json, Metadata, View
from trainguard.resources.operator.jobs import Job
from trainguard.resources.operator.scales import Scale
from trainguard.resources.operator.spec import job_view
from trainguard.resources.references import Fetched, NotFound, Reference, Unread
from trainguard.resources.trainer.runtime_spec import RuntimeView
from trainguard.resources.trainer.runtimes import Runtime
from trainguard.resources.trainer.trainjobs import TrainJob, TrainJobView
from trainguard.resources.workloads import Workload


@dataclass(frozen=True)
class Unreadable:
    """An object that is too large to read, or has fields of the wrong type."""

    metadata: Metadata = NO_METADATA
    wrong_types: list[Problem] = field(default_factory=list)
    excess: str = ""


Resource = Workload | TrainJob | Scale | Unreadable
Referenced = Workload | NotFound | Unread


class _Reader(NamedTuple):
    view: Callable[[Any], type[View]]
    # From the kind, the decoded view and the request's namespace.
    model: Callable[[Any, Any, str], Resource]


_READERS: dict[Kind, _Reader] = {
    **dict.fromkeys(JOBS, _Reader(job_view, Job.of)),
    **dict.fromkeys(RUNTIMES, _Reader(lambda _: RuntimeView, lambda _, view, __: Runtime.of(view))),
    JOBSET: _Reader(lambda _: JobSetView, lambda _, view, __: JobSet.of_view(view)),
    TRAIN_JOB: _Reader(lambda _: TrainJobView, lambda _, view, namespace: TrainJob(view, namespace)),
}


def require_views(kinds: Iterable[Kind]) -> None:
    for kind in kinds:
        if kind not in _READERS:
            raise LookupError(f"the kind {kind.name} of {kind.api_version} has no view in {__name__}")


require_views(KINDS)


def read_resource(kind: Kind, source: Json, namespace: str) -> tuple[Resource, list[Problem]]:
    """The model, and the wrongly typed fields that were left out of it."""
    reader = _READERS[kind]
    try:
        require_few_values(source)
        view, wrong_types = read_view(reader.view(kind), source)
        return reader.model(kind, view, namespace), wrong_types
    except TooLargeError as error:
        return Unreadable(excess=str(error)), []


def read_referenced(reference: Reference, fetched: Fetched) -> Referenced:
    if not isinstance(fetched, bytes):
        return fetched
    with suppress(ValueError, RecursionError):  # a proxy's error page, say
        resource, wrong_types = read_resource(reference.kind, fetched, reference.namespace)
        if isinstance(resource, Workload) and not wrong_types:
            return resource
    return Unread("it is malformed")
