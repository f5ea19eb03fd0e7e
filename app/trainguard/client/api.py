"""The one client of the API server, for the webhook and the commands.

It uses aiohttp directly. `kubernetes.aio` wraps the same, but takes three times the CPU to import and for each call,
cannot impersonate, retries only reads, and takes proxies from the environment by other rules than kubectl's.
"""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

import aiohttp
import msgspec
from yarl import URL

from trainguard import __version__
from trainguard.client import credentials
from trainguard.client.credentials import Credentials, CredentialsError, SignIn
from trainguard.kube.pods import Raw
from trainguard.queries.base import Readable
from trainguard.resources.kinds import Kind
from trainguard.text import masked, printable, shorten, whole_number

T = TypeVar("T")
K = TypeVar("K", bound=Kind)

JSON = "application/json"
ONLY_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
TOO_SLOW = "the API server did not answer in time"
# For each pool.
MAX_CONNECTIONS = 32
# Decoding a page keeps reviews waiting, and Nodes are large.
PAGE_SIZE = 100
_LIST_OF_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_TIMEOUT_SECONDS = 30
# As in kubectl.
_MAX_RETRIES = 10
_CREDENTIALS_SECONDS = 10
# Below the 90 s after which the API server closes an idle connection.
_KEEP_ALIVE_SECONDS = 60
# How long after its time is up a watch may still be open.
_WATCH_PATIENCE_SECONDS = 5.0
_MAX_NAME_LENGTH = 253
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class ClusterError(Exception):
    """`status` is the HTTP status, if there was an answer. `is_not_found` only if the API server itself said so."""

    def __init__(self, summary: str, status: int | None = None, is_not_found: bool = False, detail: str = "") -> None:
        super().__init__(f"{summary} {detail}".rstrip())
        # Without the API server's own words, which may quote what was sent.
        self.summary = summary
        self.status = status
        self.is_not_found = is_not_found


class _ListMetadata(msgspec.Struct, rename="camel", frozen=True):
    resource_version: str = ""
    token: str = msgspec.field(default="", name="continue")


class Status(msgspec.Struct):
    kind: str = ""
    code: int = 0
    reason: str = ""
    message: str = ""
    details: dict[str, Any] | None = None
    metadata: _ListMetadata = _ListMetadata()


class _List(msgspec.Struct, Generic[T]):
    metadata: _ListMetadata
    items: list[T] | None


class Page(NamedTuple, Generic[T]):
    items: list[T]
    resource_version: str


class Event(msgspec.Struct):
    """Of a watch."""

    type: str
    object: msgspec.Raw


class _Resource(msgspec.Struct):
    name: str


class _Discovery(msgspec.Struct):
    resources: list[_Resource] | None = None


class Response(NamedTuple):
    status: int
    # Names are matched in any case.
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return self.status < 300

    @property
    def warnings(self) -> list[str]:
        """The texts of the Warning headers, which the API server writes as `299 - "text"`."""
        values = [value for name, value in self.headers.items() if name.lower() == "warning"]
        return [re.sub(r"\\(.)", r"\1", text) for value in values for text in _WARNING.findall(value)]

    def refusal(self) -> Status | None:
        """None if the body is no Status, as when a proxy answered."""
        try:
            status = msgspec.json.decode(self.body, type=Status)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return None
        return status if status.kind == "Status" else None

    def error(self) -> ClusterError:
        status = self.refusal() or Status()
        is_not_found = self.status == 404 and status.reason == "NotFound"
        detail = printable(shorten(masked(status.message), 300))
        return ClusterError(f"the API server answered {self.status}", self.status, is_not_found, detail)

    def checked(self) -> "Response":
        if not self.ok:
            raise self.error()
        return self

    def json(self) -> Any:
        return decode(self.body, object)


