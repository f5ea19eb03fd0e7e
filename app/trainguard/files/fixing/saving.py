"""Putting a fixed file in the old one's place."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from trainguard.files.sources import STANDARD_INPUT, FileError, Source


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
    """At once or not at all, through any link, and with the old mode and owner."""
    real, temporary = Path(os.path.realpath(old.path)), None
    try:
        with tempfile.NamedTemporaryFile(dir=real.parent, prefix=".trainguard-", delete=False) as file:
            temporary = file.name
            file.write(new.data)
            file.flush()
            os.fsync(file.fileno())
        status = real.stat()
        with suppress(OSError, AttributeError):  # only root can give a file away, and Windows has no such call
            os.chown(temporary, status.st_uid, status.st_gid)
        os.chmod(temporary, stat.S_IMODE(status.st_mode))
        if real.read_bytes() != old.data:
            raise FileError(old.name, "changed while it was being checked, so it was not fixed; run again")
        os.replace(temporary, real)
    except OSError as error:
        raise FileError(old.name, f"cannot be written, so it was not fixed: {error.strerror}") from None
    finally:
        if temporary:
            Path(temporary).unlink(missing_ok=True)
