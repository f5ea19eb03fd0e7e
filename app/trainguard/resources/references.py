"""An object that another one depends on. The engine names it, and the caller fetches it."""

from collections.abc import Callable
from typing import NamedTuple

from trainguard.resources.kinds import Kind
from trainguard.text import quote


class Reference(NamedTuple):
    kind: Kind
    namespace: str
    name: str

    def __str__(self) -> str:
        where = f" in namespace {quote(self.namespace)}" if self.kind.namespaced else ""
        return f"{self.kind.name} {quote(self.name)}{where}"


class NotFound:
    """The cluster answered that there is no such object."""


class Unread(NamedTuple):
    """Nobody knows whether the object exists."""

    reason: str


Fetched = bytes | NotFound | Unread
Fetch = Callable[[Reference], Fetched]
NO_CLUSTER = Unread("no cluster is configured")
