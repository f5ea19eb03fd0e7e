"""Finding the answers to the engine's questions, within one review's time and memory."""

import asyncio
from collections.abc import Callable
from functools import lru_cache
from time import monotonic
from typing import Any
from urllib.parse import parse_qs

from trainguard.cluster.answering import Answerer, Sources
from trainguard.cluster.api import Api
from trainguard.cluster.objects import FORBIDDEN, Objects
from trainguard.cluster.rehearsal import sources as rehearsal
from trainguard.cluster.shared_reads import SharedReads
from trainguard.cluster.watch import sources as watch
from trainguard.logs import log
from trainguard.resources.kube.sizes import count_values
from trainguard.resources.questions import NO_ANSWERS, Answers, NamespaceLabels, Question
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
        reads = SharedReads(Objects(api).fetch_soon, _MAX_WAIT_SECONDS)
        self._sources: Sources = {
            Reference: lambda reference, _: reads.read(reference),
            **watch.server_sources(api),
            **rehearsal.server_sources(api, namespace, is_rehearsal_wanted),
        }
        for question in self._sources:
            metrics.errors(question.source)
        self._small_reviews, self._large_reviews = Budget(_BUDGET_BYTES), Budget(_BUDGET_BYTES)
        self._quiet_until: dict[str, float] = {}

    def deadline(self, query: bytes) -> float:
        """For all the questions of a review that has just arrived."""
        return asyncio.get_running_loop().time() + _wait_seconds(query)

    async def make_room(self, body: bytes) -> None:
        """A review stays decoded while it waits for answers. Those ahead of it in line have earlier deadlines."""
        size = len(body) * _BYTES_PER_BYTE + count_values(body) * _BYTES_PER_VALUE
        await (self._small_reviews if size <= _SMALL_REVIEW_BYTES else self._large_reviews).take(size)

    async def find_out(
        self, questions_after: Callable[[Answers], list[Question[Any]]], deadline: float, uid: str
    ) -> Answers:
        answers = NO_ANSWERS
        while questions := [question for question in questions_after(answers) if question not in answers]:
            failures: dict[Question[Any], str] = {}
            answerer = Answerer(self._sources, failures.__setitem__, explain=lambda error: error.summary)
            found = await answerer.answer(questions, deadline)
            for question in questions:
                if isinstance(question, Reference):
                    # Its rule tells the user the reason.
                    fetched = found.setdefault(question, Unread(failures.get(question, "")))
                    if isinstance(fetched, Unread):
                        self._report(question, fetched.reason, uid=uid, kind=question.kind.name)
                elif question in failures:
                    self._report(question, failures[question], uid=uid)
                elif isinstance(question, NamespaceLabels) and question not in found:
                    self._report(question, "the namespace's labels are not known", uid=uid)
            answers = answers.extended(questions, found)
        return answers

    def _report(self, question: Question[Any], reason: str, **fields: str) -> None:
        """Each failure is counted. A source that every review asks, or that is forbidden, is logged once a minute."""
        metrics.errors(question.source).inc()
        if not isinstance(question, Reference) or reason == FORBIDDEN.reason:
            if monotonic() < self._quiet_until.get(question.source, 0):
                return
            self._quiet_until[question.source] = monotonic() + _QUIET_SECONDS
        log("error", f"{question.source}-failed", **fields, error=reason)


@lru_cache(16)
def _wait_seconds(query: bytes) -> float:
    """The API server says how long it waits, rounded up to a second. Leave it time to get the answer."""
    allowed = whole_number(parse_qs(query.decode("latin-1")).get("timeout", [""])[0].removesuffix("s"))
    return min(allowed * 0.4, _MAX_WAIT_SECONDS) if allowed and allowed > 0 else _MAX_WAIT_SECONDS
