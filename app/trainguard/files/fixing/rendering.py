"""Writing a new value in the manner of the text around it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from yaml.nodes import ScalarNode
from yaml.resolver import Resolver

from trainguard.files.syntax.masking import VARIABLES
from trainguard.files.syntax.scalars import plain_scalar

_NEEDS_QUOTES = re.compile(r"""^[][?:,{}#&*!|>'"%@`\s]|^-(?!\S)|^---$|:(?!\S)|\s#|\s$""")
_NEEDS_QUOTES_IN_FLOW = re.compile(r"[][{},?:]")


class Manner(NamedTuple):
    # How far a mapping, and a list's dashes, are indented under their key.
    step: int = 2
    dash_step: int = 2
    quote: str = '"'
    # As in JSON, for keys too.
    quotes_all: bool = False
    colon: str = ": "
    comma: str = ", "


class Moved(NamedTuple):
    """A value that keeps its own text wherever that fits."""

    value: Any
    # From its key's colon to the end of its last line, for a block. Empty if it was not in one.
    after_colon: str
    # Without comments, for brackets. Empty if it cannot stand in any.
    bare: str
    # The indentation of its key.
    indent: int


def scalar(value: object, manner: Manner, in_flow: bool, quote: str = "") -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    if not (quote or manner.quotes_all) and _may_be_plain(value, in_flow):
        return value
    if (quote or manner.quote) == "'" and value.isprintable():
        return "'{}'".format(value.replace("'", "''"))
    return json.dumps(value, ensure_ascii=not value.isprintable())


def _may_be_plain(text: str, in_flow: bool) -> bool:
    if not text.isprintable() or _NEEDS_QUOTES.search(text) or plain_scalar(text) != text:
        return False
    # Other readers of the file take more words for numbers and dates than kubectl does.
    is_string: bool = Resolver().resolve(ScalarNode, text, (True, False)) == Resolver.DEFAULT_SCALAR_TAG  # type: ignore[no-untyped-call]
    return is_string and not (in_flow and _NEEDS_QUOTES_IN_FLOW.search(VARIABLES.sub("", text)))


def in_flow(value: Any, manner: Manner, margin: str | None = None) -> str:
    """On one line, unless `margin` gives the indentation of the line on which it starts."""
    if isinstance(value, Moved):
        shift = 0 if margin is None else len(margin) - value.indent
        return _shifted(value.bare, shift, (margin or " ")[0]) or in_flow(value.value, manner, margin)
    if not isinstance(value, dict | list | tuple):
        return scalar(value, manner, in_flow=True)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    inner = None if margin is None else margin + (margin or " ")[0] * manner.step
    entries = [flow_entry(key, item, manner, inner) for key, item in _items(value)]
    if inner is None or not entries:
        return f"{opening}{manner.comma.join(entries)}{closing}"
    return f"{opening}\n{inner}" + f",\n{inner}".join(entries) + f"\n{margin}{closing}"


def flow_entry(key: str | int, value: Any, manner: Manner, margin: str | None) -> str:
    label = "" if isinstance(key, int) else scalar(key, manner, in_flow=True) + manner.colon
    return label + in_flow(value, manner, margin)


def block_entry(key: str | int, value: Any, manner: Manner, indent: int) -> str:
    """It is to begin at that indentation."""
    if isinstance(key, str):
        return f"{scalar(key, manner, in_flow=False)}:{after_colon(value, manner, indent)}"
    value = value.value if isinstance(value, Moved) else value
    if isinstance(value, dict | list | tuple) and value:
        return "- " + _block_entries(value, manner, indent + 2)
    return f"-{after_colon(value, manner, indent)}"


def after_colon(value: Any, manner: Manner, indent: int) -> str:
    if isinstance(value, Moved):
        return _shifted(value.after_colon, indent - value.indent, " ") or f" {in_flow(value, manner)}"
    if not isinstance(value, dict | list | tuple):
        return f" {scalar(value, manner, in_flow=False)}"
    if not value:
        return f" {in_flow(value, manner)}"
    inner = indent + (manner.step if isinstance(value, dict) else manner.dash_step)
    return f"\n{' ' * inner}{_block_entries(value, manner, inner)}"


def _block_entries(value: Any, manner: Manner, indent: int) -> str:
    return f"\n{' ' * indent}".join(block_entry(key, item, manner, indent) for key, item in _items(value))


def _items(value: Any) -> Iterator[tuple[str | int, Any]]:
    yield from value.items() if isinstance(value, dict) else enumerate(value)


def _shifted(text: str, columns: int, blank: str) -> str:
    if columns >= 0:
        return re.sub(r"\n(?=.)", "\n" + blank * columns, text)
    return re.sub(rf"\n[ \t]{{0,{-columns}}}", "\n", text)
