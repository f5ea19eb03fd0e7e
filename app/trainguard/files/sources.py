"""Finding the input files, and reading each as text."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from yaml.reader import Reader, ReaderError

from trainguard.text import printable

MAX_FILE_BYTES = 16 * 2**20
_SUFFIXES = (".yaml", ".yml", ".json")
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


@dataclass
class Source:
    name: str
    text: str

    @classmethod
    def read(cls, path: Path) -> "Source":
        name = "<stdin>" if path == STANDARD_INPUT else os.fsencode(path).decode(errors="replace")
        try:
            with open(
                sys.stdin.fileno() if path == STANDARD_INPUT else path, "rb", closefd=path != STANDARD_INPUT
            ) as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise FileError(name, f"cannot be read: {error.strerror}") from None
        if len(data) > MAX_FILE_BYTES:
            raise FileError(name, f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB; split it")
        try:
            text = Reader(data).prefix(len(data))
        except ReaderError as error:
            message = f"is not UTF-8 text ({error.reason}: 0x{error.character:02x}); save it as UTF-8"
            raise FileError(name, message, Position(data.count(b"\n", 0, error.position) + 1, 1)) from None
        # Files joined with `cat` keep a byte order mark at each join.
        return cls(name, re.sub(r"(?m)^\ufeff", "", re.sub(r"\r\n?", "\n", text.removesuffix("\0"))))

    def line(self, number: int) -> str:
        return self._lines[number - 1] if 0 < number <= len(self._lines) else ""

    def error(self, message: str, position: Position) -> FileError:
        return FileError(self.name, message, position, self.line(position.line))

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")


def find_files(path: Path) -> Iterator[Path]:
    """The path itself, or the manifests below a folder. Hidden folders such as .git are passed over."""
    if path == STANDARD_INPUT or not os.path.isdir(path):
        yield path
        return
    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(path, onerror=unreadable.append):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
    # Reading these fails, with the reason.
    yield from (Path(error.filename) for error in unreadable)
