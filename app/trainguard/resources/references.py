"""An object that another one depends on. The engine names it, and the caller fetches it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from trainguard.resources.kinds import Kind
from trainguard.resources.questions import Question
from trainguard.text import quote


class NotFound:
    """The cluster answered that there is no such object."""


class Unread(NamedTuple):
    """Nobody knows whether the object exists."""

    reason: str


Fetched = bytes | NotFound | Unread


@dataclass(frozen=True)
class Reference(Question[Fetched]):
    source = "read"
    kind: Kind
    namespace: str
    name: str

    def __str__(self) -> str:
        where = f" in namespace {quote(self.namespace)}" if self.kind.namespaced else ""
        return f"{self.kind.name} {quote(self.name)}{where}"


Fetch = Callable[[Reference], Fetched]
NO_CLUSTER = Unread("no cluster is configured")
