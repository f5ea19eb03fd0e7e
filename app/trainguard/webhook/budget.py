"""Sharing out memory among reviews."""

import asyncio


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
