"""Running the app under uvicorn, tuned to how the API server treats its connections."""

import asyncio
import gc
import socket
import ssl
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI

from trainguard.webhook.connections import Connection
from trainguard.webhook.reporting import errors, report_error

# The API server never moves a pooled connection, so without this a new replica would get no traffic.
_CONNECTION_AGE_SECONDS = 600
# Longer than a review waits for the cluster under the longest timeout.
_SHUTDOWN_SECONDS = 10
# What a body that waits for its turn may hold in the kernel, which counts toward the pod's memory too.
_RECEIVE_BUFFER_BYTES = 32 * 2**10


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
