"""Reading a request's body within limits of time and memory."""

import asyncio
import gc
from time import monotonic
from typing import Any

from starlette.requests import Request

# The API server takes objects of up to 3 MiB, and an update carries two.
MAX_BODY_BYTES = 7 * 2**20
# Larger bodies share a budget, and the rest of one waits in the network for its turn.
SMALL_BODY_BYTES = 64 * 2**10
_LARGE_BODIES_BYTES = 32 * 2**20
# The API server sends a body at once. A client that does not is not given the memory for long.
PATIENCE_SECONDS = 1.5
# Each this much earns the time anew, since a small receive buffer makes a large body slow from far away.
_PROGRESS_BYTES = 512 * 2**10
_TICKS = 6
_TICK_SECONDS = PATIENCE_SECONDS / _TICKS


class BadRequestError(Exception):
    def __init__(self, cause: str, status: int = 400) -> None:
        super().__init__(cause)
        self.status = status


class Budget:
    """A number of bytes that requests take turns with, in the order in which they ask."""

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()

    async def take(self, amount: int) -> None:
        """Wait for `amount`, and hold it until the request's task ends. One that wants more than all gets all."""
        task, amount = asyncio.current_task(), min(amount, self._size)
        assert task is not None
        async with self._line:
            while self._free < amount:
                self._freed.clear()
                await self._freed.wait()
            self._free -= amount
        task.add_done_callback(lambda _: self._give_back(amount))

    def _give_back(self, amount: int) -> None:
        self._free += amount
        self._freed.set()


class BodyReader:
    """One timer watches all reads. A tick that comes late does not count, so that time spent on other reviews is
    not held against a client."""

    def __init__(self) -> None:
        self._large_bodies = Budget(_LARGE_BODIES_BYTES)
        self._uncollected_bytes = 0
        self._ticks_left: dict[asyncio.Task[Any], int] = {}
        self._is_watching = False

    async def read(self, request: Request) -> bytes:
        task = asyncio.current_task()
        assert task is not None
        declared = int(dict(request.scope["headers"]).get(b"content-length", MAX_BODY_BYTES))
        _require_within_limit(declared)
        chunks, size, has_more = [], 0, True
        self._start_clock(task)
        try:
            while has_more:
                message = await request.receive()
                if message["type"] == "http.disconnect":
                    raise BadRequestError("the client hung up before the end of the body")
                chunks.append(message["body"])
                before, size, has_more = size, size + len(message["body"]), message["more_body"]
                _require_within_limit(size)
                if before <= SMALL_BODY_BYTES < size:
                    del self._ticks_left[task]
                    await self._large_bodies.take(declared)
                    self._collect_garbage(declared)
                    self._start_clock(task)
                elif size // _PROGRESS_BYTES > before // _PROGRESS_BYTES:
                    self._start_clock(task)
        except asyncio.CancelledError:
            if self._ticks_left.get(task, _TICKS) > 0 or task.uncancel():
                raise
            raise BadRequestError(f"the body did not arrive within {PATIENCE_SECONDS} seconds", 408) from None
        finally:
            self._ticks_left.pop(task, None)
        return b"".join(chunks)

    def _collect_garbage(self, size: int) -> None:
        """Python's collector goes by the number of objects, so it could leave large reviews in cycles for long."""
        self._uncollected_bytes += size
        if self._uncollected_bytes >= _LARGE_BODIES_BYTES:
            self._uncollected_bytes = 0
            gc.collect()

    def _start_clock(self, task: asyncio.Task[Any]) -> None:
        self._ticks_left[task] = _TICKS
        if not self._is_watching:
            self._watch()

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


def _require_within_limit(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise BadRequestError(f"the body is larger than the limit of {MAX_BODY_BYTES // 2**20} MiB", 413)
