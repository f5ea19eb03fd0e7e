"""Putting a fixed file in the old one's place, or printing a patch that `git apply` takes."""

import os
import re
import shutil
import stat
import tempfile
from contextlib import suppress
from difflib import Match, SequenceMatcher
from io import BytesIO
from pathlib import Path

from trainguard.files.discovery import portable_path
from trainguard.files.sources import STANDARD_INPUT, FileError, Source

_NO_LINE_END = b"\n\\ No newline at end of file\n"
_NEEDS_ESCAPE = re.compile(rb'["\\\x00-\x1f\x7f]')


def is_writable(path: Path) -> bool:
    """A file marked read-only is respected, though the user could replace it."""
    if path == STANDARD_INPUT:
        return True
    real = Path(os.path.realpath(path))
    try:
        mode = real.stat().st_mode
    except OSError:
        return False
    return stat.S_ISREG(mode) and bool(mode & 0o222) and all(os.access(p, os.W_OK) for p in (real, real.parent))


def save(old: Source, new: Source) -> None:
    """Whole or not at all, through any link, and with the old mode, owner and extended attributes."""
    real = Path(os.path.realpath(old.path))
    try:
        (_overwrite if real.stat().st_nlink > 1 else _replace)(real, old, new)
    except OSError as error:
        raise FileError(old.name, f"cannot be written, so it was not fixed: {error.strerror}") from None


def _replace(path: Path, old: Source, new: Source) -> None:
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".trainguard-")
    os.close(descriptor)
    try:
        _write(Path(temporary), new.data)
        status = path.stat()
        with suppress(OSError, AttributeError):  # only root can give a file away, and Windows has no such call
            os.chown(temporary, status.st_uid, status.st_gid)
        shutil.copystat(path, temporary)
        os.utime(temporary)
        _require_unchanged(path, old)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _overwrite(path: Path, old: Source, new: Source) -> None:
    """A file with several names keeps them only if it is written in place."""
    if path.read_bytes() == new.data:
        return  # it was fixed under another of them
    _require_unchanged(path, old)
    try:
        _write(path, new.data)
    except BaseException:
        _write(path, old.data)
        raise


def _write(path: Path, data: bytes) -> None:
    # Not emptied first, so that on a full disk there is still room for the old text.
    with open(path, "r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def _require_unchanged(path: Path, old: Source) -> None:
    if path.read_bytes() != old.data:
        raise FileError(old.name, "changed while it was being checked, so it was not fixed; run again")


def diff(old: Source, new: Source) -> bytes:
    name = os.fsencode(old.name if old.path == STANDARD_INPUT else portable_path(old.path, Path.cwd()).lstrip("/"))
    # In the file's own bytes, and split as git splits them.
    before, after = (BytesIO(source.data).readlines() for source in (old, new))
    lines = [b"--- %s\n" % _header(b"a/" + name), b"+++ %s\n" % _header(b"b/" + name)]
    for hunk in _LineMatcher(None, before, after).get_grouped_opcodes():
        (_, start, _, new_start, _), (_, _, end, _, new_end) = hunk[0], hunk[-1]
        lines.append(b"@@ -%d,%d +%d,%d @@\n" % (start + 1, end - start, new_start + 1, new_end - new_start))
        for change, start, end, new_start, new_end in hunk:
            lines += [(b" " if change == "equal" else b"-") + line for line in before[start:end]]
            lines += [b"+" + line for line in after[new_start:new_end] if change != "equal"]
    return b"".join(line if line.endswith(b"\n") else line + _NO_LINE_END for line in lines)


class _LineMatcher(SequenceMatcher[bytes]):
    """After a change it goes on at the nearest line that both have. Seeking the longest run would be quadratic."""

    a: list[bytes]
    b: list[bytes]

    def get_matching_blocks(self) -> list[Match]:
        blocks, i, j = [], 0, 0
        while found := self._next_shared(i, j):
            (i, j), size = found, 0
            while i + size < len(self.a) and self.a[i + size : i + size + 1] == self.b[j + size : j + size + 1]:
                size += 1
            blocks.append(Match(i, j, size))
            i, j = i + size, j + size
        return [*blocks, Match(len(self.a), len(self.b), 0)]

    def _next_shared(self, i: int, j: int) -> tuple[int, int] | None:
        seen: tuple[dict[bytes, int], ...] = ({}, {})
        for step in range(max(len(self.a) - i, len(self.b) - j)):
            for lines, index, places in ((self.a, i + step, seen[0]), (self.b, j + step, seen[1])):
                if index < len(lines):
                    places.setdefault(line := lines[index], index)
                    if line in seen[0] and line in seen[1]:
                        return seen[0][line], seen[1][line]
        return None


def _header(name: bytes) -> bytes:
    if _NEEDS_ESCAPE.search(name):
        return b'"%s"' % _NEEDS_ESCAPE.sub(lambda match: b"\\%03o" % match[0][0], name)
    return name + b"\t" if b" " in name else name
