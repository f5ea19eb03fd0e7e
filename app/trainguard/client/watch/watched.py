"""The server's answers, from watches. One that is not current answers nothing, and costs no request."""

from contextlib import suppress
from typing import Any

from trainguard.client.api import Api, ClusterError
from trainguard.client.watch.informer import Informer, State
from trainguard.queries.base import Get, List, Listing, Readable
from trainguard.queries.kinds import NAMESPACES, READABLE
from trainguard.resources.references import NotFound


class CachedReader:
    def __init__(self, api: Api) -> None:
        """Starts the watches, and returns at once."""
        self._informers = {kind: Informer(api, kind) for kind in READABLE if kind.is_watched}
        self._listings: dict[Informer, tuple[int, Listing[Any]]] = {}
        for informer in self._informers.values():
            informer.start()

    async def read(self, query: Get[Any] | List[Any]) -> object:
        informer = self._informers.get(query.kind) if isinstance(query.kind, Readable) else None
        if informer and isinstance(query, Get) and query.kind is NAMESPACES:
            return await self._namespace(informer, query)
        if informer is None or informer.state is not State.CURRENT:
            return None
        siblings = informer.records.get(query.namespace, {})
        if isinstance(query, List):
            if query.afresh:
                return Listing((await informer.reader.list(query.namespace))[0].get(query.namespace, {}))
            return Listing(siblings) if query.namespace else self._listing(informer)
        if query.afresh or (record := siblings.get(query.name)) is None:
            # It may have been made a moment ago.
            record = await informer.reader.get(query.namespace, query.name)
        return NotFound.among(siblings) if isinstance(record, NotFound) and query.namespace else record

    async def _namespace(self, informer: Informer, query: Get[Any]) -> object:
        """A policy depends on its labels, so it is sought even while the watch is broken."""
        if informer.state is State.FORBIDDEN:
            raise ClusterError("Trainguard may not watch namespaces", 403)
        record = informer.records.get("", {}).get(query.name)
        if record is None or query.afresh:
            return await informer.reader.get("", query.name)
        if informer.state is not State.CURRENT:
            with suppress(ClusterError):
                return await informer.reader.get("", query.name)
        return record

    def _listing(self, informer: Informer) -> Listing[Any]:
        if informer not in self._listings or self._listings[informer][0] != informer.generation:
            self._listings[informer] = informer.generation, Listing(informer.records.get("", {}))
        return self._listings[informer][1]
