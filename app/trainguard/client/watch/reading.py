"""Listing and getting the objects that rules ask about."""

import asyncio
from collections import defaultdict
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import msgspec

from trainguard.client.api import JSON, Api, ClusterError
from trainguard.client.objects import can_be_a_name
from trainguard.queries.base import Readable
from trainguard.resources.references import NotFound

T = TypeVar("T")
# By namespace, which is empty for cluster-wide objects, and by name.
Records = dict[str, dict[str, Any]]

# Decoding a page keeps reviews waiting, and Nodes are large.
_PAGE_SIZE = 100
_PAGE_SECONDS = 30
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class _ListMetadata(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    next_page: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct, Generic[T]):
    metadata: _ListMetadata
    items: list[T] | None


class _Version(msgspec.Struct):
    version: str


class _Group(msgspec.Struct, rename="camel"):
    preferred_version: _Version


class Reader:
    def __init__(self, api: Api, kind: Readable[Any]) -> None:
        self._api = api
        self.kind = kind
        self._root = "/api/v1"

    def path(self, namespace: str = "") -> str:
        """For a CRD it is known once there has been a list."""
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{self._root}{scope}/{self.kind.plural}"

    async def list(self, namespace: str = "") -> tuple[Records, str]:
        """The records, and the version from which to watch them."""
        found: Records = defaultdict(dict)
        if not can_be_a_name(namespace):
            return {}, ""
        if self.kind.group:
            await self._discover()
        query, page_type = {"fieldSelector": self.kind.field_selector, "limit": str(_PAGE_SIZE)}, _Page[self.kind.view]  # type: ignore[name-defined]
        while True:
            page = await self._read(
                self.path(namespace), page_type, query=query, accept=_ONLY_METADATA if self.kind.only_metadata else JSON
            )
            for item in page.items or ():
                found[item.metadata.namespace][item.metadata.name] = item.record()
            if not page.metadata.next_page:
                return dict(found), page.metadata.resource_version
            query["continue"] = page.metadata.next_page

    async def get(self, namespace: str, name: str) -> object:
        if not (name and can_be_a_name(name) and can_be_a_name(namespace)):
            return NotFound()
        try:
            return (await self._read(f"{self.path(namespace)}/{quote(name, safe='')}", self.kind.view)).record()
        except ClusterError as error:
            if error.is_not_found:
                return NotFound()
            raise

    async def _discover(self) -> None:
        group = self.kind.group
        try:
            self._root = f"/apis/{group}/{(await self._read(f'/apis/{group}', _Group)).preferred_version.version}"
        except ClusterError as error:
            raise (ClusterError(f"the cluster does not serve {group}", 404) if error.status == 404 else error) from None

    async def _read(self, path: str, view: type[T], **options: Any) -> T:
        response = await self._api.send("GET", path, asyncio.get_running_loop().time() + _PAGE_SECONDS, **options)
        try:
            return msgspec.json.decode(response.checked().body, type=view)
        except msgspec.DecodeError:
            raise ClusterError(f"the API server's {self.kind.plural} could not be read") from None
