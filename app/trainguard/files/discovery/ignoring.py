"""What `.gitignore` files and `--exclude` leave out."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from trainguard.files.discovery.repositories import repository_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns(NamedTuple):
    # Absolute, and ending in a separator. The patterns are relative to it.
    folder: str
    spec: "GitIgnoreSpec"


def patterns_of(folder: Path, lines: Sequence[str]) -> list[Patterns]:
    if not lines:
        return []
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines([])
    for line in lines:
        with suppress(ValueError):  # git passes over a malformed pattern too
            spec += GitIgnoreSpec.from_lines([line])
    return [Patterns(os.path.join(os.path.abspath(folder), ""), spec)]


def gitignore_in(folder: Path) -> list[Patterns]:
    lines: list[str] = []
    for name in (".git/info/exclude", ".gitignore"):
        with suppress(OSError):
            lines += (folder / name).read_text("utf-8-sig", errors="surrogateescape").splitlines()
    return patterns_of(folder, [line for line in lines if line and not line.startswith("#")])


def gitignores_above(folder: Path) -> list[Patterns]:
    """Up to the top of the repository, or outside one up to the working folder."""
    folder = Path(os.path.abspath(folder))
    top = repository_of(folder) or Path.cwd()
    found = [p for parent in reversed(folder.parents) if parent.is_relative_to(top) for p in gitignore_in(parent)]
    # A folder that is asked for by name is wanted, though git ignores it.
    return [] if is_ignored(folder, found, is_folder=True) else found


def is_ignored(path: Path, layers: Sequence[Patterns], is_folder: bool = False) -> bool:
    """The last layer with a matching pattern decides."""
    absolute = os.path.abspath(path) if layers else ""
    for folder, spec in reversed(layers):
        if absolute.startswith(folder):
            verdict = spec.check_file(absolute.removeprefix(folder) + ("/" if is_folder else "")).include
            if verdict is not None:
                return verdict
    return False
