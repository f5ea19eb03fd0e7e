"""Reading a request's body within limits."""

import asyncio
from time import monotonic
from typing import Any

from starlette.types import Receive, Scope

# The API server takes objects of up to 3 MiB, and an update carries two.
MAX_BODY_BYTES = 7 * 2**20
# The API server sends a body at once. A client that does not is not given the memory for long.
PATIENCE_SECONDS = 1.5
_TICKS = 6
_TICK_SECONDS = PATIENCE_SECONDS / _TICKS


class BadRequestError(Exception):
    def __init__(self, cause: str, status: int = 400) -> None:
        super().__init__(cause)
        self.status = status


class BodyReader:
    """One timer watches all reads, since a timer for each costs a tenth of a review.

    A tick that comes late does not count, so time spent on other reviews is not held against a client.
    """

    def __init__(self) -> None:
        self._ticks_left: dict[asyncio.Task[Any], int] = {}
        self._is_watching = False

    async def read(self, scope: Scope, receive: Receive) -> bytes:
        task = asyncio.current_task()
        assert task is not None
        self._ticks_left[task] = _TICKS
        if not self._is_watching:
            self._watch()
        try:
            return await _read(scope, receive)
        except asyncio.CancelledError:
            if self._ticks_left[task] > 0 or task.uncancel():
                raise
            raise BadRequestError(f"the body did not arrive within {PATIENCE_SECONDS} seconds", 408) from None
        finally:
            del self._ticks_left[task]

    def _watch(self) -> None:
        self._is_watching = bool(self._ticks_left)
        if self._is_watching:
            asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick, monotonic() + _TICK_SECONDS)

    def _tick(self, due: float) -> None:
        was_busy = monotonic() - due > _TICK_SECONDS / 2
        for task in () if was_busy else self._ticks_left:
            self._ticks_left[task] -= 1
            if self._ticks_left[task] == 0:
                task.cancel()
        self._watch()


async def _read(scope: Scope, receive: Receive) -> bytes:
    declared = int(dict(scope["headers"]).get(b"content-length", 0))
    chunks, size = [], 0
    while declared <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            raise BadRequestError("the client hung up before the end of the body")
        size += len(message["body"])
        if size > MAX_BODY_BYTES:
            break
        chunks.append(message["body"])
        if not message["more_body"]:
            return b"".join(chunks)
    raise BadRequestError(f"the body is larger than the limit of {MAX_BODY_BYTES // 2**20} MiB", 413)
