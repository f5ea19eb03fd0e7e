"""A command's way to the cluster, with the user's own rights."""

import asyncio
from collections.abc import Sequence
from functools import cache
from typing import Any

import click

from trainguard.cluster.answering import Answerer
from trainguard.cluster.api import Api
from trainguard.cluster.objects import Objects
from trainguard.cluster.rehearsal import sources as rehearsal
from trainguard.cluster.watch import sources as watch
from trainguard.resources.cluster.lookups import ClaimLookup, ConfigMapLookup, Lookup, QueueLookup, SecretLookup
from trainguard.resources.questions import Question
from trainguard.text import printable

_TIMEOUT_SECONDS = 60
_LOOKUPS: dict[str, type[Lookup[Any]]] = {
    "PersistentVolumeClaim": ClaimLookup,
    "LocalQueue": QueueLookup,
    "ConfigMap": ConfigMapLookup,
    # The last two become a Secret of their own name.
    **dict.fromkeys(("Secret", "SealedSecret", "ExternalSecret"), SecretLookup),
}


class ClusterAccess:
    def __init__(self, api: Api, rehearse: bool) -> None:
        self.api = api
        self.objects = Objects(api)
        self.fetch = cache(self.objects.fetch)
        sources = {**watch.command_sources(api), **(rehearsal.command_sources(api) if rehearse else {})}
        self._answerer = Answerer(sources, self._note_failure)
        self._runner = asyncio.Runner()
        click.get_current_context().call_on_close(self._close)
        # By source, the first reason why it could not be used.
        self._failures: dict[str, str] = {}
        self._expected: set[Question[Any]] = set()

    def expect(self, kind: str, namespace: str, name: str) -> None:
        """An object that will be applied with the jobs, so the cluster need not have it yet."""
        if lookup := _LOOKUPS.get(kind):
            self._expected.add(lookup(namespace, name))

    def ask(self, questions: Sequence[Question[Any]]) -> dict[Question[Any], object]:
        questions = [question for question in questions if question not in self._expected]
        deadline = self._runner.get_loop().time() + _TIMEOUT_SECONDS
        return self._runner.run(self._answerer.answer(questions, deadline))

    def _note_failure(self, question: Question[Any], reason: str) -> None:
        self._failures.setdefault(question.source, reason)

    def _close(self) -> None:
        self._runner.close()
        for source, reason in self._failures.items():
            click.echo(printable(f"note: {source} could not be used, so some rules were silent: {reason}"), err=True)
