"""A command's way to the cluster, with the user's own rights."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import click

from trainguard.client.api import Client
from trainguard.client.dry_run import Rehearser
from trainguard.client.readers import DirectReader, answer
from trainguard.queries.base import Get, List, Query, Readable
from trainguard.queries.dry_run import DryRun
from trainguard.queries.kinds import CLAIMS, CONFIG_MAPS, LOCAL_QUEUES, NAMESPACES, SECRETS, Namespace
from trainguard.resources.references import Unread
from trainguard.text import printable

T = TypeVar("T")

_TIMEOUT_SECONDS = 60
_COMPANIONS: dict[str, Readable[Any]] = {kind.name: kind for kind in (CLAIMS, LOCAL_QUEUES, CONFIG_MAPS, SECRETS)}
# These become a Secret of their own name.
_COMPANIONS |= dict.fromkeys(("SealedSecret", "ExternalSecret"), SECRETS)


class ClusterAccess:
    """It is closed with the command."""

    def __init__(self, api: Client, rehearse: bool) -> None:
        self.api = api
        # The context's.
        self.namespace = api.namespace
        self._reader = DirectReader(api)
        # A command names a file's unknown fields itself.
        self._rehearser = Rehearser(api, field_validation="Ignore") if rehearse else None
        self._runner = asyncio.Runner()
        click.get_current_context().call_on_close(self._close)
        # By source, the first reason why it could not be used.
        self._failures: dict[str, str] = {}
        self._expected: set[Query[Any]] = set()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Such as `cluster.run(cluster.api.get(path))`."""
        return self._runner.run(coroutine)

    def iterate(self, pages: AsyncIterator[T]) -> Iterator[T]:
        """Such as those of `cluster.api.list(...)`. The caller may `ask` and `run` between two of them."""

        async def next_page() -> T | None:
            return await anext(pages, None)

        while (page := self.run(next_page())) is not None:
            yield page

    def expect(self, kind: str, namespace: str, name: str) -> None:
        """An object that will be applied with the jobs, so the cluster need not have it yet."""
        if readable := _COMPANIONS.get(kind):
            self._expected.add(Get(readable, namespace, name))

    def ask(self, queries: Sequence[Query[Any]]) -> dict[Query[Any], object]:
        queries = [query for query in queries if query not in self._expected]
        deadline = self._runner.get_loop().time() + _TIMEOUT_SECONDS
        answers = self.run(answer(queries, self._ask, deadline))
        for query, found in answers.items():
            # A runtime that cannot be read is told on its job.
            if isinstance(found, Unread) and query.source != "read":
                self._failures.setdefault(query.source, found.reason)
        return answers

    def labels_of(self, namespace: str) -> Mapping[str, str] | None:
        found = next(iter(self.ask([Get(NAMESPACES, "", namespace)]).values()), None)
        return found.labels if isinstance(found, Namespace) else None

    def _ask(self, query: Get[Any] | List[Any] | DryRun, deadline: float) -> object:
        if isinstance(query, DryRun):
            return self._rehearser.rehearse(query, deadline) if self._rehearser else None
        return self._reader.read(query, deadline)

    def _close(self) -> None:
        self.run(self.api.close())
        self._runner.close()
        for source, reason in self._failures.items():
            click.echo(printable(f"note: {source} could not be used, so some rules were silent: {reason}"), err=True)
