"""Reading the lines, indentation and habits of a text around its nodes."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from trainguard.files.fixing.rendering import Manner
from trainguard.files.syntax.nodes import BLOCK, FLOW, Entry, Node

_PROPERTIES = re.compile(r"(?:[&!]\S*\s*(?:#.*\s*)*)*")
_TO_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*+(?=-)")
_TO_COMMA = re.compile(r"(?:\s|#.*)*+,")
_COLON = re.compile(r"\s*:")
_MARGIN = re.compile(r"[ \t]*")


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
    def __init__(self, text: str) -> None:
        self.text = text

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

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
            return parent.entries[index].start
        return self._past(_TO_DASH, parent.entries[index - 1].node.end if index else parent.start)

    def indent(self, block: Node) -> int:
        return self.column(self.entry_start(block, 0))

    def block_end(self, node: Node, indent: int) -> int:
        """The end of its last line, or of the comments after it that are indented further than its key."""
        return self._past(re.compile(rf"(?:\n {{{indent + 1},}}#.*)*"), self.line_end(node.end))

    def comment_after(self, node: Node) -> str:
        rest = self.text[node.end : self.line_end(node.end)].lstrip()
        return rest if rest.startswith("#") else ""

    def manner(self, near: Node, root: Node) -> Manner:
        """Each habit is taken from the first example of it, in the node or else anywhere."""
        habits: dict[str, object] = {}
        for node in chain(near.walk(), root.walk()):
            if node.style in ("'", '"'):
                habits.setdefault("quote", node.style)
            for entry in node.entries:
                habits = self._habits(node, entry) | habits
            if node.style == FLOW and "comma" not in habits:
                gaps = (self.text[one.node.end : other.start] for one, other in pairwise(node.entries))
                if comma := next((gap for gap in gaps if gap in (",", ", ")), None):
                    habits["comma"] = comma
        if near.style == BLOCK:
            habits["quotes_all"] = False
        if habits.get("quotes_all"):
            habits["quote"] = '"'
        else:
            habits["colon"] = ": "
        return Manner(**habits)  # type: ignore[arg-type]

    def _habits(self, parent: Node, entry: Entry) -> dict[str, object]:
        key, node = entry
        if key is None:
            return {}
        if parent.style == BLOCK:
            if node.style != BLOCK:
                return {}
            return {"step" if isinstance(node.value, dict) else "dash_step": self.indent(node) - self.column(key.start)}
        habits: dict[str, object] = {"quotes_all": key.style == '"'}
        if (colon := self.text[key.end : node.start]) in (":", ": ", " : ", ":  "):
            habits["colon"] = colon
        if node.entries and "\n" in self.text[node.start : node.entries[0].start]:
            habits["step"] = max(len(self.margin(node.entries[0].start)) - len(self.margin(key.start)), 1)
        return habits

    def _past(self, pattern: re.Pattern[str], offset: int) -> int:
        match = pattern.match(self.text, offset)
        return match.end() if match else offset
