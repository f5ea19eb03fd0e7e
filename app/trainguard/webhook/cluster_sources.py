"""The server's sources of answers."""

from typing import Any

from trainguard.cluster.answering import Answerer
from trainguard.cluster.api import Api
from trainguard.cluster.objects import Objects
from trainguard.cluster.rehearsal import sources as rehearsal
from trainguard.cluster.watch import sources as watch
from trainguard.resources.questions import Question
from trainguard.resources.references import Fetched, Reference, Unread
from trainguard.webhook.handlers import Webhook
from trainguard.webhook.reporting import report_error


def start_sources(api: Api, namespace: str, webhook: Webhook) -> Answerer:
    objects = Objects(api)

    async def read(reference: Reference, deadline: float) -> Fetched:
        fetched = await objects.fetch_soon(reference, deadline)
        if isinstance(fetched, Unread):
            _report(reference, fetched.reason)
        return fetched

    rehearsals = rehearsal.server_sources(api, namespace, lambda: webhook.policy.rehearse)
    return Answerer({Reference: read, **watch.server_sources(api), **rehearsals}, _report)


def _report(question: Question[Any], reason: str) -> None:
    report_error(question.source, error=reason)
