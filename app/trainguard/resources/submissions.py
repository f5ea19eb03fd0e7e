"""One request to store an object, read into views."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from trainguard.findings import Problem, at
from trainguard.resources.job_spec import job_view
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import SCALE, TRAIN_JOB, UNREADABLE, JobKind, Kind
from trainguard.resources.limits import TooLargeError, require_few_values
from trainguard.resources.reading import decode_untyped, read_view
from trainguard.resources.references import Reference
from trainguard.resources.runtime_spec import RuntimeView
from trainguard.resources.runtimes import Runtime
from trainguard.resources.scales import Scale, ScaleView
from trainguard.resources.trainjobs import TrainJob, TrainJobView
from trainguard.resources.views import NO_METADATA, Json, Metadata, View


@dataclass
class Unreadable:
    """An object that no other rule can judge."""

    metadata: Metadata = NO_METADATA
    wrong_types: list[Problem] = field(default_factory=list)
    excess: str = ""


Resource = Job | Runtime | TrainJob | Scale | Unreadable


@dataclass(slots=True)
class Submission:
    kind: Kind
    namespace: str
    new: Resource
    old: Resource | None = None
    # An update that leaves `spec` alone.
    is_untouched: bool = False

    @property
    def reference(self) -> Reference | None:
        """The object to fetch before validating."""
        if isinstance(self.new, TrainJob | Scale) and not self.is_untouched:
            return self.new.reference
        return None


def read_submission(kind: Kind, source: Json, old_source: Json | None = None, namespace: str = "") -> Submission:
    new, wrong_types = read_resource(kind, source, namespace)
    old, is_untouched = None, False
    if old_source is not None:
        old, old_wrong_types = read_resource(kind, old_source, namespace)
        stored = {problem.place.owners for problem in old_wrong_types}
        wrong_types = [problem for problem in wrong_types if problem.place.owners not in stored]
        # Views that differ settle it. Equal views may still hide a change in a field that they skip.
        same_views = getattr(new, "spec", None) == getattr(old, "spec", None)
        is_untouched = same_views and _same_spec(source, old_source)
        if isinstance(new, Job) and isinstance(old, Job):
            new.old = old
        if isinstance(new, TrainJob) and isinstance(old, TrainJob):
            new.old = old
    if wrong_types:
        new, old = Unreadable(new.metadata, wrong_types), None
    return Submission(kind, namespace or new.metadata.namespace, new, old, is_untouched)


def read_scale(parent: JobKind, source: Json, old_source: Json | None, namespace: str) -> Submission:
    view, wrong_types = read_view(ScaleView, source)
    old, _ = read_view(ScaleView, old_source or b"{}")
    new = Unreadable(view.metadata, wrong_types) if wrong_types else Scale(parent, view, old, namespace)
    return Submission(SCALE, namespace, new)


def without_kind(field_name: str, message: str, namespace: str) -> Submission:
    return Submission(UNREADABLE, namespace, Unreadable(wrong_types=[Problem(at(field_name), message)]))


def read_resource(kind: Kind, source: Json, namespace: str) -> tuple[Resource, list[Problem]]:
    try:
        require_few_values(source)
        if isinstance(kind, JobKind):
            job, wrong_types = read_view(job_view(kind), source)
            return Job.of(kind, job, namespace), wrong_types
        if kind is TRAIN_JOB:
            train_job, wrong_types = read_view(TrainJobView, source)
            return TrainJob(train_job, namespace), wrong_types
        runtime, wrong_types = read_view(RuntimeView, source)
        return Runtime.of(runtime), wrong_types
    except TooLargeError as error:
        return Unreadable(excess=str(error)), []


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
