"""Where a file lies in its git repository."""

import os
from pathlib import Path


def repository_of(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.exists(folder / ".git")), None)


def portable_path(path: Path, base: Path) -> str:
    """With links resolved, as git knows the file: from `base`, or else from its own repository, or else in full."""
    real = Path(os.path.realpath(path))
    top = base if real.is_relative_to(base) else repository_of(real)
    return (real.relative_to(top) if top else real).as_posix()
