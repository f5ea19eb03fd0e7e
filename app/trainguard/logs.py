"""One JSON line for each event, on standard output. Callers pass no object's body and no env value."""

import logging
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

_encode = msgspec.json.Encoder(enc_hook=str).encode


def log(level: str, event: str, **fields: object) -> None:
    # Written directly, since most creates log a line and the logging module costs more than their rules.
    line = _encode({"time": datetime.now(UTC), "level": level, "event": event, **fields}) + b"\n"
    with suppress(OSError):  # a full disk or a closed pipe must not fail an admission
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()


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
