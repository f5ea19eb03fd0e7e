"""Reading the lines and habits of a text, and writing a new value in its style."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from yaml.nodes import ScalarNode
from yaml.resolver import Resolver

from trainguard.files.parser import BLOCK, FLOW, VARIABLES, Node, plain_scalar
from trainguard.files.placeholders import VARIABLE
from trainguard.files.sources import Source

QUOTES = ("'", '"')
_COMMENT = re.compile(r"#.*")
_NEEDS_QUOTES = re.compile(r"""^[][?:,{}#&*!|>'"%@`\s]|^-(?!\S)|^---$|:(?!\S)|\s#|\s$""")
_NEEDS_QUOTES_IN_FLOW = re.compile(r"[][{},?:]")
_PROPERTIES = re.compile(r"(?:[&!]\S*\s*(?:#.*\s*)*)*")
_TO_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*+(?=-)")
_TO_COMMA = re.compile(r"(?:\s|#.*)*+,")
_COLON = re.compile(r"\s*:")
_MARGIN = re.compile(r"[ \t]*")


class Style(NamedTuple):
    # How far a mapping, and a list's dashes, are indented under their key.
    step: int = 2
    dash_step: int = 2
    quote: str = '"'
    # As in JSON, for keys too.
    quotes_all: bool = False
    colon: str = ": "
    comma: str = ", "


class Moved(NamedTuple):
    """A value that keeps its own text."""

    # From its key's colon to the end of its last line, for a block. Empty if it was not in one.
    after_colon: str
    # As it can stand in brackets.
    bare: str
    # The indentation and the quotes of its key.
    indent: int
    quote: str


def scalar(value: object, style: Style, in_flow: bool, quote: str = "") -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    if not (quote or style.quotes_all) and _may_be_plain(value, in_flow):
        return value
    if (quote or style.quote) == "'" and value.isprintable():
        return "'{}'".format(value.replace("'", "''"))
    return json.dumps(value, ensure_ascii=not value.isprintable())


def _may_be_plain(text: str, in_flow: bool) -> bool:
    if not text.isprintable() or _NEEDS_QUOTES.search(text) or (in_flow and not fits_in_flow(text)):
        return False
    # Filled in, `${N}` may be a number. Other readers take more words for numbers and dates than kubectl does.
    filled = VARIABLE.sub("1", text)
    is_string: bool = Resolver().resolve(ScalarNode, filled, (True, False)) == Resolver.DEFAULT_SCALAR_TAG  # type: ignore[no-untyped-call]
    return is_string and plain_scalar(filled) == filled


def fits_in_flow(plain: str) -> bool:
    return not _NEEDS_QUOTES_IN_FLOW.search(VARIABLES.sub("", plain))


def in_flow(value: Any, style: Style, margin: str | None = None) -> str:
    """On one line, unless `margin` gives the indentation of the line on which it starts."""
    if isinstance(value, Moved):
        shift = 0 if margin is None else len(margin) - value.indent
        return _shifted(value.bare, shift, (margin or " ")[0])
    if not isinstance(value, dict | list | tuple):
        return scalar(value, style, in_flow=True)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    inner = None if margin is None else margin + (margin or " ")[0] * style.step
    entries = [flow_entry(key, item, style, inner) for key, item in _items(value)]
    if inner is None or not entries:
        return f"{opening}{style.comma.join(entries)}{closing}"
    return f"{opening}\n{inner}" + f",\n{inner}".join(entries) + f"\n{margin}{closing}"


def flow_entry(key: str | int, value: Any, style: Style, margin: str | None) -> str:
    label = "" if isinstance(key, int) else _key(key, value, style, in_flow=True) + style.colon
    return label + in_flow(value, style, margin)


def block_entry(key: str | int, value: Any, style: Style, indent: int) -> str:
    """It is to begin at that indentation."""
    if isinstance(key, str):
        return f"{_key(key, value, style, in_flow=False)}:{after_colon(value, style, indent)}"
    if isinstance(value, Moved):
        return f"- {in_flow(value, style)}"
    if isinstance(value, dict | list | tuple) and value:
        return "- " + _block_entries(value, style, indent + 2)
    return f"-{after_colon(value, style, indent)}"


def after_colon(value: Any, style: Style, indent: int) -> str:
    if isinstance(value, Moved):
        return _shifted(value.after_colon, indent - value.indent, " ") or f" {in_flow(value, style)}"
    if not isinstance(value, dict | list | tuple):
        return f" {scalar(value, style, in_flow=False)}"
    if not value:
        return f" {in_flow(value, style)}"
    inner = indent + (style.step if isinstance(value, dict) else style.dash_step)
    return f"\n{' ' * inner}{_block_entries(value, style, inner)}"


def _key(key: str, value: Any, style: Style, in_flow: bool) -> str:
    return scalar(key, Style(), in_flow, value.quote) if isinstance(value, Moved) else scalar(key, style, in_flow)


def _block_entries(value: Any, style: Style, indent: int) -> str:
    return f"\n{' ' * indent}".join(block_entry(key, item, style, indent) for key, item in _items(value))


def _items(value: Any) -> Iterator[tuple[str | int, Any]]:
    yield from value.items() if isinstance(value, dict) else enumerate(value)


def _shifted(text: str, columns: int, blank: str) -> str:
    if columns >= 0:
        return re.sub(r"\n(?=.)", "\n" + blank * columns, text)
    return re.sub(rf"\n[ \t]{{0,{-columns}}}", "\n", text)


class Replacement(NamedTuple):
    start: int
    end: int
    text: str = ""


def replaced(text: str, replacements: Sequence[Replacement]) -> str:
    pieces, done = [], 0
    for start, end, new in sorted(replacements, key=lambda replacement: replacement[:2]):
        pieces += [text[done:start], new]
        done = max(done, end)
    return "".join(pieces) + text[done:]


class Layout:
    def __init__(self, source: Source) -> None:
        self.text, self._source = source.text, source
        self._known_habits: dict[Node, dict[str, object]] = {}

    def line_start(self, offset: int) -> int:
        return self._source.line_span(offset)[0]

    def line_end(self, offset: int) -> int:
        return self._source.line_span(offset)[1]

    def column(self, offset: int) -> int:
        return offset - self.line_start(offset)

    def margin(self, offset: int) -> str:
        """The indentation of its line."""
        start = self.line_start(offset)
        return self.text[start : self._past(_MARGIN, start)]

    def starts_line(self, offset: int) -> bool:
        return self.column(offset) == len(self.margin(offset))

    def content_start(self, node: Node) -> int:
        """Past any anchor and tag."""
        return min(self._past(_PROPERTIES, node.start), node.end)

    def past_colon(self, key: Node) -> int:
        return self._past(_COLON, key.end)

    def past_comma(self, node: Node) -> int:
        """Its own end, if no comma follows."""
        return self._past(_TO_COMMA, node.end)

    def entry_start(self, parent: Node, index: int) -> int:
        """Where its key or its dash is."""
        if parent.style == FLOW or parent.entries[index].key:
            return parent.entries[index].head
        return self._past(_TO_DASH, parent.entries[index - 1].end if index else parent.start)

    def indent(self, block: Node) -> int:
        return self.column(self.entry_start(block, 0))

    def block_end(self, node: Node, indent: int) -> int:
        """The end of its last line, or of the comments after it that are indented further than its key."""
        return self._past(re.compile(rf"(?:\n {{{indent + 1},}}#.*)*"), self.line_end(node.end))

    def comments(self, root: Node) -> list[tuple[int, str]]:
        """Each with its offset, in order."""
        found: list[re.Match[str]] = []
        done = 0
        for node in root.walk():
            if node.style not in (BLOCK, FLOW):
                start = self.content_start(node)
                found += _COMMENT.finditer(self.text, done, self.line_end(start) if node.style in ("|", ">") else start)
                done = node.end
        return [(match.start(), match[0].rstrip()) for match in (*found, *_COMMENT.finditer(self.text, done))]

    def style(self, near: Node, root: Node) -> Style:
        """Each habit is taken from the first example of it, in the node or else anywhere."""
        habits = self._habits_in(root) | self._habits_in(near)
        if near.style == BLOCK:
            habits["quotes_all"] = False
        if habits.get("quotes_all"):
            habits["quote"] = '"'
        else:
            habits["colon"] = ": "
        return Style(**habits)

    def _habits_in(self, top: Node) -> dict[str, Any]:
        if top not in self._known_habits:
            habits: dict[str, object] = {}
            for node in top.walk():
                if node.style in QUOTES:
                    habits.setdefault("quote", node.style)
                for entry in node.entries:
                    habits = self._habits(node, entry) | habits
                if node.style == FLOW and "comma" not in habits:
                    gaps = (self.text[one.end : other.head] for one, other in pairwise(node.entries))
                    if comma := next((gap for gap in gaps if gap in (",", ", ")), None):
                        habits["comma"] = comma
            self._known_habits[top] = habits
        return self._known_habits[top]

    def _habits(self, parent: Node, node: Node) -> dict[str, object]:
        if (key := node.key) is None:
            return {}
        if parent.style == BLOCK:
            if node.style != BLOCK:
                return {}
            return {"step" if isinstance(node.value, dict) else "dash_step": self.indent(node) - self.column(key.start)}
        habits: dict[str, object] = {"quotes_all": key.style == '"'}
        if (colon := self.text[key.end : node.start]) in (":", ": ", " : ", ":  "):
            habits["colon"] = colon
        if node.entries and "\n" in self.text[node.start : node.entries[0].head]:
            habits["step"] = max(len(self.margin(node.entries[0].head)) - len(self.margin(key.start)), 1)
        return habits

    def _past(self, pattern: re.Pattern[str], offset: int) -> int:
        match = pattern.match(self.text, offset)
        return match.end() if match else offset
