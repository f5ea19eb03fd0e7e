"""Posting Warning Events about objects that were admitted."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from trainguard.client.api import ONLY_METADATA, Client, ClusterError, Response, can_be_a_name, path_of
from trainguard.findings import Finding
from trainguard.resources.kinds import Kind

OUTCOMES = ("posted", "repeated", "not_stored", "forbidden", "failed", "dropped")
MAX_QUEUED_OBJECTS = 1000
_MAX_CALLS = 4
_MAX_MESSAGE_LENGTH = 1024
_TIMEOUT_SECONDS = 10
# Pauses before each look at the object. Other webhooks, and then etcd, may take their time.
_PAUSES = (0.1, 0.5, 2, 4, 8)
_FORBIDDEN, _CONFLICT = 403, 409


class Revision(msgspec.Struct, rename="camel", frozen=True):
    """From an object's metadata."""

    uid: str = ""
    generation: int = 0
    resource_version: str = ""

    def has_reached(self, admitted: "Revision") -> bool:
        # A Scale has no generation.
        if admitted.generation or not admitted.resource_version:
            return self.generation >= admitted.generation
        return self.resource_version != admitted.resource_version


class _WithRevision(msgspec.Struct):
    metadata: Revision = Revision()


def revision_of(source: bytes | msgspec.Raw) -> Revision:
    try:
        return msgspec.json.decode(source, type=_WithRevision).metadata
    except msgspec.DecodeError:
        return Revision()


class Admitted(NamedTuple):
    kind: Kind
    namespace: str
    name: str
    revision: Revision


class EventQueue:
    """`count` is told what became of Events: one of OUTCOMES, and how many."""

    def __init__(self, client: Client, count: Callable[[str, int], None]) -> None:
        self._client, self._count = client, count
        self._queued: set[asyncio.Task[None]] = set()
        self._calls = asyncio.Semaphore(_MAX_CALLS)

    def add(self, admitted: Admitted, warnings: Sequence[Finding]) -> None:
        """Returns at once."""
        if len(self._queued) >= MAX_QUEUED_OBJECTS:
            self._count("dropped", len(warnings))
            return
        task = asyncio.create_task(self._post_all(admitted, [_event(admitted, warning) for warning in warnings]))
        self._queued.add(task)
        task.add_done_callback(self._queued.discard)

    async def flush(self, timeout: float) -> None:
        if self._queued:
            await asyncio.wait(self._queued, timeout=timeout)

    async def _post_all(self, admitted: Admitted, events: list[dict[str, Any]]) -> None:
        try:
            if not await self._is_stored(admitted):
                self._count("not_stored", len(events))
                return
            while events:
                path = f"/api/v1/namespaces/{events[0]['metadata']['namespace']}/events"
                response = await self._send("POST", path, body=events[0])
                if not response.ok and response.status != _CONFLICT:
                    raise response.error()
                self._count("posted" if response.ok else "repeated", 1)
                del events[0]
        except ClusterError as error:
            self._count("forbidden" if error.status == _FORBIDDEN else "failed", len(events))

    async def _is_stored(self, admitted: Admitted) -> bool:
        """A later webhook, a quota or a name that is taken may still refuse what Trainguard has admitted."""
        if not (can_be_a_name(admitted.namespace) and can_be_a_name(admitted.name)):
            return False
        path = path_of(admitted.kind, admitted.namespace or "default", admitted.name)
        for pause in _PAUSES:
            await asyncio.sleep(pause)
            response = await self._send("GET", path, accept=ONLY_METADATA)
            if response.status == _FORBIDDEN:
                return True  # there is no telling, and an Event about nothing does less harm than silence
            if response.ok:
                stored = revision_of(response.body)
                if stored.uid != admitted.revision.uid:
                    return False
                if stored.has_reached(admitted.revision):
                    return True
            elif not response.error().is_not_found:
                raise response.error()
        return False

    async def _send(self, method: str, path: str, **options: Any) -> Response:
        async with self._calls:
            deadline = asyncio.get_running_loop().time() + _TIMEOUT_SECONDS
            return await self._client.send(method, path, deadline, pool="events", **options)


def _event(admitted: Admitted, warning: Finding) -> dict[str, Any]:
    kind, namespace, name, revision = admitted
    message, now = warning.for_the_record().within(_MAX_MESSAGE_LENGTH), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    # The same warning on the same object has the same name, so the API server refuses a repeat from any replica.
    digest = sha256(f"{revision.uid} {message}".encode()).hexdigest()[:16]
    return {
        "apiVersion": "v1",
        "kind": "Event",
        # Events about an object that has no namespace are kept in the default one.
        "metadata": {"name": f"{name[:200].rstrip('.-')}.{digest}", "namespace": namespace or "default"},
        "involvedObject": {
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "namespace": namespace,
            "name": name,
            "uid": revision.uid,
        },
        "type": "Warning",
        "reason": warning.rule.title().replace("-", ""),
        "message": message,
        "source": {"component": "trainguard"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
