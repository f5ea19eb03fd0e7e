"""A command's answers. Each collection is read when a rule first needs it, and only once, even if that fails."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

from trainguard.cluster.answering import Sources
from trainguard.cluster.api import Api
from trainguard.cluster.watch import reading
from trainguard.resources.cluster import lookups
from trainguard.resources.cluster.lookups import Lookup, Missing, Namespace, NamespaceLookup
from trainguard.resources.cluster.needs import Pod
from trainguard.resources.cluster.nodes import Fleet, Nodes
from trainguard.resources.cluster.quotas import JOB_LABELS, Quota, Quotas, RunningPods
from trainguard.resources.questions import NamespaceLabels

T = TypeVar("T")

_LOOKUPS: dict[type[Lookup[Any]], reading.Collection] = {
    lookups.ClaimLookup: reading.CLAIMS,
    lookups.QueueLookup: reading.QUEUES,
    lookups.SecretLookup: reading.SECRETS,
    lookups.ConfigMapLookup: reading.CONFIG_MAPS,
}


class OnDemand:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._reads: dict[tuple[str, str], asyncio.Task[Any]] = {}

    def sources(self) -> Sources:
        return {
            NamespaceLabels: self._labels,
            NamespaceLookup: self._namespace,
            Nodes: self._nodes,
            Quotas: self._quotas,
            RunningPods: self._pods,
            **dict.fromkeys(_LOOKUPS, self._look_up),
        }

    async def _once(self, source: str, scope: str, read: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if (source, scope) not in self._reads:
            self._reads[source, scope] = asyncio.create_task(read())
        # One object's deadline must not end the read for the next.
        result: T = await asyncio.shield(self._reads[source, scope])
        return result

    async def _list(self, collection: reading.Collection, namespace: str) -> dict[str, Any]:
        records, _ = await reading.Reader(self._api, collection).list(namespace)
        return records.get(namespace, {})

    async def _listed(self, collection: reading.Collection, namespace: str) -> dict[str, Any]:
        return await self._once(collection.plural, namespace, lambda: self._list(collection, namespace))

    async def _look_up(self, question: Lookup[Any], _: float) -> object:
        siblings = await self._listed(_LOOKUPS[type(question)], question.namespace)
        return siblings[question.name] if question.name in siblings else Missing.among(siblings)

    async def _namespace(self, question: NamespaceLookup | NamespaceLabels, _: float) -> object:
        """Most users may get their own Namespace, and few may list them."""
        reader = reading.Reader(self._api, reading.NAMESPACES)
        return await self._once(question.source, question.name, lambda: reader.get("", question.name))

    async def _labels(self, question: NamespaceLabels, deadline: float) -> Mapping[str, str] | None:
        record = await self._namespace(question, deadline)
        return record.labels if isinstance(record, Namespace) else None

    async def _nodes(self, question: Nodes, _: float) -> Fleet:
        async def read() -> Fleet:
            return Fleet(list((await self._list(reading.NODES, "")).values()))

        return await self._once(question.source, "", read)

    async def _quotas(self, question: Quotas, _: float) -> Sequence[Quota]:
        return list((await self._listed(reading.QUOTAS, question.namespace)).values())

    async def _pods(self, question: RunningPods, _: float) -> Mapping[str, Sequence[Pod]]:
        async def read() -> Mapping[str, Sequence[Pod]]:
            by_job = defaultdict(list)
            for pod in (await self._list(reading.PODS, question.namespace)).values():
                for job in {pod.metadata.labels[label] for label in JOB_LABELS if label in pod.metadata.labels}:
                    by_job[job].append(pod)
            return dict(by_job)

        return await self._once(question.source, question.namespace, read)
