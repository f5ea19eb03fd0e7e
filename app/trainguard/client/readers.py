"""Answering the engine's queries: from watches in the server, and by direct reads in a command."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from types import CoroutineType
from typing import Any, TypeVar

from trainguard.client.api import JSON, ONLY_METADATA, TOO_SLOW, Client, ClusterError, can_be_a_name, decode, path_of
from trainguard.client.informer import Informer, State, in_namespace, list_records
from trainguard.logs import describe
from trainguard.queries.base import Get, List, Listing, Query, Readable
from trainguard.queries.kinds import NAMESPACES, READABLE
from trainguard.resources.kinds import Kind
from trainguard.resources.references import NotFound, Unread

T = TypeVar("T")
Reading = Callable[[], Coroutine[Any, Any, T]]
# From a query and a deadline on the event loop's clock to the answer, or to None if there is nothing to say. If that
# takes a request, to a coroutine, which raises ClusterError if it fails and is cancelled at the deadline.
Source = Callable[[Any, float], object]

FORBIDDEN = Unread("the API server answered 403")
_MAX_GAP_SECONDS = 0.25


async def answer(
    queries: Sequence[Query[Any]], source: Source, deadline: float, explain: Callable[[ClusterError], str] = str
) -> dict[Query[Any], object]:
    """All are asked side by side. The answer to one that fails is Unread."""

    async def awaited(coroutine: Coroutine[Any, Any, object]) -> object:
        try:
            async with asyncio.timeout_at(deadline):
                return await coroutine
        except TimeoutError:
            return Unread(TOO_SLOW)
        except ClusterError as error:
            return Unread(explain(error))
        except Exception as error:
            return Unread(f"a bug in Trainguard: {describe(error)}")

    answers = {query: source(query, deadline) for query in queries}
    waiting = {query: awaited(found) for query, found in answers.items() if isinstance(found, CoroutineType)}
    if len(waiting) > 1:
        answers.update(zip(waiting, await asyncio.gather(*waiting.values()), strict=True))
    else:
        answers |= {query: await coroutine for query, coroutine in waiting.items()}
    return {query: found for query, found in answers.items() if found is not None}


class DirectReader:
    """Each collection is read when a rule first needs it, and only once, even if that fails."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._reads: dict[object, asyncio.Task[Any]] = {}

    async def read(self, query: Get[Any] | List[Any], deadline: float) -> object:
        client, kind, namespace = self._client, query.kind, query.namespace
        if isinstance(query, Get) and not isinstance(kind, Readable):
            return await self._once(query, lambda: _fetch(client, query, deadline))
        assert isinstance(kind, Readable)
        if not (served := await self._once(kind, lambda: client.served([kind]))):
            return _unserved(query)
        if isinstance(query, Get) and kind is NAMESPACES:
            # Most users may get their own Namespace, and few may list them.
            return await self._once((kind, query.name), lambda: _get(client, kind, query, deadline))

        async def listed() -> Listing[Any]:
            return in_namespace((await list_records(client, served[0], namespace))[0], kind, namespace)

        siblings = await self._once((kind, namespace, List), listed)
        if isinstance(query, List):
            return siblings
        return siblings[query.name] if query.name in siblings else NotFound.among(siblings)

    async def _once(self, key: object, read: Reading[T]) -> T:
        if key not in self._reads:
            self._reads[key] = asyncio.create_task(read())
        # One object's deadline must not end the read for the next.
        result: T = await asyncio.shield(self._reads[key])
        return result


