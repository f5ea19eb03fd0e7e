"""Running the app under uvicorn, with bounds on what connections can hold. It times only those that are idle."""

import asyncio
import gc
import socket
import ssl
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import cast

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from trainguard.webhook.reporting import errors, report_error

# Since the last request. The API server keeps an idle connection for 90 s, and if we closed first a POST could be lost.
IDLE_SECONDS = 120
# Three API servers together let 600 writes be in flight.
MAX_CONNECTIONS = 800
# Above this many, each new connection takes the place of one that has gone unused.
MAX_KEPT_CONNECTIONS = 400
MAX_HEADER_BYTES = 32 * 2**10
_READ_BUFFER_BYTES = 16 * 2**10
_UNUSED_SECONDS = 3
# For the client's own end of a TLS close, which an idle one never sends.
_CLOSING_SECONDS = 0.5
# The API server never moves a pooled connection, so without this a new replica would get no traffic.
_CONNECTION_AGE_SECONDS = 600
# Longer than a review waits for the cluster under the longest timeout.
_SHUTDOWN_SECONDS = 10
# What a body that waits for its turn may hold in the kernel, which counts toward the pod's memory too.
_RECEIVE_BUFFER_BYTES = 32 * 2**10


class _WholeAnswer:
    """Stands in for a transport. uvicorn writes an answer's headers and body apart, and a second TLS record and
    packet cost a twentieth of a review."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._parts: list[bytes] = []
        self.write = self._parts.append

    def flush(self) -> None:
        if self._parts:
            self._transport.write(b"".join(self._parts))
            self._parts.clear()

    def close(self) -> None:
        self.flush()
        self._transport.close()


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._answer = _WholeAnswer(transport)
        self._last_request, self._header_bytes = monotonic(), 0
        self._timer = self.loop.call_later(IDLE_SECONDS, self._close_if_stalled)
        transport.set_read_buffer_limits(_READ_BUFFER_BYTES)  # type: ignore[attr-defined]
        if len(self.connections) > MAX_KEPT_CONNECTIONS:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        is_in_headers = self.cycle is None or self.cycle.scope is not self.scope
        self._header_bytes = self._header_bytes + len(data) if is_in_headers else 0
        if self._header_bytes > MAX_HEADER_BYTES:
            self._abort()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._last_request = monotonic()
        # "100 Continue" must not wait for the answer.
        if not self.expect_100_continue:
            self.cycle.transport = cast(asyncio.Transport, self._answer)

    def on_response_complete(self) -> None:
        self._answer.flush()
        if self.transport.is_closing():
            self._timer.cancel()
            self._timer = self.loop.call_later(_CLOSING_SECONDS, self._abort)
        elif self.pipeline:
            super().on_response_complete()
        else:
            # All that uvicorn would do, but for setting a timer of its own after each answer.
            self.flow.resume_reading()

    @property
    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _make_room(self) -> None:
        # If all the others are at work, the oldest idle one is this.
        idle = (other for other in self.connections if isinstance(other, Connection) and other._is_idle)
        oldest = min(idle, key=lambda connection: connection._last_request)
        if len(self.connections) > MAX_CONNECTIONS or monotonic() - oldest._last_request > _UNUSED_SECONDS:
            oldest._abort()

    def _close_if_stalled(self) -> None:
        """It is idle, or has sent only part of a request, or does not read its answer."""
        left = self._last_request + IDLE_SECONDS - monotonic()
        if left > 0:
            self._timer = self.loop.call_later(left, self._close_if_stalled)
        else:
            self._abort()

    def _abort(self) -> None:
        self.connections.discard(self)
        self.transport.abort()


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
    return listener


async def repeat(source: str, task: Callable[[], Awaitable[None]], seconds: float) -> None:
    """A failure is logged once and counted each time, and the task is tried again."""
    last_failure = None
    while True:
        try:
            await task()
            last_failure = None
        except Exception as error:
            if str(error) == last_failure:
                errors(source).inc()
            else:
                report_error(source, error=str(error))
            last_failure = str(error)
        await asyncio.sleep(seconds)


def run_server(app: FastAPI, listener: socket.socket, tls: ssl.SSLContext, drain_seconds: int) -> None:
    config = uvicorn.Config(
        app,
        ssl_context_factory=lambda *_: tls,
        limit_connection_max_age=_CONNECTION_AGE_SECONDS,
        # After SIGTERM, keep serving and close each connection after its next answer.
        timeout_lame_duck=drain_seconds,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        http=Connection,
        ws="none",
    )
    # What start-up built lives for ever, and need not be walked by each collection.
    gc.collect()
    gc.freeze()
    uvicorn.Server(config).run([listener])
