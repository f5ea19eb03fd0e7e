"""Running the app under uvicorn, tuned to how the API server treats its connections."""

import gc
import socket
import ssl

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Above the 90 s for which the API server keeps an idle connection. If we closed first, a POST could be lost.
_KEEP_ALIVE_SECONDS = 120
# The API server never moves a pooled connection, so without this a new replica would get no traffic.
_CONNECTION_AGE_SECONDS = 600
# As long as the API server waits for an answer.
_SHUTDOWN_SECONDS = 10


class _Protocol(HttpToolsProtocol):
    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # After a reset uvicorn leaves this timer running, which holds the connection's 55 kB for two minutes.
        if self.timeout_keep_alive_task:
            self.timeout_keep_alive_task.cancel()


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=2048)


def run_server(app: FastAPI, listener: socket.socket, tls: ssl.SSLContext, drain_seconds: int) -> None:
    config = uvicorn.Config(
        app,
        ssl_context_factory=lambda *_: tls,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        limit_connection_max_age=_CONNECTION_AGE_SECONDS,
        # After SIGTERM, keep serving and close each connection after its next answer.
        timeout_lame_duck=drain_seconds,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        http=_Protocol,
        ws="none",
    )
    # What start-up built lives for ever, and need not be walked by each collection.
    gc.collect()
    gc.freeze()
    uvicorn.Server(config).run([listener])
