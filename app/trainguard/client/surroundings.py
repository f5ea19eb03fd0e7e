"""Reading what jobs leave in a namespace, for `why` and `scan`. What cannot be read is left out, and named."""

from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from trainguard.client.api import Client, ClusterError
from trainguard.diagnosis.evidence import Surroundings
from trainguard.diagnosis.objects import Event, Object, Pod
from trainguard.queries.base import Answers, Query, Readable
from trainguard.resources.kinds import JOBSET, Kind

T = TypeVar("T")

PODS, EVENTS = Kind(group="", name="Pod"), Kind(group="", name="Event")
_WORKLOADS: Kind = Readable(group="kueue.x-k8s.io", version="v1beta2", older_versions=("v1beta1",), name="Workload")
# Whatever stands between a job and its pods, or beside them.
OWNED = (Kind(group="batch", name="Job"), JOBSET, _WORKLOADS)
PAGE_SIZE = 500


class Cluster(Protocol):
    """A command's way to the cluster."""

    api: Client

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T: ...
    def iterate(self, pages: AsyncIterator[T]) -> Iterator[T]: ...
    def ask(self, queries: Sequence[Query[Any]]) -> Answers: ...
    def labels_of(self, namespace: str) -> Mapping[str, str] | None: ...


@dataclass
class Reader:
    client: Client
    namespace: str
    page_size: int = PAGE_SIZE
    # By resource. One that is here is not tried again.
    unread: dict[str, ClusterError] = field(default_factory=dict)

    async def surroundings(self, owned: Sequence[Kind], selector: Mapping[str, str] | None = None) -> Surroundings:
        """`owned` are those of OWNED that the cluster serves, and `selector` has the pods' labels."""
        pods = await self._list(PODS, Pod, ",".join(map("=".join, (selector or {}).items())))
        owners = [
            replace(item, api_version=kind.api_version, kind=kind.name)
            for kind in owned
            for item in await self._list(kind, Object)
        ]
        return Surroundings(None if PODS.plural in self.unread else pods, await self._list(EVENTS, Event), owners)

    async def _list(self, kind: Kind, view: type[T], selector: str = "") -> list[T]:
        if kind.plural in self.unread:
            return []
        pages = self.client.list(kind, self.namespace, view, label_selector=selector, page_size=self.page_size)
        try:
            return [item async for page in pages for item in page.items]
        except ClusterError as error:
            self.unread[kind.plural] = error
            return []
