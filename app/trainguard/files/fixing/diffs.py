"""A file's fixes as a patch that `git apply` takes."""

import os
import re
from difflib import diff_bytes, unified_diff
from io import BytesIO
from pathlib import Path

from trainguard.files.discovery.repositories import portable_path
from trainguard.files.sources import STANDARD_INPUT, Source

_NO_LINE_END = b"\n\\ No newline at end of file\n"
_NEEDS_ESCAPE = re.compile(rb'["\\\x00-\x1f\x7f]')


def diff(old: Source, new: Source) -> bytes:
    name = os.fsencode(old.name if old.path == STANDARD_INPUT else portable_path(old.path, Path.cwd()).lstrip("/"))
    # In the file's own bytes, and split as git splits them.
    before, after = (BytesIO(source.data).readlines() for source in (old, new))
    lines = diff_bytes(unified_diff, before, after, _header(b"a/" + name), _header(b"b/" + name))
    return b"".join(line if line.endswith(b"\n") else line + _NO_LINE_END for line in lines)


def _header(name: bytes) -> bytes:
    if _NEEDS_ESCAPE.search(name):
        return b'"%s"' % _NEEDS_ESCAPE.sub(lambda match: b"\\%03o" % match[0][0], name)
    return name + b"\t" if b" " in name else name
