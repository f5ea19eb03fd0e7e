"""One request to store an object, read into the model of its kind."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from trainguard.findings import Problem, at
from trainguard.kube.decoding import decode_untyped, read_view
from trainguard.kube.views import NO_METADATA, Json, Metadata, TooLargeError, View, require_few_values
from trainguard.resources.job_spec import job_view
from trainguard.resources.jobs import Job, Scale, ScaleView
from trainguard.resources.jobsets import JobSet, JobSetView
from trainguard.resources.kinds import JOBS, JOBSET, KINDS, RUNTIMES, TRAIN_JOB, JobKind, Kind
from trainguard.resources.references import NO_CLUSTER, NotFound, Reference, Unread
from trainguard.resources.replicas import Replicated
from trainguard.resources.runtimes import Runtime, RuntimeView
from trainguard.resources.trainjobs import TrainJob, TrainJobView


@dataclass(frozen=True)
class Unreadable:
    """An object that is too large to read, or has fields of the wrong type."""

    metadata: Metadata = NO_METADATA
    wrong_types: list[Problem] = field(default_factory=list)
    excess: str = ""


Resource = Replicated | TrainJob | Scale | Unreadable
Referenced = Replicated | NotFound | Unread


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


def read_referenced(reference: Reference, answer: object) -> Referenced:
    if not isinstance(answer, bytes):
        return answer if isinstance(answer, NotFound | Unread) else NO_CLUSTER
    with suppress(ValueError, RecursionError):  # a proxy's error page, say
        resource, wrong_types = read_resource(reference.kind, answer, reference.namespace)
        if isinstance(resource, Replicated) and not wrong_types:
            return resource
    return Unread("it is malformed")


class Submission(NamedTuple):
    # For a write to /scale, the job's. None if the object does not say what it is.
    kind: Kind | None
    namespace: str
    source: Json
    # With the fields of `wrong_types` corrected, or without them.
    new: Resource
    old: Resource | None = None
    wrong_types: list[Problem] = []
    # An update that leaves `spec` alone.
    is_untouched: bool = False

    @property
    def kind_name(self) -> str:
        return "Scale" if isinstance(self.new, Scale) else self.kind.name if self.kind else "other"


@dataclass(frozen=True, eq=False)
class WrittenObject:
    """An object as a file has it, before the API server has refused or dropped any field."""

    kind: Kind
    value: dict[str, Any]


def read_submission(kind: Kind, source: Json, old_source: Json | None = None, namespace: str = "") -> Submission:
    new, wrong_types = read_resource(kind, source, namespace)
    old, is_untouched = None, False
    if old_source is not None:
        old, old_wrong_types = read_resource(kind, old_source, namespace)
        stored = {problem.location.owners for problem in old_wrong_types}
        wrong_types = [problem for problem in wrong_types if problem.location.owners not in stored]
        # Views that differ settle it. Equal views may still hide a change in a field that they skip.
        same_views = getattr(new, "spec", None) == getattr(old, "spec", None)
        is_untouched = same_views and _same_spec(source, old_source)
    return Submission(kind, namespace or new.metadata.namespace, source, new, old, wrong_types, is_untouched)


def read_scale(parent: JobKind, source: Json, old_source: Json | None, namespace: str) -> Submission:
    view, wrong_types = read_view(ScaleView, source)
    old, _ = read_view(ScaleView, old_source or b"{}")
    return Submission(parent, namespace, source, Scale(parent, view, old, namespace), wrong_types=wrong_types)


def without_kind(field_name: str, message: str, namespace: str) -> Submission:
    return Submission(None, namespace, b"{}", Unreadable(), wrong_types=[Problem(at(field_name), message)])


class _SpecOnly(View, frozen=True):
    spec: msgspec.Raw = msgspec.Raw(b"null")


def _same_spec(*sources: Json) -> bool:
    try:
        first, second = (msgspec.json.decode(source, type=_SpecOnly).spec for source in sources)
    except msgspec.ValidationError:  # no object at all
        return False
    return first == second or _canonical(decode_untyped(first)) == _canonical(decode_untyped(second))


def _canonical(value: Any) -> bytes:
    # Comparing the values themselves would take false for 0.
    return msgspec.json.encode(value, order="sorted")
