"""What a rule or a mutation may know besides its subject."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec

from trainguard.findings import Finding
from trainguard.policy import Policy
from trainguard.resources.kube.decoding import decode_untyped
from trainguard.resources.kube.views import Json
from trainguard.resources.questions import NO_ANSWERS, Answers
from trainguard.resources.readers import Referenced

S_co = TypeVar("S_co", covariant=True)
S = TypeVar("S")
T = TypeVar("T")


class Context(msgspec.Struct, Generic[S_co], frozen=True, dict=True, eq=False):
    # The one in force in the namespace.
    policy: Policy
    # Empty for a cluster-wide object, and for a file that names none.
    namespace: str
    source: Json
    # On an update, the stored object, read as the subject is.
    old: S_co | None = None
    # What came of reading a TrainJob's runtime, or the job of a write to /scale.
    referenced: Referenced | None = None
    answers: Answers = NO_ANSWERS
    # What earlier rules have found, so that a fault is told once. Only rules that ask the cluster, and those for a
    # WrittenObject, get them.
    findings: Sequence[Finding] = ()
    old_source: Json | None = None
    _derived: dict[tuple[object, object], Any] = {}

    def replace(self, **changes: Any) -> "Context[Any]":
        return msgspec.structs.replace(self, **changes)

    @cached_property
    def document(self) -> dict[str, Any]:
        """The whole submitted object, for what no view has. Do not change it."""
        document: dict[str, Any] = decode_untyped(self.source)
        return document

    @cached_property
    def old_document(self) -> dict[str, Any]:
        """The whole stored object. It is empty unless this is an update."""
        document: dict[str, Any] = decode_untyped(self.old_source or b"{}")
        return document

    def derived(self, function: Callable[[S, "Context[Any]"], T], subject: S) -> T:
        """`function(subject, self)`, worked out once however many rules need it."""
        if (function, subject) not in self._derived:
            self._derived[function, subject] = function(subject, self)
        result: T = self._derived[function, subject]
        return result
