"""Reading a request's body within limits."""

import asyncio
from time import monotonic

from fastapi import Request

# The API server takes objects of up to 3 MiB, and an update carries two.
LARGEST_BODY = 7 * 2**20
# The API server sends a body at once. A client that does not is not given the memory for long.
PATIENCE_SECONDS = 1.5
# Time in which this process was busy with other reviews counts against a client only up to this much.
_SLICE_SECONDS = 0.25


class BadRequestError(Exception):
    def __init__(self, cause: str, status: int = 400) -> None:
        super().__init__(cause)
        self.status = status


async def read_body(request: Request) -> bytes:
    declared = int(request.headers.get("content-length", 0))
    chunks, size, waited = [], 0, 0.0
    while max(declared, size) <= LARGEST_BODY:
        if waited >= PATIENCE_SECONDS:
            raise BadRequestError(f"the body did not arrive within {PATIENCE_SECONDS} seconds", 408)
        started = monotonic()
        try:
            async with asyncio.timeout(_SLICE_SECONDS):
                message = await request.receive()
        except TimeoutError:
            message = {"type": "http.request", "body": b"", "more_body": True}
        if message["type"] != "http.request":
            raise BadRequestError("the client hung up before the end of the body")
        chunks.append(message["body"])
        size += len(message["body"])
        if not message["more_body"] and size <= LARGEST_BODY:
            return b"".join(chunks)
        waited += min(monotonic() - started, _SLICE_SECONDS)
    raise BadRequestError(f"the body is larger than the limit of {LARGEST_BODY // 2**20} MiB", 413)
