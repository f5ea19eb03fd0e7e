"""A file as text, and places in it."""

import os
import re
import sys
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, NamedTuple

from yaml.reader import Reader, ReaderError

from trainguard.text import printable

MAX_FILE_BYTES = 16 * 2**20
STANDARD_INPUT = Path("-")


class Position(NamedTuple):
    """Counted from 1, as editors do."""

    line: int
    column: int


def location(file: str, position: Position | None) -> str:
    return ":".join(map(str, (file, *(position or ()))))


class FileError(Exception):
    def __init__(self, file: str, message: str, position: Position | None = None, excerpt: str = "") -> None:
        super().__init__(message)
        self.file, self.message, self.position, self.excerpt = file, message, position, excerpt

    def __str__(self) -> str:
        return printable(f"{location(self.file, self.position)}: {self.message}")


def name_of(path: Path) -> str:
    return "<stdin>" if path == STANDARD_INPUT else os.fsencode(path).decode(errors="replace")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb") as file:
            yield file
    except OSError as error:
        raise FileError(name_of(path), f"cannot be read: {error.strerror}") from None


@dataclass(eq=False)
class Source:
    name: str
    # Decoded, with any byte order mark and its own line ends.
    saved_text: str
    encoding: str = "utf-8"
    path: Path = STANDARD_INPUT

    @classmethod
    def read(cls, path: Path) -> "Source":
        with opened(path) as file:
            return cls.decode(path, file.read(MAX_FILE_BYTES + 1))

    @classmethod
    def decode(cls, path: Path, data: bytes) -> "Source":
        name = name_of(path)
        if len(data) > MAX_FILE_BYTES:
            raise FileError(name, f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB; split it")
        try:
            reader = Reader(data)
            return cls(name, reader.prefix(len(data)).removesuffix("\0"), str(reader.encoding), path)
        except ReaderError as error:
            # A zero byte is the mark of UTF-16 with no byte order mark.
            if error.encoding == "unicode" and error.character:
                message = f"has the control character U+{error.character:04X}, which YAML does not allow; remove it"
                offset = data.find(chr(error.character).encode())
            else:
                message = f"is not UTF-8 text ({error.reason}: 0x{error.character:02x}); save it as UTF-8"
                offset = error.position
            raise FileError(name, message, Position(data.count(b"\n", 0, offset) + 1, 1)) from None

    @property
    def data(self) -> bytes:
        return self.saved_text.encode(self.encoding)

    @cached_property
    def text(self) -> str:
        """What is parsed, and what offsets count in. Files joined with `cat` keep a byte order mark at each join."""
        return (
            self.saved_text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").removeprefix("\ufeff")
        )

    def saved_offset(self, offset: int) -> int:
        """The same place in `saved_text`: after a byte order mark, and before a carriage return."""
        saved = offset + bisect_left(self._dropped, offset)
        return saved + self.saved_text.startswith("\ufeff", saved)

    def position(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset, hi=len(self._line_starts) - 1)
        return Position(line, offset - self._line_starts[line - 1] + 1)

    def line_span(self, offset: int) -> tuple[int, int]:
        """Where its line starts, and where the line break is."""
        line = bisect_right(self._line_starts, offset, hi=len(self._line_starts) - 1)
        return self._line_starts[line - 1], self._line_starts[line] - 1

    def line(self, number: int) -> str:
        starts = self._line_starts
        return _slice(self, starts[number - 1], starts[number] - 1) if 0 < number < len(starts) else ""

    def error(self, message: str, position: Position) -> FileError:
        return FileError(self.name, message, position, self.line(position.line))

    @cached_property
    def _dropped(self) -> list[int]:
        """Where in `text` a character was left out."""
        matches = re.finditer(r"\r(?=\n)|(?<![^\r\n])\ufeff", self.saved_text)
        return [match.start() - count for count, match in enumerate(matches)]

    @cached_property
    def _line_starts(self) -> Sequence[int]:
        """The last is past the end."""
        return array("I", accumulate([len(line) + 1 for line in self.text.split("\n")], initial=0))


@lru_cache(1)
def _slice(source: Source, start: int, end: int) -> str:
    """JSON often comes as one line, which each finding would copy."""
    return source.text[start:end]
