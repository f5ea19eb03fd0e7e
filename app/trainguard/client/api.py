"""Plain JSON requests to an API server. The client's model classes are never loaded, which saves 20 MiB and a second.

The `kubernetes` package supplies the credentials and the watch. Other requests go through aiohttp, on which its own
asyncio client is built, because only a call that can be cancelled can have a deadline for the whole of it.
"""

import asyncio
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import aiohttp
import msgspec
import urllib3
from kubernetes import client, watch
from yarl import URL

from trainguard import __version__
from trainguard.client import credentials
from trainguard.client.credentials import Credentials, CredentialsError
from trainguard.client.sessions import background_loop, open_session
from trainguard.kube.pods import Raw
from trainguard.text import printable, shorten, whole_number

JSON = "application/json"
TOO_SLOW = "the API server did not answer in time"
# As in kubectl.
_MAX_RETRIES = 10
_CREDENTIALS_SECONDS = 10
_WATCH_PATIENCE_SECONDS = 10
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')
_USER_AGENT = f"trainguard/{__version__}"


class ClusterError(Exception):
    """`status` is the HTTP status, if there was an answer. `is_not_found` only if the API server itself said so."""

    def __init__(self, summary: str, status: int | None = None, is_not_found: bool = False, detail: str = "") -> None:
        super().__init__(f"{summary} {detail}".rstrip())
        # Without the API server's own words, which may quote what was sent.
        self.summary = summary
        self.status = status
        self.is_not_found = is_not_found


class Status(msgspec.Struct):
    kind: str = ""
    reason: str = ""
    message: str = ""
    details: dict[str, Any] | None = None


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
        detail = printable(shorten(status.message, 300))
        return ClusterError(f"the API server answered {self.status}", self.status, is_not_found, detail)

    def checked(self) -> "Response":
        if not self.ok:
            raise self.error()
        return self

    def json(self) -> Any:
        try:
            return msgspec.json.decode(self.body)
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise ClusterError("the API server's answer could not be read as JSON") from None


