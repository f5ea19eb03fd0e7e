"""Finding the answers to the engine's queries, within one review's time and memory."""

import asyncio
from collections.abc import Callable, Sequence
from functools import lru_cache
from time import monotonic
from typing import Any
from urllib.parse import parse_qs

from trainguard.client.answering import Answerer
from trainguard.client.api import Api
from trainguard.client.objects import FORBIDDEN, Objects
from trainguard.client.rehearsal.sources import server_source
from trainguard.client.shared_reads import SharedReads
from trainguard.client.watch.watched import CachedReader
from trainguard.kube.views import count_values
from trainguard.logs import log
from trainguard.queries.base import Answers, Get, List, Query, Readable
from trainguard.queries.kinds import READABLE
from trainguard.resources.references import Reference, Unread
from trainguard.text import whole_number
from trainguard.webhook import metrics
from trainguard.webhook.budget import Budget

_MAX_WAIT_SECONDS = 2.0
_QUIET_SECONDS = 60
# What a decoded review holds at most, for each byte and each value of its body.
_BYTES_PER_BYTE, _BYTES_PER_VALUE = 4, 250
# Small reviews have a budget of their own, so that they never stand in line behind large ones.
_SMALL_REVIEW_BYTES = 2**20
_BUDGET_BYTES = 64 * 2**20


class ClusterSources:
    def __init__(self, api: Api, namespace: str, is_rehearsal_wanted: Callable[[], bool]) -> None:
        self._reads = SharedReads(Objects(api).fetch_soon, _MAX_WAIT_SECONDS)
        self._cache = CachedReader(api)
        self._dry_run = server_source(api, namespace, is_rehearsal_wanted)
        for source in ("rehearsal", *(kind.plural for kind in READABLE if kind.is_watched)):
            metrics.errors(source)
        self._small_reviews, self._large_reviews = Budget(_BUDGET_BYTES), Budget(_BUDGET_BYTES)
        self._quiet_until: dict[str, float] = {}

    def deadline(self, query: bytes) -> float:
        """For all the queries of a review that has just arrived."""
        return asyncio.get_running_loop().time() + _wait_seconds(query)

    async def make_room(self, body: bytes) -> None:
        """A review stays decoded while it waits for answers. Those ahead of it in line have earlier deadlines."""
        size = len(body) * _BYTES_PER_BYTE + count_values(body) * _BYTES_PER_VALUE
        await (self._small_reviews if size <= _SMALL_REVIEW_BYTES else self._large_reviews).take(size)

    async def answer(self, queries: Sequence[Query[Any]], deadline: float, uid: str) -> Answers:
        answerer = Answerer(self._read, self._dry_run, lambda *_: None, explain=lambda error: error.summary)
        answers = await answerer.answer(queries, deadline)
        for query, answer in answers.items():
            if isinstance(answer, Unread):
                is_reference = isinstance(query, Get) and query.source == "read"
                self._report(query, answer.reason, uid=uid, **({"kind": query.kind.name} if is_reference else {}))  # type: ignore[attr-defined]
        return answers

    async def _read(self, query: Get[Any] | List[Any], _: float) -> object:
        if isinstance(query, Get) and not isinstance(query.kind, Readable):
            return await self._reads.read(Reference(query.kind, query.namespace, query.name))
        return await self._cache.read(query)

    def _report(self, query: Query[Any], reason: str, **fields: str) -> None:
        """Each failure is counted. A source that every review asks, or that is forbidden, is logged once a minute."""
        metrics.errors(query.source).inc()
        if query.source != "read" or reason == FORBIDDEN.reason:
            if monotonic() < self._quiet_until.get(query.source, 0):
                return
            self._quiet_until[query.source] = monotonic() + _QUIET_SECONDS
        log("error", f"{query.source}-failed", **fields, error=reason)


@lru_cache(16)
def _wait_seconds(query: bytes) -> float:
    """The API server says how long it waits, rounded up to a second. Leave it time to get the answer."""
    allowed = whole_number(parse_qs(query.decode("latin-1")).get("timeout", [""])[0].removesuffix("s"))
    return min(allowed * 0.4, _MAX_WAIT_SECONDS) if allowed and allowed > 0 else _MAX_WAIT_SECONDS
