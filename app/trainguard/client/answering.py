"""Taking the engine's queries to the source that can answer them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from trainguard.client.api import TOO_SLOW, ClusterError
from trainguard.logs import describe
from trainguard.queries.base import Query
from trainguard.queries.dry_run import DryRun
from trainguard.resources.references import Unread

# From a query and a deadline on the event loop's clock to the answer, or to None if there is nothing to say.
# It raises ClusterError if it cannot be used, and is cancelled at the deadline.
Source = Callable[[Any, float], Awaitable[object]]


class Answerer:
    def __init__(
        self,
        read: Source,
        dry_run: Source | None,
        on_failure: Callable[[Query[Any], str], None],
        explain: Callable[[ClusterError], str] = str,
    ) -> None:
        self._read = read
        self._dry_run = dry_run
        self._on_failure = on_failure
        self._explain = explain

    async def answer(self, queries: Sequence[Query[Any]], deadline: float) -> dict[Query[Any], object]:
        """All are asked side by side."""
        answers = await asyncio.gather(*(self._answer(query, deadline) for query in queries))
        return {query: answer for query, answer in zip(queries, answers, strict=True) if answer is not None}

    async def _answer(self, query: Query[Any], deadline: float) -> object:
        source = self._dry_run if isinstance(query, DryRun) else self._read
        try:
            async with asyncio.timeout_at(deadline):
                return await source(query, deadline) if source else None
        except TimeoutError:
            reason = TOO_SLOW
        except ClusterError as error:
            reason = self._explain(error)
        except Exception as error:
            reason = f"a bug in Trainguard: {describe(error)}"
        self._on_failure(query, reason)
        return Unread(reason)
