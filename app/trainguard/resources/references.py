"""An object that another one depends on, and what may come of looking for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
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


@dataclass(frozen=True)
class NotFound:
    """The cluster answered that there is no such object."""

    # Some names that do exist beside it.
    others: tuple[str, ...] = ()

    @staticmethod
    def among(names: Iterable[str]) -> "NotFound":
        # Looking for a near spelling is slow.
        return NotFound(tuple(islice(names, 200)))


class Unread(NamedTuple):
    """Nobody knows the answer. That is no fault of the job."""

    reason: str


NO_CLUSTER = Unread("no cluster is configured")
