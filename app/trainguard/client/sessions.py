"""Pools of connections to the API server, which live as long as their event loop."""

import asyncio
import atexit
import threading
from functools import cache

import aiohttp

MAX_CONNECTIONS = 32
# Below the 90 s after which the API server closes an idle connection.
_KEEP_ALIVE_SECONDS = 60

# A loop refers to its tasks only weakly.
_closers: set[asyncio.Task[None]] = set()


def open_session() -> aiohttp.ClientSession:
    """It is closed when its loop ends and cancels the tasks that are left."""
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=MAX_CONNECTIONS, keepalive_timeout=_KEEP_ALIVE_SECONDS),
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        # Each warning is a header.
        max_headers=4096,
        max_field_size=65536,
    )

    async def close_at_end() -> None:
        async with session:
            await asyncio.Event().wait()

    closer = asyncio.create_task(close_at_end())
    _closers.add(closer)
    closer.add_done_callback(_closers.discard)
    return session


@cache
def background_loop() -> asyncio.AbstractEventLoop:
    """Runs the calls of code that has no loop of its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="api", daemon=True).start()
    atexit.register(lambda: asyncio.run_coroutine_threadsafe(_close_sessions(), loop).result())
    return loop


async def _close_sessions() -> None:
    closers = _closers & asyncio.all_tasks()
    for closer in closers:
        closer.cancel()
    await asyncio.gather(*closers, return_exceptions=True)
