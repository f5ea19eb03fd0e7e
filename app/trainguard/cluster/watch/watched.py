"""The server's answers, from watches. One that is not current answers nothing, and costs no request."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from trainguard.cluster.answering import Sources
from trainguard.cluster.api import Api, ClusterError
from trainguard.cluster.watch.informer import Informer, State
from trainguard.cluster.watch.reading import CLAIMS, NAMESPACES, NODES, QUEUES, QUOTAS
from trainguard.resources.cluster.lookups import ClaimLookup, Lookup, Missing, Namespace, NamespaceLookup, QueueLookup
from trainguard.resources.cluster.nodes import Fleet, Nodes
from trainguard.resources.cluster.quotas import Quota, Quotas
from trainguard.resources.questions import NamespaceLabels


class Watched:
    def __init__(self, api: Api) -> None:
        self._informers = {c.plural: Informer(api, c) for c in (NAMESPACES, NODES, QUOTAS, CLAIMS, QUEUES)}
        self._fleet, self._fleet_generation = Fleet(()), 0

    def start(self) -> Sources:
        for informer in self._informers.values():
            informer.start()
        return {
            NamespaceLabels: self._labels,
            NamespaceLookup: self._look_up,
            ClaimLookup: self._look_up,
            QueueLookup: self._look_up,
            Nodes: self._nodes,
            Quotas: self._quotas,
        }

    async def _look_up(self, question: Lookup[Any], _: float) -> object:
        informer = self._informers[question.source]
        if informer.state is not State.CURRENT:
            return None
        siblings = informer.records.get(question.namespace, {})
        if (record := siblings.get(question.name)) is None:
            # It may have been made a moment ago.
            record = await informer.reader.get(question.namespace, question.name)
        return Missing.among(siblings) if isinstance(record, Missing) and question.namespace else record

    async def _labels(self, question: NamespaceLabels, _: float) -> Mapping[str, str] | None:
        """A policy depends on these, so they are sought even while the watch is broken."""
        informer = self._informers[question.source]
        if informer.state is State.FORBIDDEN:
            raise ClusterError("Trainguard may not watch namespaces", 403)
        record = informer.records.get("", {}).get(question.name)
        if record is None:
            record = await informer.reader.get("", question.name)
        elif informer.state is not State.CURRENT:
            with suppress(ClusterError):
                record = await informer.reader.get("", question.name)
        return record.labels if isinstance(record, Namespace) else None

    async def _nodes(self, question: Nodes, _: float) -> Fleet | None:
        informer = self._informers[question.source]
        if informer.state is not State.CURRENT:
            return None
        if self._fleet_generation != informer.generation:
            self._fleet_generation = informer.generation
            self._fleet = Fleet(list(informer.records.get("", {}).values()))
        return self._fleet

    async def _quotas(self, question: Quotas, _: float) -> Sequence[Quota] | None:
        informer = self._informers[question.source]
        if informer.state is not State.CURRENT:
            return None
        records = (await informer.reader.list(question.namespace))[0] if question.afresh else informer.records
        return list(records.get(question.namespace, {}).values())
