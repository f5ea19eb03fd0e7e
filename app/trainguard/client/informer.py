"""Keeping one collection's records current, by a list and then a watch.

The `kubernetes` package's own informer is threaded, lists without pages and keeps whole objects.
"""

import asyncio
from collections import defaultdict
from enum import StrEnum, auto
from time import monotonic
from typing import Any

import msgspec

from trainguard.client.api import PAGE_SIZE, Client, ClusterError, Event, decode
from trainguard.logs import describe, log
from trainguard.queries.base import Listing, Readable

# By namespace, which is empty for cluster-wide objects, and by name.
Records = dict[str, dict[str, Any]]

# Only its end shows that a quiet watch is alive, so this is also about how long a dead one goes unnoticed.
_WATCH_SECONDS = 15
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30.0


class State(StrEnum):
    STARTING = auto()
    CURRENT = auto()
    FORBIDDEN = auto()
    ABSENT = auto()
    FAILING = auto()


class _Version(msgspec.Struct, rename="camel"):
    resource_version: str


class _Versioned(msgspec.Struct):
    metadata: _Version


async def list_records(client: Client, kind: Readable[Any], namespace: str = "") -> tuple[Records, str]:
    """The records, and the version from which to watch them."""
    found: Records = defaultdict(dict)
    version = ""
    async for page in client.list(kind, namespace, kind.view):
        # The first page's: a later one has a newer version if the list went on after its token had expired.
        version = version or page.resource_version
        for item in page.items:
            found[item.metadata.namespace][item.metadata.name] = item.record()
    return dict(found), version


def in_namespace(records: Records, kind: Readable[Any], namespace: str) -> Listing[Any]:
    """With no namespace, a namespaced kind's records in all of them, each as `namespace/name`."""
    if namespace or not kind.namespaced:
        return Listing(records.get(namespace, {}))
    return Listing({f"{space}/{name}": record for space, named in records.items() for name, record in named.items()})


class Informer:
    def __init__(self, client: Client, kind: Readable[Any]) -> None:
        self._client = client
        # In the version that the cluster serves, once there has been a list.
        self.kind = self._wanted = kind
        self.state = State.STARTING
        self.records: Records = {}
        self.version = ""
        self.lists = 0
        # By namespace. A Node's heartbeat changes no record, and so leaves these alone.
        self._listings: dict[str, Listing[Any]] = {}

    def listing(self, namespace: str) -> Listing[Any]:
        """The same object for as long as none of its records changes."""
        if namespace and namespace not in self.records:
            return Listing()
        if namespace not in self._listings:
            self._listings[namespace] = in_namespace(self.records, self.kind, namespace)
        return self._listings[namespace]

    async def listing_afresh(self, namespace: str) -> Listing[Any]:
        """From the API server itself. Of a large collection it asks only for what has changed."""
        known = self.listing(namespace)
        if len(known) <= PAGE_SIZE or not self.version:
            records, _ = await list_records(self._client, self.kind, namespace)
        else:
            records = {space: dict(named) for space, named in self.records.items()}
            # A watch does not say when it has caught up, and cannot be shorter.
            async for event in self._client.watch(self.kind, self.version, seconds=1):
                self._apply(event, records)
        fresh = in_namespace(records, self.kind, namespace)
        return known if fresh == known else fresh

    async def run(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            started = monotonic()
            try:
                await self._follow()
            except Exception as error:
                self._fail(error)
            # A watch that ran its time is followed by the next at once.
            if self.state is State.CURRENT and monotonic() - started > _WATCH_SECONDS / 2:
                pause = _FIRST_PAUSE_SECONDS
            else:
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    async def _follow(self) -> None:
        if not self.version:
            if not (served := await self._client.served([self._wanted])):
                raise ClusterError(f"the cluster does not serve {self._wanted.plural}", 404)
            records, version = await list_records(self._client, served[0])
            if self.state not in (State.STARTING, State.CURRENT):
                log("info", "watch-recovered", source=self.kind.plural)
            self._replace(records)
            self.kind, self.state, self.version = served[0], State.CURRENT, version
            self.lists += 1
        async for event in self._client.watch(self.kind, self.version, _WATCH_SECONDS):
            if (namespace := self._apply(event, self.records)) is not None:
                self._listings.pop(namespace, None)
                self._listings.pop("", None)
            self.version = decode(event.object, _Versioned).metadata.resource_version

    def _replace(self, records: Records) -> None:
        if records != self.records:
            self.records, self._listings = records, {}

    def _apply(self, event: Event, records: Records) -> str | None:
        """The namespace in which a record changed, if one did."""
        if event.type == "BOOKMARK":
            return None
        item = decode(event.object, self.kind.view)
        namespace, name = item.metadata.namespace, item.metadata.name
        siblings = records.setdefault(namespace, {})
        if event.type == "DELETED":
            siblings.pop(name, None)
            if not siblings:
                del records[namespace]
        elif (record := item.record()) != siblings.get(name):
            siblings[name] = record
        else:
            return None
        return namespace

    def _fail(self, error: Exception) -> None:
        self.version = ""
        status = error.status if isinstance(error, ClusterError) else None
        if status == 410:
            return  # routine: the records serve until the next list replaces them
        state = {403: State.FORBIDDEN, 404: State.ABSENT}.get(status or 0, State.FAILING)
        if state is not State.FAILING:
            self._replace({})
        before, self.state = self.state, state
        # Most clusters lack most CRDs.
        if state is not before and (before, state) != (State.STARTING, State.ABSENT):
            reason = str(error) if isinstance(error, ClusterError) else describe(error)
            level = "info" if state is State.ABSENT else "warning"
            log(level, "watch-unusable", source=self.kind.plural, state=state, error=reason)
