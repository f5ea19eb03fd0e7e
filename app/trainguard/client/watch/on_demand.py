"""A command's answers. Each collection is read when a rule first needs it, and only once, even if that fails."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from trainguard.client.api import Api
from trainguard.client.objects import Objects
from trainguard.client.watch.reading import Reader
from trainguard.queries.base import Get, List, Listing, Readable
from trainguard.queries.kinds import NAMESPACES
from trainguard.resources.references import NotFound, Reference

T = TypeVar("T")


class DirectReader:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._reads: dict[object, asyncio.Task[Any]] = {}

    async def read(self, query: Get[Any] | List[Any], deadline: float) -> object:
        kind, namespace = query.kind, query.namespace
        if not isinstance(kind, Readable):
            assert isinstance(query, Get)
            return await self._once(
                query, lambda: Objects(self._api).fetch_soon(Reference(kind, namespace, query.name), deadline)
            )
        reader = Reader(self._api, kind)
        if isinstance(query, Get) and kind is NAMESPACES:
            # Most users may get their own Namespace, and few may list them.
            return await self._once((kind, query.name), lambda: reader.get("", query.name))

        async def listed() -> Listing[Any]:
            return Listing((await reader.list(namespace))[0].get(namespace, {}))

        siblings = await self._once((kind, namespace), listed)
        if isinstance(query, List):
            return siblings
        return siblings[query.name] if query.name in siblings else NotFound.among(siblings)

    async def _once(self, key: object, read: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._reads:
            self._reads[key] = asyncio.create_task(read())
        # One object's deadline must not end the read for the next.
        result: T = await asyncio.shield(self._reads[key])
        return result
