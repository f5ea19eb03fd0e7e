"""The files that some paths stand for, each once, less what git ignores and `--exclude` leaves out."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from trainguard.files.sources import STANDARD_INPUT

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

TEMPLATE_NAME = re.compile(r"\.(?:j2|jinja2?)$|\.(?:ya?ml|json)[-.](?:tpl|tmpl|gotmpl|template)$", re.IGNORECASE)
_SUFFIXES = (".yaml", ".yml", ".json")


class _Patterns(NamedTuple):
    # Absolute, and ending in a separator. The patterns are relative to it.
    folder: str
    spec: "GitIgnoreSpec"


class Found(NamedTuple):
    path: Path
    # Whether a person asked for this very file.
    is_named: bool


def find_files(paths: Iterable[Path], exclude: Sequence[str] = (), are_named: bool = True) -> list[Found]:
    """With `are_named` false, a tool chose the paths, and a file among them counts as found in a folder."""
    by_real_path: dict[str, Found] = {}
    excluded = _patterns_of(Path(), exclude)
    for given in paths:
        if given != STANDARD_INPUT and os.path.isdir(given):
            files = [Found(path, False) for path in _below(given, excluded + _patterns_of(given, exclude))]
        else:
            files = [Found(given, are_named)] if are_named or not _is_ignored(given, excluded) else []
        for file in files:
            real_path = os.path.realpath(file.path)
            first = by_real_path.setdefault(real_path, file)
            if file.is_named or (first is not file and not first.is_named and first.path.is_symlink()):
                by_real_path[real_path] = file
    return list(by_real_path.values())


def _below(top: Path, excluded: list[_Patterns]) -> Iterator[Path]:
    seen, index = set(), _GitIndex()
    waiting = deque([(top, _gitignores_above(top))])
    while waiting:
        folder, ignored = waiting.popleft()
        if (real_path := os.path.realpath(folder)) in seen:
            continue
        seen.add(real_path)
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        except OSError:
            yield folder  # reading it fails, with the reason
            continue
        ignored, subfolders = ignored + _gitignore_in(folder), []
        for name in names:
            path = folder / name
            is_folder = os.path.isdir(path)
            is_wanted = is_folder or (_may_be_manifest(name) and os.path.isfile(path))
            if not is_wanted or _is_ignored(path, excluded, is_folder):
                continue
            if _is_ignored(path, ignored, is_folder) and not index.may_track(Path(real_path), name):
                continue
            if not is_folder:
                yield path
            elif path.is_symlink():
                waiting.append((path, ignored))  # last, so that a folder is met under its own name if it can be
            else:
                subfolders.append((path, ignored))
        waiting.extendleft(reversed(subfolders))


class _GitIndex:
    """git ignores no file that it tracks."""

    def __init__(self) -> None:
        self._by_repository: dict[Path, set[str] | None] = {}

    def may_track(self, folder: Path, name: str) -> bool:
        """The file, or one below that folder. Where git cannot tell, a file is checked rather than passed over."""
        if (top := repository_of(folder)) is None:
            return False
        if top not in self._by_repository:
            self._by_repository[top] = _tracked_in(top)
        tracked = self._by_repository[top]
        return tracked is None or (folder / name).relative_to(top).as_posix() in tracked


def _tracked_in(top: Path) -> set[str] | None:
    """The files and their folders, from the top."""
    if (top / ".git").is_dir() and not (top / ".git" / "index").exists():
        return set()
    import subprocess

    # A repository's own config could name a program as its fsmonitor. A hook's variables are for its own repository.
    command = ["git", "-c", "core.fsmonitor=false", "--git-dir=.git", "--work-tree=.", "ls-files", "-z"]
    environment = {name: value for name, value in os.environ.items() if name != "GIT_INDEX_FILE"}
    try:
        listed = subprocess.run(
            command, cwd=top, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    tracked: set[str] = set()
    for name in os.fsdecode(listed.stdout).split("\0"):
        while name and name not in tracked:
            tracked.add(name)
            name = name.rpartition("/")[0]
    return tracked


def _may_be_manifest(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) or bool(TEMPLATE_NAME.search(name))


def _patterns_of(folder: Path, lines: Sequence[str]) -> list[_Patterns]:
    if not lines:
        return []
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError):  # git passes over a malformed pattern too
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return [_Patterns(os.path.join(os.path.abspath(folder), ""), GitIgnoreSpec(patterns))]


def _gitignore_in(folder: Path) -> list[_Patterns]:
    lines: list[str] = []
    for name in (".git/info/exclude", ".gitignore"):
        with suppress(OSError):
            lines += (folder / name).read_text("utf-8-sig", errors="surrogateescape").splitlines()
    return _patterns_of(folder, [line for line in lines if line and not line.startswith("#")])


def _gitignores_above(folder: Path) -> list[_Patterns]:
    """Up to the top of the repository, or outside one up to the working folder."""
    folder = Path(os.path.abspath(folder))
    top = repository_of(folder) or Path.cwd()
    found = [p for parent in reversed(folder.parents) if parent.is_relative_to(top) for p in _gitignore_in(parent)]
    # A folder that is asked for by name is wanted, though git ignores it.
    return [] if _is_ignored(folder, found, is_folder=True) else found


def _is_ignored(path: Path, layers: Sequence[_Patterns], is_folder: bool = False) -> bool:
    """The last layer with a matching pattern decides."""
    absolute = os.path.abspath(path) if layers else ""
    for folder, spec in reversed(layers):
        if absolute.startswith(folder):
            verdict = spec.check_file(absolute.removeprefix(folder) + ("/" if is_folder else "")).include
            if verdict is not None:
                return verdict
    return False


def repository_of(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.exists(folder / ".git")), None)


def portable_path(path: Path, base: Path) -> str:
    """With links resolved, as git knows the file: from `base`, or else from its own repository, or else in full."""
    real = Path(os.path.realpath(path))
    top = base if real.is_relative_to(base) else repository_of(real)
    return (real.relative_to(top) if top else real).as_posix()
