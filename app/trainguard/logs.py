"""One JSON line for each event, on standard output. Callers pass no object's body and no env value."""

import logging
import os
import select
import threading
import traceback
from collections import deque
from datetime import UTC, datetime

import msgspec

_MAX_BACKLOG_BYTES = 2**20
# A pipe that is ready takes this much without blocking.
_ATOMIC_BYTES = getattr(select, "PIPE_BUF", 0)

_encode = msgspec.json.Encoder(enc_hook=str).encode


class LineWriter:
    """Never blocks its caller. What the output cannot take now waits for a thread, or is dropped and counted."""

    def __init__(self, descriptor: int) -> None:
        self.dropped = 0
        self._descriptor = descriptor
        # A terminal that is ready promises no amount.
        self._max_direct_bytes = 0 if os.isatty(descriptor) else _ATOMIC_BYTES
        self._backlog: deque[bytes] = deque()
        self._backlog_bytes = 0
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def write(self, line: bytes) -> None:
        with self._lock:
            if not self._backlog and len(line) <= self._max_direct_bytes and self._is_ready():
                self.dropped += not self._write_whole(line)
            elif self._backlog_bytes + len(line) > _MAX_BACKLOG_BYTES:
                self.dropped += 1
            else:
                self._backlog.append(line)
                self._backlog_bytes += len(line)
                if len(self._backlog) == 1:
                    self._thread = threading.Thread(target=self._write_backlog, name="log", daemon=True)
                    self._thread.start()

    def flush(self, timeout: float) -> None:
        if self._thread:
            self._thread.join(timeout)

    def _is_ready(self) -> bool:
        try:
            return bool(select.select((), (self._descriptor,), (), 0)[1])
        except OSError:  # closed, which the write will find too
            return True

    def _write_backlog(self) -> None:
        while True:
            is_written = self._write_whole(self._backlog[0])
            with self._lock:
                self.dropped += not is_written
                self._backlog_bytes -= len(self._backlog.popleft())
                if not self._backlog:
                    return

    def _write_whole(self, line: bytes) -> bool:
        try:
            while line:
                line = line[os.write(self._descriptor, line) :]
        except OSError:  # a full disk or a closed pipe
            return False
        return True


stdout = LineWriter(1)


def log(level: str, event: str, **fields: object) -> None:
    # Most creates log a line, and the logging module costs more than their rules.
    stdout.write(_encode({"time": datetime.now(UTC), "level": level, "event": event, **fields}) + b"\n")


def describe(error: BaseException) -> str:
    """The type and place of an exception. Its message is left out, because it may quote the object."""
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    places = [f" at {frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames]
    return type(error).__name__ + "".join(places)


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = {"error": describe(record.exc_info[1])} if record.exc_info and record.exc_info[1] else {}
        log(record.levelname.lower(), "library", logger=record.name, message=record.getMessage(), **error)


def capture_library_logs() -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)
    logging.captureWarnings(True)
