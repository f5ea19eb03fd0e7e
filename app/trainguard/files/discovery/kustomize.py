"""Recognising a kustomize patch, which holds only part of an object."""

import os
from contextlib import suppress
from pathlib import Path

from trainguard.edits import value_at
from trainguard.files.documents import parse_documents
from trainguard.files.sources import FileError, Source, name_of
from trainguard.files.values import text_at

_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_PATCH_LISTS = ("patches", "patchesStrategicMerge")


class Kustomizations:
    def __init__(self) -> None:
        self._patches: dict[Path, set[str]] = {}

    def patch_reason(self, path: Path) -> str | None:
        """kustomize loads patches only from its own folder and below, so only the folders above are asked."""
        absolute = os.path.abspath(path)
        for folder in Path(absolute).parents:
            if folder not in self._patches:
                self._patches[folder] = _patches_of(folder)
            if absolute in self._patches[folder]:
                return patch_advice(name_of(Path(os.path.relpath(folder))))
        return None


def patch_advice(folder: str = "DIR") -> str:
    return f"is a kustomize patch; check the result: kubectl kustomize {folder} | trainguard check -"


def _patches_of(folder: Path) -> set[str]:
    entries = []
    for path in filter(os.path.isfile, (folder / name for name in _NAMES)):
        with suppress(FileError):  # kustomize will say what is wrong with it
            for document in parse_documents(Source.read(path))[0]:
                lists = (value_at(document.value, (key,)) for key in _PATCH_LISTS)
                entries += [entry for listed in lists if isinstance(listed, list) for entry in listed]
    names = (entry if isinstance(entry, str) else text_at(entry, "path") for entry in entries)
    return {os.path.normpath(folder / name) for name in names}
