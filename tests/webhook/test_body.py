import asyncio

import pytest
from starlette.requests import Request

from trainguard.webhook.body import BadRequestError, BodyReader


def read(chunks):
    """Four of the clock's six ticks pass before each chunk."""
    reader, left = BodyReader(), list(chunks)
    reader._watch = lambda: None

    async def receive():
        for _ in range(4):
            reader._tick(float("inf"))
        await asyncio.sleep(0)
        return {"type": "http.request", "body": left.pop(0), "more_body": bool(left)}

    return asyncio.run(reader.read(Request({"type": "http", "headers": []}, receive)))


def test_a_large_body_that_keeps_coming_is_given_the_time():
    chunks = [b"x" * 2**19] * 14
    assert read(chunks) == b"".join(chunks)


@pytest.mark.parametrize("first", [1, 2**19])
def test_a_body_that_trickles_is_not(first):
    with pytest.raises(BadRequestError, match="did not arrive"):
        read([b"x" * first, b"x", b"x"])
