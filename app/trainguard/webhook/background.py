"""Work that repeats beside the server: following the certificates and the config file."""

import asyncio
from collections.abc import Awaitable, Callable

from trainguard.webhook import metrics
from trainguard.webhook.reporting import report_error


async def repeat(source: str, task: Callable[[], Awaitable[None]], seconds: float) -> None:
    """A failure is logged once and counted each time, and the task is tried again."""
    last_failure = None
    while True:
        try:
            await task()
            last_failure = None
        except Exception as error:
            if str(error) == last_failure:
                metrics.errors(source).inc()
            else:
                report_error(source, error=str(error))
            last_failure = str(error)
        await asyncio.sleep(seconds)
