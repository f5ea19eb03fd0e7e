"""Recognising a template, and saying how to render it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trainguard.files.discovery.walking import TEMPLATE_NAME
from trainguard.files.sources import FileError, Source, name_of
from trainguard.files.syntax.building import PLACEHOLDER
from trainguard.files.values import fields_in

# Where no sound YAML has braces: at the start of a line, an item or an unquoted value.
_BARE_ACTION = re.compile(r"^[ \t]*(?:- +)?(?:[\w./-]+: +)?\{[{%#]", re.MULTILINE)
_EXPRESSION = re.compile(r"\{\{.{1,400}\}\}")
_HELM_WORD = re.compile(r"\.(?:Values|Release|Chart)\.")
# A finished job may have braces here, meant for a program or a sidecar.
_FREE_TEXT = {"command", "args", "env", "annotations", "lifecycle", "exec"}


def fails_as_template(source: Source, errors: Sequence[FileError]) -> bool:
    """Whether these errors come of its not being rendered."""
    if any(error.message == PLACEHOLDER for error in errors):
        return True
    return bool(errors and (TEMPLATE_NAME.search(source.name) or _BARE_ACTION.search(source.text)))


def is_unrendered(value: Any, source: Source) -> bool:
    """For an object that parses, as one does whose expressions are all in quotes."""
    if "{{" not in source.text:
        return False
    is_in_chart = "templates" in Path(os.path.abspath(source.path)).parts and _chart_of(source.path)
    is_template = is_in_chart or TEMPLATE_NAME.search(source.name)
    return any(
        isinstance(item, str) and _EXPRESSION.search(item) and (is_template or _FREE_TEXT.isdisjoint(path))
        for path, item in fields_in(value)
    )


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
