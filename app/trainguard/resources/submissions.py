"""One request to store an object, read into views."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from trainguard.findings import Problem, at
from trainguard.resources.kinds import JobKind, Kind
from trainguard.resources.kube.decoding import decode_untyped, read_view
from trainguard.resources.kube.views import Json, View
from trainguard.resources.operator.scales import Scale, ScaleView
from trainguard.resources.readers import Resource, Unreadable, read_resource
from trainguard.resources.references import Reference
from trainguard.resources.trainer.trainjobs import TrainJob


class Submission(NamedTuple):
    # For a write to /scale, the job's. None if the object does not say what it is.
    kind: Kind | None
    namespace: str
    source: Json
    # Without the fields of `wrong_types`.
    new: Resource
    old: Resource | None = None
    wrong_types: list[Problem] = []
    # An update that leaves `spec` alone.
    is_untouched: bool = False
    old_source: Json | None = None

    @property
    def kind_name(self) -> str:
        return "Scale" if isinstance(self.new, Scale) else self.kind.name if self.kind else "other"

    @property
    def reference(self) -> Reference | None:
        """The object to fetch before validating."""
        if isinstance(self.new, Scale):
            # A stored count above zero proves that the role exists, so the job need not be read.
            return self.new.reference if self.new.old_replicas <= 0 else None
        return self.new.reference if isinstance(self.new, TrainJob) and not self.is_untouched else None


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
        stored = {problem.place.owners for problem in old_wrong_types}
        wrong_types = [problem for problem in wrong_types if problem.place.owners not in stored]
        # Views that differ settle it. Equal views may still hide a change in a field that they skip.
        same_views = getattr(new, "spec", None) == getattr(old, "spec", None)
        is_untouched = same_views and _same_spec(source, old_source)
    return Submission(
        kind, namespace or new.metadata.namespace, source, new, old, wrong_types, is_untouched, old_source
    )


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
