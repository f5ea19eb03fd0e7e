"""Bounding what connections can hold. uvicorn times only those that are idle after an answer."""

import asyncio
from time import monotonic

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Above the 90 s for which the API server keeps an idle connection. If we closed first, a POST could be lost.
KEEP_ALIVE_SECONDS = 120
# Three API servers together let 600 writes be in flight.
MAX_CONNECTIONS = 800
MAX_HEADER_BYTES = 32 * 2**10
_READ_BUFFER_BYTES = 16 * 2**10
# For a request that began just before the connection would have been closed.
_GRACE_SECONDS = 10


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._last_answer, self._header_bytes = monotonic(), 0
        self._timer = self.loop.call_later(KEEP_ALIVE_SECONDS + _GRACE_SECONDS, self._close_if_stalled)
        transport.set_read_buffer_limits(_READ_BUFFER_BYTES)  # type: ignore[attr-defined]
        if len(self.connections) > MAX_CONNECTIONS:
            # If all the others are at work, that is this one.
            idle = (c for c in self.connections if isinstance(c, Connection) and c._is_idle)
            min(idle, key=lambda connection: connection._last_answer)._abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._timer.cancel()
        # After a reset uvicorn leaves this timer running, which holds the connection's buffers for two minutes.
        if self.timeout_keep_alive_task:
            self.timeout_keep_alive_task.cancel()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        is_in_headers = self.cycle is None or self.cycle.scope is not self.scope
        self._header_bytes = self._header_bytes + len(data) if is_in_headers else 0
        if self._header_bytes > MAX_HEADER_BYTES:
            self._abort()

    def on_response_complete(self) -> None:
        self._last_answer = monotonic()
        super().on_response_complete()

    @property
    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _close_if_stalled(self) -> None:
        """It has sent nothing, or part of a request, or does not read its answer."""
        left = self._last_answer + KEEP_ALIVE_SECONDS + _GRACE_SECONDS - monotonic()
        if left > 0:
            self._timer = self.loop.call_later(left, self._close_if_stalled)
        else:
            self._abort()

    def _abort(self) -> None:
        self.connections.discard(self)
        self.transport.abort()