class CachedReader:
    """A watch that is not current answers nothing, and costs no request. Training objects are always read."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.informers = {kind: Informer(client, kind) for kind in READABLE if kind.is_watched}
        self._shared = _SharedReads()

    async def run(self) -> None:
        await asyncio.gather(*(informer.run() for informer in self.informers.values()))

    def read(self, query: Get[Any] | List[Any], deadline: float) -> object:
        """A Source."""
        if not isinstance(query.kind, Readable):
            assert isinstance(query, Get)
            return self._shared.read(query, deadline, lambda latest: _fetch(self._client, query, latest))
        if (informer := self.informers.get(query.kind)) is None:
            return None
        if informer.state is not State.CURRENT:
            return _unserved(query) if informer.state is State.ABSENT else None
        if isinstance(query, Get):
            record = informer.records.get(query.namespace, {}).get(query.name)
            # One that the watch lacks may have been made a moment ago.
            return self._get(informer, query, deadline) if query.afresh or record is None else record
        if query.afresh:
            return self._shared.read(query, deadline, lambda _: informer.listing_afresh(query.namespace))
        return informer.listing(query.namespace)

    def read_labels(self, query: Get[Any], deadline: float) -> object:
        """A Source for a Namespace on which a policy depends, so it is sought even while the watch is broken."""
        informer = self.informers[NAMESPACES]
        if informer.state is State.CURRENT:
            return self.read(query, deadline)
        return self._namespace(informer, query, deadline)

    async def _get(self, informer: Informer, query: Get[Any], deadline: float) -> object:
        record = await self._shared.read(
            query, deadline, lambda latest: _get(self._client, informer.kind, query, latest)
        )
        if isinstance(record, NotFound) and query.namespace:
            return NotFound.among(informer.records.get(query.namespace, {}))
        return record

    async def _namespace(self, informer: Informer, query: Get[Any], deadline: float) -> object:
        if informer.state is State.FORBIDDEN:
            raise ClusterError("Trainguard may not watch namespaces", 403)
        last_seen = informer.records.get("", {}).get(query.name)
        if last_seen is None or query.afresh:
            return await self._get(informer, query, deadline)
        with suppress(ClusterError):
            # With half of the time, since the old labels are of no use after the deadline.
            return await self._get(informer, query, (asyncio.get_running_loop().time() + deadline) / 2)
        return last_seen


class _SharedReads:
    """One read for the many reviews that want the same thing.

    A review joins only a read that has not been sent yet, so its answer is never older than its own request. While
    one read is under way the next gathers reviews. It leaves when that one ends, or after a short wait.
    """

    def __init__(self) -> None:
        self._unsent: dict[Query[Any], asyncio.Task[object]] = {}
        self._deadlines: dict[Query[Any], float] = {}
        self._last_sent: dict[Query[Any], asyncio.Task[object]] = {}

    async def read(
        self, query: Query[Any], deadline: float, read: Callable[[float], Coroutine[Any, Any, object]]
    ) -> object:
        """`read` is given the latest deadline of those who wait for it."""
        self._deadlines[query] = max(deadline, self._deadlines.get(query, 0))
        if query not in self._unsent:
            self._unsent[query] = asyncio.create_task(self._send(query, read))
        # One review's deadline must not end the read for the others.
        if isinstance(result := await asyncio.shield(self._unsent[query]), Exception):
            raise result
        return result

    async def _send(self, query: Query[Any], read: Callable[[float], Coroutine[Any, Any, object]]) -> object:
        if earlier := self._last_sent.get(query):
            await asyncio.wait([earlier], timeout=_MAX_GAP_SECONDS)
        self._last_sent[query] = own = self._unsent.pop(query)
        try:
            return await read(self._deadlines.pop(query))
        except Exception as error:  # asyncio would log one that nobody waits for any longer, with its message
            return error
        finally:
            if self._last_sent.get(query) is own:
                del self._last_sent[query]


def _unserved(query: Get[Any] | List[Any]) -> NotFound | None:
    """That a cluster has no Kueue is not to say that a job's queue is missing."""
    return NotFound() if isinstance(query, List) else None


async def _fetch(client: Client, query: Get[Any], deadline: float) -> bytes | NotFound | Unread:
    """A training object's JSON."""
    try:
        return await _read(client, query, query.kind, deadline) or NotFound()
    except ClusterError as error:
        return Unread(error.summary)


async def _get(client: Client, kind: Readable[Any], query: Get[Any], deadline: float) -> object:
    if kind.field_selector:  # which only a list takes
        records, _ = await list_records(client, kind, query.namespace)
        return records.get(query.namespace, {}).get(query.name, NotFound())
    body = await _read(client, query, kind, deadline, ONLY_METADATA if kind.only_metadata else JSON)
    return decode(body, kind.view).record() if body else NotFound()


async def _read(client: Client, query: Get[Any], kind: Kind, deadline: float, accept: str = JSON) -> bytes | None:
    """None if there is no such object."""
    namespace, name = query.namespace or client.namespace, query.name
    if not (name and can_be_a_name(name) and can_be_a_name(namespace)):
        return None
    try:
        return (await client.get(path_of(kind, namespace, name), deadline, accept=accept)).body
    except ClusterError as error:
        if error.is_not_found:
            return None
        raise