class Api:
    def __init__(self, identity: Credentials) -> None:
        self.namespace = identity.namespace
        self._credentials = identity
        self._configuration = configuration = identity.configuration
        # Retries would multiply every timeout.
        configuration.retries = False
        configuration.keep_alive = True
        self._tls = identity.tls_context()
        is_direct = client.rest.should_bypass_proxies(configuration.host, configuration.no_proxy or "")
        self._proxy = None if is_direct else configuration.proxy
        if self._proxy and not self._proxy.startswith("http"):
            raise ClusterError("only an http:// or https:// proxy can be used to reach the API server")
        self._sessions: dict[tuple[asyncio.AbstractEventLoop, str], aiohttp.ClientSession] = {}
        self._renewing = threading.Lock()
        self._headers: list[tuple[str, str]] = []
        self._headers_expire = 0.0

    @classmethod
    def from_kubeconfig(cls, path: Path | None, context: str | None = None) -> "Api":
        """With no path, the kubeconfig that kubectl would use."""
        with _as_cluster_error():
            return cls(credentials.from_kubeconfig(path, context))

    @classmethod
    def in_cluster(cls) -> "Api":
        with _as_cluster_error():
            return cls(credentials.in_cluster())

    async def send(
        self,
        method: str,
        path: str,
        deadline: float,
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
        loop, session, url = asyncio.get_running_loop(), self._session(pool), URL(self._url(path, query), encoded=True)
        data = body if isinstance(body, bytes | None) else msgspec.json.encode(body)
        with _as_cluster_error():
            async with asyncio.timeout_at(deadline):
                if time.monotonic() >= self._headers_expire:
                    await asyncio.to_thread(self._renew_headers)
                headers = [*self._headers, ("Accept", accept), ("Content-Type", content_type)]
                for retries_left in range(_MAX_RETRIES, -1, -1):
                    response = await self._exchange(session, method, url, headers, data)
                    wait = _retry_after(response)
                    if wait is None or not retries_left or loop.time() + wait >= deadline:
                        break
                    await asyncio.sleep(wait)
        return response

    def call(self, method: str, path: str, timeout: float, **options: Any) -> Response:
        """`send` for code that may block, from any thread."""
        loop = background_loop()
        sending = self.send(method, path, loop.time() + timeout, **options)
        return asyncio.run_coroutine_threadsafe(sending, loop).result()

    def request(self, method: str, path: str, timeout: float, **options: Any) -> bytes:
        """Blocks, and raises on a refusal."""
        return self.call(method, path, timeout, **options).checked().body

    def json(self, method: str, path: str, timeout: float, **options: Any) -> Any:
        """Blocks, and raises on a refusal."""
        return self.call(method, path, timeout, **options).checked().json()

    def watch(self, path: str, resource_version: str, seconds: int, accept: str = JSON) -> Iterator[dict[str, Any]]:
        """Blocks, and yields events, bookmarks too, until the API server ends the watch after `seconds`.

        A version that has expired raises ClusterError with status 410.
        """
        query = {"resourceVersion": resource_version, "timeoutSeconds": seconds, "allowWatchBookmarks": "true"}
        timeout = urllib3.Timeout(connect=_WATCH_PATIENCE_SECONDS, read=seconds + _WATCH_PATIENCE_SECONDS)

        def open_stream(**_: object) -> Any:
            self._renew_headers()
            headers = urllib3.HTTPHeaderDict([*self._headers, ("Accept", accept)])
            url = self._url(path, query | {"watch": "true"})
            stream = connections.request("GET", url, headers=headers, timeout=timeout, preload_content=False)
            if stream.status >= 300:
                raise Response(stream.status, stream.headers, stream.data).error()
            return stream

        with _as_cluster_error(), client.rest.RESTClientObject(self._configuration).pool_manager as connections:
            # Given timeout_seconds, the library does not reconnect behind our back.
            yield from filter(None, watch.Watch().stream(open_stream, timeout_seconds=seconds))

    def _url(self, path: str, query: Mapping[str, object] | None) -> str:
        return f"{self._configuration.host}{path}{'?' + urlencode(query) if query else ''}"

    async def _exchange(
        self, session: aiohttp.ClientSession, method: str, url: URL, headers: list[tuple[str, str]], data: bytes | None
    ) -> Response:
        async with session.request(
            method,
            url,
            headers=headers,
            data=data,
            ssl=self._tls,
            server_hostname=self._configuration.tls_server_name if url.scheme == "https" else None,
            proxy=self._proxy,
            allow_redirects=False,
        ) as response:
            return Response(response.status, response.headers, await response.read())

    def _renew_headers(self) -> None:
        with self._renewing:
            if time.monotonic() >= self._headers_expire:
                self._headers = [*self._credentials.headers(), ("User-Agent", _USER_AGENT)]
                self._headers_expire = time.monotonic() + _CREDENTIALS_SECONDS

    def _session(self, pool: str) -> aiohttp.ClientSession:
        key = asyncio.get_running_loop(), pool
        if key not in self._sessions:
            self._sessions[key] = open_session()
        return self._sessions[key]


def _retry_after(response: Response) -> int | None:
    is_busy = response.status == 429 or response.status >= 500
    return whole_number(response.headers.get("Retry-After", "")) if is_busy else None


@contextmanager
def _as_cluster_error() -> Iterator[None]:
    try:
        yield
    except CredentialsError as error:
        raise ClusterError(str(error)) from None
    except client.ApiException as error:
        raise ClusterError(printable(f"the API server ended the watch: {error.reason}"), error.status) from None
    except (TimeoutError, urllib3.exceptions.ReadTimeoutError):
        raise ClusterError(TOO_SLOW) from None
    except (aiohttp.ClientError, urllib3.exceptions.HTTPError, OSError, ValueError) as error:
        raise ClusterError(f"the API server could not be reached ({type(error).__name__})") from None


def mapping(value: object) -> Raw:
    """In an answer, null or a wrong type counts as unset."""
    return value if isinstance(value, dict) else {}


def entries(value: object) -> list[Raw]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []
