"""Recognising a template or a kustomize patch, which cannot be checked as it is, and saying how to render it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from trainguard.edits import value_at
from trainguard.files.discovery import TEMPLATE_NAME
from trainguard.files.documents import parse_documents
from trainguard.files.objects import fields_in, text_at
from trainguard.files.parser import PLACEHOLDER
from trainguard.files.sources import FileError, Source, name_of

# Where no sound YAML has braces: at the start of a line, an item or an unquoted value.
_BARE_ACTION = re.compile(r"^[ \t]*(?:- +)?(?:[\w./-]+: +)?\{[{%#]", re.MULTILINE)
_EXPRESSION = re.compile(r"\{\{.{1,400}\}\}")
_HELM_WORD = re.compile(r"\.(?:Values|Release|Chart)\.")
# A finished job may have braces here, meant for a program or a sidecar.
_FREE_TEXT = {"command", "args", "env", "annotations", "lifecycle", "exec"}
_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_PATCH_LISTS = ("patches", "patchesStrategicMerge")


def fails_as_template(source: Source, errors: Sequence[FileError]) -> bool:
    """Whether these errors come of its not being rendered."""
    if any(error.message == PLACEHOLDER for error in errors):
        return True
    return bool(errors and (TEMPLATE_NAME.search(source.name) or _BARE_ACTION.search(source.text)))


def is_unrendered(value: Any, source: Source) -> bool:
    """For an object that parses, as one does whose expressions are all in quotes."""
    is_in_chart = "templates" in Path(os.path.abspath(source.path)).parts and _chart_of(source.path)
    is_template = is_in_chart or TEMPLATE_NAME.search(source.name)
    return any(
        isinstance(item, str) and _EXPRESSION.search(item) and (is_template or _FREE_TEXT.isdisjoint(path))
        for path, item in fields_in(value)
    )


@lru_cache(1)
def rendering_advice(source: Source) -> str:
    chart = _chart_of(source.path) if "{{" in source.text and "{%" not in source.text else None
    if chart or _HELM_WORD.search(source.text):
        return f"has Helm template placeholders; render it: helm template {chart or 'CHART'} | trainguard check -"
    if "{%" in source.text or source.name.endswith((".j2", ".jinja", ".jinja2")):
        return f"has Jinja template placeholders; render it: jinja2 {source.name} DATA | trainguard check -"
    return "has template placeholders; render it with its own tool, and pipe the result to trainguard check -"


def _chart_of(path: Path) -> str | None:
    for folder in Path(os.path.abspath(path)).parents:
        if os.path.isfile(folder / "Chart.yaml"):
            return name_of(Path(os.path.relpath(folder)))
    return None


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
