"""A command's way to the cluster, with the user's own rights."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

import click

from trainguard.client.answering import Answerer
from trainguard.client.api import Api
from trainguard.client.objects import Objects
from trainguard.client.rehearsal.sources import command_source
from trainguard.client.watch.on_demand import DirectReader
from trainguard.queries.base import Get, Query, Readable
from trainguard.queries.kinds import CLAIMS, CONFIG_MAPS, LOCAL_QUEUES, NAMESPACES, SECRETS, Namespace
from trainguard.text import printable

_TIMEOUT_SECONDS = 60
_COMPANIONS: dict[str, Readable[Any]] = {kind.name: kind for kind in (CLAIMS, LOCAL_QUEUES, CONFIG_MAPS, SECRETS)}
# These become a Secret of their own name.
_COMPANIONS |= dict.fromkeys(("SealedSecret", "ExternalSecret"), SECRETS)


class ClusterAccess:
    def __init__(self, api: Api, rehearse: bool) -> None:
        self.api = api
        self.objects = Objects(api)
        self._answerer = Answerer(DirectReader(api).read, command_source(api) if rehearse else None, self._note_failure)
        self._runner = asyncio.Runner()
        click.get_current_context().call_on_close(self._close)
        # By source, the first reason why it could not be used.
        self._failures: dict[str, str] = {}
        self._expected: set[Query[Any]] = set()

    def expect(self, kind: str, namespace: str, name: str) -> None:
        """An object that will be applied with the jobs, so the cluster need not have it yet."""
        if readable := _COMPANIONS.get(kind):
            self._expected.add(Get(readable, namespace, name))

    def ask(self, queries: Sequence[Query[Any]]) -> dict[Query[Any], object]:
        queries = [query for query in queries if query not in self._expected]
        deadline = self._runner.get_loop().time() + _TIMEOUT_SECONDS
        return self._runner.run(self._answerer.answer(queries, deadline))

    def labels_of(self, namespace: str) -> Mapping[str, str] | None:
        found = next(iter(self.ask([Get(NAMESPACES, "", namespace)]).values()), None)
        return found.labels if isinstance(found, Namespace) else None

    def _note_failure(self, query: Query[Any], reason: str) -> None:
        self._failures.setdefault(query.source, reason)

    def _close(self) -> None:
        self._runner.close()
        for source, reason in self._failures.items():
            click.echo(printable(f"note: {source} could not be used, so some rules were silent: {reason}"), err=True)
