"""The files that some paths stand for, each once."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from trainguard.files.discovery.ignoring import Patterns, gitignore_in, gitignores_above, is_ignored, patterns_of
from trainguard.files.sources import STANDARD_INPUT

TEMPLATE_NAME = re.compile(r"\.(?:j2|jinja2?)$|\.(?:ya?ml|json)[-.](?:tpl|tmpl|gotmpl|template)$", re.IGNORECASE)
_SUFFIXES = (".yaml", ".yml", ".json")


class Found(NamedTuple):
    path: Path
    # Whether a person asked for this very file.
    is_named: bool


def find_files(paths: Iterable[Path], exclude: Sequence[str] = (), are_named: bool = True) -> list[Found]:
    """With `are_named` false, a tool chose the paths, and a file among them counts as found in a folder."""
    by_real_path: dict[str, Found] = {}
    for given in paths:
        excluded = patterns_of(Path(), exclude)
        if given != STANDARD_INPUT and os.path.isdir(given):
            files = [Found(path, False) for path in _below(given, excluded + patterns_of(given, exclude))]
        else:
            files = [Found(given, are_named)] if are_named or not is_ignored(given, excluded) else []
        for file in files:
            real_path = os.path.realpath(file.path)
            first = by_real_path.setdefault(real_path, file)
            if file.is_named or (first is not file and not first.is_named and first.path.is_symlink()):
                by_real_path[real_path] = file
    return list(by_real_path.values())


def _below(top: Path, excluded: list[Patterns]) -> Iterator[Path]:
    seen = set()
    waiting = deque([(top, gitignores_above(top))])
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
        ignored, subfolders = ignored + gitignore_in(folder), []
        for name in names:
            path = folder / name
            is_folder = os.path.isdir(path)
            is_wanted = is_folder or (_may_be_manifest(name) and os.path.isfile(path))
            if not is_wanted or is_ignored(path, ignored, is_folder) or is_ignored(path, excluded, is_folder):
                continue
            if not is_folder:
                yield path
            elif path.is_symlink():
                waiting.append((path, ignored))  # last, so that a folder is met under its own name if it can be
            else:
                subfolders.append((path, ignored))
        waiting.extendleft(reversed(subfolders))


def _may_be_manifest(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) or bool(TEMPLATE_NAME.search(name))
