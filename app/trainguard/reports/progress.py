"""A counter on the terminal, once a run has become long."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")
_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1


class Progress:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")

    def through(self, label: str, items: Iterable[T]) -> Iterator[T]:
        """Yields the items. Those that have no length, as a paged list, are counted without a total."""
        line, total = "", f" of {len(items):,}" if isinstance(items, Sized) else ""
        try:
            for done, item in enumerate(items):
                if time.monotonic() >= self._due:
                    self._due, line = time.monotonic() + _REDRAW_SECONDS, f"{label}: {done:,}{total}"
                    print(line, end="\r", file=sys.stderr, flush=True)
                yield item
        finally:
            if line:
                print(" " * len(line), end="\r", file=sys.stderr, flush=True)
