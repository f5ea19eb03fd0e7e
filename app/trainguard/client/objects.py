"""Reading training objects."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from trainguard.client.api import Api, ClusterError
from trainguard.resources.kinds import KINDS, Kind
from trainguard.resources.references import NotFound, Reference, Unread

FORBIDDEN = Unread("the API server answered 403")
_COMMAND_TIMEOUT = 30.0
_MAX_NAME_LENGTH = 253


class Page(NamedTuple):
    items: list[dict[str, Any]]
    remaining: int


class Objects:
    def __init__(self, api: Api) -> None:
        self._api = api

    async def fetch_soon(self, reference: Reference, deadline: float) -> bytes | NotFound | Unread:
        if not (path := object_path(reference, self._api.namespace)):
            return NotFound()
        try:
            return (await self._api.send("GET", path, deadline)).checked().body
        except ClusterError as error:
            return _unfetched(error)

    def served_kinds(self) -> list[Kind]:
        """Discovery tells a missing CRD from a forbidden one, which a list request does not."""
        served = set()
        for api_version in dict.fromkeys(kind.api_version for kind in KINDS):
            try:
                resources = self._api.json("GET", f"/apis/{api_version}", _COMMAND_TIMEOUT)["resources"]
            except ClusterError as error:
                if error.status != 404:
                    raise
            else:
                served |= {(api_version, resource["kind"]) for resource in resources}
        return [kind for kind in KINDS if (kind.api_version, kind.name) in served]

    def pages(self, kind: Kind, namespace: str | None, size: int) -> Iterator[Page]:
        query: dict[str, Any] = {"limit": size}
        while True:
            page = self._api.json("GET", _collection(kind, namespace), _COMMAND_TIMEOUT, query=query)
            yield Page(page["items"], page["metadata"].get("remainingItemCount", 0))
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token


def object_path(reference: Reference, default_namespace: str = "default") -> str | None:
    """None if there can be no such object."""
    kind, namespace, name = reference.kind, reference.namespace, reference.name
    if not (can_be_a_name(namespace) and can_be_a_name(name)):
        return None
    return f"{_collection(kind, namespace or default_namespace)}/{quote(name, safe='')}"


def can_be_a_name(text: str) -> bool:
    """If not, no object has it, and it must not become part of a path."""
    return text not in (".", "..") and len(text) <= _MAX_NAME_LENGTH and not {*"/%"} & {*text}


def _collection(kind: Kind, namespace: str | None) -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and kind.namespaced else ""
    return f"/apis/{kind.api_version}{scope}/{kind.plural}"


def _unfetched(error: ClusterError) -> NotFound | Unread:
    return NotFound() if error.is_not_found else Unread(error.summary)