class Client:
    """It belongs to the event loop in which it is first used. Close it there, as `async with` does."""

    def __init__(self, identity: Credentials) -> None:
        self.namespace = identity.namespace
        self._credentials = identity
        self._sessions: dict[str, aiohttp.ClientSession] = {}
        self._renewal: asyncio.Task[None] | None = None
        self._renewed = time.monotonic()

    @classmethod
    def from_kubeconfig(cls, path: Path | None, context: str | None = None) -> "Client":
        """With no path, the kubeconfig that kubectl would use."""
        with _as_cluster_error():
            return cls(credentials.from_kubeconfig(path, context))

    @classmethod
    def in_cluster(cls) -> "Client":
        with _as_cluster_error():
            return cls(credentials.in_cluster())

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    async def send(
        self,
        method: str,
        path: str,
        deadline: float | None = None,
        *,
        query: Mapping[str, object] | None = None,
        body: object = None,
        content_type: str = JSON,
        accept: str = JSON,
        pool: str = "reads",
    ) -> Response:
        """Any answer, a refusal too. Raises ClusterError if none has come whole by `deadline`, on the loop's clock.

        `path` is already escaped. `body` is sent as JSON, unless it is bytes. Each `pool` has its own connections.
        """
        loop, headers = asyncio.get_running_loop(), [("Accept", accept), ("Content-Type", content_type)]
        deadline = deadline or loop.time() + _TIMEOUT_SECONDS
        data = body if isinstance(body, bytes | None) else msgspec.json.encode(body)
        with _as_cluster_error():
            async with asyncio.timeout_at(deadline):
                for retries_left in range(_MAX_RETRIES, -1, -1):
                    stream = await self._open(pool, method, path, query, headers, data)
                    response = Response(stream.status, stream.headers, await stream.read())
                    wait = _retry_after(response)
                    if wait is None or not retries_left or loop.time() + wait >= deadline:
                        break
                    await asyncio.sleep(wait)
        return response

    async def get(self, path: str, deadline: float | None = None, **options: Any) -> Response:
        """Raises ClusterError on a refusal too. The options are those of `send`."""
        return (await self.send("GET", path, deadline, **options)).checked()

    async def served(self, kinds: Sequence[K]) -> list[K]:
        """Those that the cluster has, each in the first of its versions in which it has that very resource.

        Discovery tells a missing CRD from a forbidden one, which a list does not.
        """
        plurals: dict[str, set[str]] = {}
        found = []
        for kind in kinds:
            older = kind.older_versions if isinstance(kind, Readable) else ()
            for form in (kind, *(replace(kind, version=version) for version in older)):
                if form.group and form.api_version not in plurals:
                    plurals[form.api_version] = await self._plurals(form.api_version)
                if not form.group or form.plural in plurals[form.api_version]:
                    found.append(form)
                    break
        return found

    async def _plurals(self, api_version: str) -> set[str]:
        response = await self.send("GET", f"/apis/{api_version}")
        if response.status == 404:
            return set()
        return {resource.name for resource in decode(response.checked().body, _Discovery).resources or ()}

    async def watch(self, kind: Kind, resource_version: str, seconds: int) -> AsyncGenerator[Event]:
        """Events in every namespace, bookmarks too, until the API server ends the watch after `seconds`.

        One that it does not end in time raises ClusterError. So does a version that has expired, with status 410.
        """
        query = _selectors(kind) | {"resourceVersion": resource_version, "timeoutSeconds": str(seconds)}
        query |= {"watch": "true", "allowWatchBookmarks": "true"}
        headers = [("Accept", ONLY_METADATA if isinstance(kind, Readable) and kind.only_metadata else JSON)]
        deadline, unread = asyncio.get_running_loop().time() + seconds + _WATCH_PATIENCE_SECONDS, bytearray()
        with _as_cluster_error():
            async with asyncio.timeout_at(deadline):
                stream = await self._open("watches", "GET", path_of(kind), query, headers, None)
            async with stream:
                while True:
                    # Not around a yield, where it would cancel the caller's work.
                    async with asyncio.timeout_at(deadline):
                        if stream.status >= 300:
                            raise Response(stream.status, stream.headers, await stream.read()).error()
                        if not (chunk := await stream.content.readany()):
                            return
                    unread += chunk
                    if b"\n" in chunk:
                        *lines, unread = unread.split(b"\n")
                        for line in filter(None, lines):
                            yield _event(line)

    async def _open(
        self,
        pool: str,
        method: str,
        path: str,
        query: Mapping[str, object] | None,
        headers: Sequence[tuple[str, str]],
        data: bytes | None,
    ) -> aiohttp.ClientResponse:
        identity = self._credentials
        if time.monotonic() - self._renewed >= _CREDENTIALS_SECONDS:
            await self._renew(None)
        if pool not in self._sessions:
            self._sessions[pool] = _new_session()
        request = partial(
            self._sessions[pool].request,
            method,
            URL(f"{identity.server}{path}{'?' + urlencode(query) if query else ''}", encoded=True),
            data=data,
            server_hostname=identity.server_name,
            proxy=identity.proxy,
            allow_redirects=False,
        )
        used = identity.sign_in
        stream = await request(headers=[*used.headers, *headers], ssl=used.tls)
        if stream.status == 401:
            await stream.read()
            await self._renew(used)
            if (renewed := identity.sign_in) != used:
                return await request(headers=[*renewed.headers, *headers], ssl=renewed.tls)
        return stream

    async def _renew(self, refused: SignIn | None) -> None:
        """One renewal serves all who wait for it, and outlasts their deadlines, lest a plugin run twice at once."""

        async def renew(was_refused: bool) -> None:
            try:
                await asyncio.to_thread(self._credentials.renew, was_refused)
                self._renewed = time.monotonic()
            finally:
                self._renewal = None

        if self._renewal is None and refused in (None, self._credentials.sign_in):
            self._renewal = asyncio.create_task(renew(refused is not None))
        if self._renewal:
            await asyncio.shield(self._renewal)

    # Last, since it hides the built-in from the annotations below it.
    async def list(
        self,
        kind: Kind,
        namespace: str,
        view: type[T],
        *,
        label_selector: str = "",
        field_selector: str = "",
        page_size: int = PAGE_SIZE,
    ) -> AsyncGenerator[Page[T]]:
        """An empty `namespace` is every one. `view` is a struct, or `dict[str, Any]`. Raises ClusterError."""
        if not can_be_a_name(namespace):
            return
        query = _selectors(kind, label_selector, field_selector) | {"limit": str(page_size)}
        accept = _LIST_OF_METADATA if isinstance(kind, Readable) and kind.only_metadata else JSON
        while True:
            response = await self.send("GET", path_of(kind, namespace), query=query, accept=accept)
            # A token expires after about five minutes. The refusal has one that goes on from the same object.
            token = (response.refusal() or Status()).metadata.token if response.status == 410 else ""
            if token in ("", query.get("continue")):
                page = decode(response.checked().body, _List[view])  # type: ignore[valid-type]
                yield Page(page.items or [], page.metadata.resource_version)
                if not (token := page.metadata.token):
                    return
            query["continue"] = token


