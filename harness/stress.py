"""Ways to make a server hold memory. The tests check that it stays under its limit, and the benchmark prints it."""

import asyncio
import contextlib
import json
import re
import ssl
from pathlib import Path

from harness.examples import make
from harness.servers import review_of

_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_TLS.check_hostname, _TLS.verify_mode = False, ssl.CERT_NONE


def mebibytes(server, field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024


def request_for(review, missing=0):
    body = json.dumps(review, separators=(",", ":")).encode()
    return b"POST /validate HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body) + missing, body)


def variables(count):
    return [{"name": f"VARIABLE_{number}", "value": "12345678"} for number in range(count)]


def large_update(count=64_000):
    """Of a TrainJob, so it waits for its runtime."""
    old = make("trainjob", {"spec.trainer.env": variables(count), "spec.suspend": True})
    return request_for(review_of(old | {"spec": old["spec"] | {"suspend": False}}, old, namespace="team"))


def dense_create():
    """Few bytes, and many values to decode."""
    return request_for(review_of(make("trainjob", {"spec.trainer.env": [{}] * 20_000}), namespace="team"))


def job_of(kilobytes, missing=0):
    return request_for(review_of(make("jax", {"Worker.main.args": ["x" * kilobytes * 1000]})), missing)


@contextlib.contextmanager
def clients(server, count, request, at_once=None):
    """Each connects, sends `request` and stays. Yields their answers' first lines, empty if the server hung up."""
    turns, writers = asyncio.Semaphore(at_once or count), []

    async def client():
        async with turns:
            try:
                reader, writer = await asyncio.open_connection(server.host, server.port, ssl=_TLS)
                writers.append(writer)
                for start in range(0, len(request), 2**16):
                    writer.write(request[start : start + 2**16])
                    await writer.drain()
                return (await reader.readline()).decode().strip() if request else ""
            except OSError:
                return ""

    async def all_clients():
        return await asyncio.gather(*(client() for _ in range(count)))

    async def hang_up():
        for writer in writers:
            writer.transport.abort()

    with asyncio.Runner() as runner:
        try:
            yield runner.run(all_clients())
        finally:
            runner.run(hang_up())
