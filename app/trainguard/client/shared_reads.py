"""One read for the many reviews that want the same object."""

import asyncio
from collections.abc import Awaitable, Callable

from trainguard.resources.references import NotFound, Reference, Unread

_MAX_GAP_SECONDS = 0.25


class SharedReads:
    """A review joins only a read that has not been sent yet, so its answer is never older than its own request.

    While one read is under way the next gathers reviews. It leaves when that one ends, or after a short wait.
    """

    def __init__(
        self, fetch: Callable[[Reference, float], Awaitable[bytes | NotFound | Unread]], timeout: float
    ) -> None:
        self._fetch, self._timeout = fetch, timeout
        self._unsent: dict[Reference, asyncio.Task[bytes | NotFound | Unread]] = {}
        self._last_sent: dict[Reference, asyncio.Task[bytes | NotFound | Unread]] = {}

    async def read(self, reference: Reference) -> bytes | NotFound | Unread:
        if reference not in self._unsent:
            self._unsent[reference] = asyncio.create_task(self._send(reference))
        # One review's deadline must not end the read for the others.
        return await asyncio.shield(self._unsent[reference])

    async def _send(self, reference: Reference) -> bytes | NotFound | Unread:
        if earlier := self._last_sent.get(reference):
            await asyncio.wait([earlier], timeout=_MAX_GAP_SECONDS)
        self._last_sent[reference] = own = self._unsent.pop(reference)
        try:
            return await self._fetch(reference, asyncio.get_running_loop().time() + self._timeout)
        finally:
            if self._last_sent.get(reference) is own:
                del self._last_sent[reference]
