"""Sizes far above any real object's. They bound the time and memory that one review can take."""

import re

from trainguard.resources.kube.views import Json

MAX_POD_SETS = 1_000
MAX_CONTAINERS = 60_000
MAX_VALUES = 750_000
# Of a TrainJob's settings and patches, counting each step after the first that gets a copy.
MAX_COPIED_BYTES = 1_000_000

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"')


class TooLargeError(Exception):
    pass


def require_at_most(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise TooLargeError(f"has {count:,} {things}, and at most {limit:,} can be checked; split it up")


def require_few_values(source: Json) -> None:
    """Count before decoding: three bytes of JSON can become a hundred of memory."""
    if len(source) > MAX_VALUES and count_values(text := bytes(source)) > MAX_VALUES:
        # Commas within strings are no values. Taking the strings out is slow, so it comes last.
        require_at_most(MAX_VALUES, count_values(_STRING.sub(b"", text)), "values")


def count_values(text: bytes) -> int:
    return sum(map(text.count, (b",", b"{", b"[")))