def path_of(kind: Kind, namespace: str = "", name: str = "") -> str:
    """Of a collection, or of one object in it. Ask `can_be_a_name` about users' text first."""
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and kind.namespaced else ""
    collection = f"/{'apis' if kind.group else 'api'}/{kind.api_version}{scope}/{kind.plural}"
    return f"{collection}/{quote(name, safe='')}" if name else collection


def can_be_a_name(text: str) -> bool:
    """If not, no object has it, and it must not become part of a path."""
    return text not in (".", "..") and len(text) <= _MAX_NAME_LENGTH and not {*"/%"} & {*text}


def decode(source: bytes | bytearray | msgspec.Raw, view: type[T]) -> T:
    try:
        return msgspec.json.decode(source, type=view)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise ClusterError("the API server's answer could not be read") from None


def _selectors(kind: Kind, labels: str = "", fields: str = "") -> dict[str, str]:
    fields = ",".join(filter(None, (kind.field_selector if isinstance(kind, Readable) else "", fields)))
    return {key: value for key, value in (("labelSelector", labels), ("fieldSelector", fields)) if value}


def _event(line: bytearray) -> Event:
    event = decode(line, Event)
    if event.type == "ERROR":
        status = decode(event.object, Status)
        raise ClusterError(printable(f"the API server ended the watch: {shorten(status.message, 300)}"), status.code)
    return event


def _new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=MAX_CONNECTIONS, keepalive_timeout=_KEEP_ALIVE_SECONDS),
        timeout=aiohttp.ClientTimeout(),
        headers={"User-Agent": f"trainguard/{__version__}"},
        cookie_jar=aiohttp.DummyCookieJar(),
        # Each warning is a header.
        max_headers=4096,
        max_field_size=65536,
    )


def _retry_after(response: Response) -> int | None:
    is_busy = response.status == 429 or response.status >= 500
    return whole_number(response.headers.get("Retry-After", "")) if is_busy else None


@contextmanager
def _as_cluster_error() -> Iterator[None]:
    try:
        yield
    except CredentialsError as error:
        raise ClusterError(str(error)) from None
    except TimeoutError:
        raise ClusterError(TOO_SLOW) from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise ClusterError(f"the API server could not be reached ({type(error).__name__})") from None


def mapping(value: object) -> Raw:
    """In an answer, null or a wrong type counts as unset."""
    return value if isinstance(value, dict) else {}


def entries(value: object) -> list[Raw]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []
