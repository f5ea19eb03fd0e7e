"""YAML and JSON text as a tree that knows where each value is written."""

import json
import math
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import yaml
from yaml import Mark, events

from trainguard.edits import FieldPath
from trainguard.files.sources import MAX_FILE_BYTES, FileError, Position, Source
from trainguard.text import quote

# A scalar's style is its first character, or PLAIN. DETACHED is a value parsed out of a quoted or folded string.
PLAIN, BLOCK, FLOW, ALIAS, DETACHED = "", "block", "flow", "alias", "detached"
_DIRECTIVE = re.compile(r"^%(?=YAML |TAG )", re.MULTILINE)
_TEMPLATE_MARK = re.compile(r"\{\{|\{%|^\s*\$[{\w]|%\w+%|<%|@\w+@")
# What text that was copied from a page has, and the parser cannot name. Each pattern ends at the culprit.
_COPYING_SLIPS = {
    re.compile(r"[ -]*+(?:[\w./-]+:)?\xa0"): "this is a no-break space (U+00A0); use an ordinary one",
    re.compile(r"`(?=``)"): "this is a Markdown code fence; remove the line",
    re.compile(r"\s*/(?=/ |\*)"): "neither JSON nor YAML has such comments; remove it",
}
MAX_DEPTH = 100
# What aliases may add to one file: each value counts 1, plus 1 for every 16 characters of text.
MAX_ALIASED = MAX_FILE_BYTES // 16
PLACEHOLDER = "this looks like a template placeholder; render the template first"
_MERGE_KEY = "<<"
_STRING_TAGS = ("!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:binary")
# By the id of a list or mapping, where each of its entries starts. It takes a tenth of the memory of the tree.
Starts = dict[int, Sequence[int]]
Scalar = str | int | float | bool | None
_MEANINGS = {True: ("y", "yes", "true", "on"), False: ("n", "no", "false", "off"), None: ("null", "~", "")}
_WORDS = {
    spelling: value
    for value, words in _MEANINGS.items()
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO]?[0-7]{1,22}|0|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{}]|[^][{}\s,:"]+')
_NEXT_VALUE = re.compile(r"\S")
_NAMED = r"\$\{[A-Za-z_][\w.]*(?::?[-=?+][\w./:-]*)?\}"
VARIABLES = re.compile(_NAMED)
# For Argo, whose `{{...}}` stands for one value.
VARIABLES_AND_EXPRESSIONS = re.compile(_NAMED + r"|\{\{[^\n]{1,400}?\}\}")
# Characters for private use, one for one, so that offsets hold.
_HIDE = {ord(character): 0xF0000 + ord(character) for character in "{}[],:#"}
_SHOW = {hidden: shown for shown, hidden in _HIDE.items()}


class Node(msgspec.Struct, eq=False, gc=False):
    value: Any
    # Offsets into the text. Any anchor and tag are inside, and the comments that follow are not.
    start: int
    end: int
    style: str
    anchor: str | None = None
    # With aliases expanded.
    size: int = 1
    depth: int = 0
    # None in a list, and at the top.
    key: "Node | None" = None
    # As written, merge keys included.
    entries: list["Node"] = []
    # By key or index, with what is merged in.
    children: dict[str | int, "Node"] = {}

    @property
    def head(self) -> int:
        """Where its key starts, if it has one."""
        return (self.key or self).start

    def along(self, path: FieldPath) -> list["Node"]:
        """This node and those that lead to a field, as far as they exist."""
        way = [self]
        for part in path:
            if part not in way[-1].children:
                break
            way.append(way[-1].children[part])
        return way

    def at(self, path: FieldPath) -> "Node | None":
        way = self.along(path)
        return way[-1] if len(way) > len(path) else None

    def walk(self) -> Iterator["Node"]:
        """This node and those written inside it."""
        yield self
        for node in self.entries:
            if node.key:
                yield node.key
            yield from node.walk()


def parse(
    builder: "Builder",
    text: str,
    offset: int,
    placeholders: re.Pattern[str] = VARIABLES,
    known: Mapping[str, Node] = {},
) -> Node | None:
    """The one document in `text`, which stands at `offset` in the builder's source. None if it is empty."""
    if len(json_spans(text)) == 1:
        return builder.build(_json_events(text), offset, known)
    try:
        parser = yaml.CBaseLoader(_masked(_DIRECTIVE.sub("#", text) if "%" in text else text, placeholders))
        return builder.build(iter(parser.get_event, None), offset, known)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(builder.source, error, offset) from None
    except yaml.reader.ReaderError as error:  # in a string that is parsed in its turn
        raise builder.source.error(f"syntax error: {error.reason}", builder.source.position(offset)) from None


def _syntax_error(source: Source, error: yaml.MarkedYAMLError, offset: int) -> FileError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    positions = [source.position(offset + mark.index) for mark in marks]
    # A placeholder on a line of its own is taken for a key, and missed only on the next line.
    for position in positions if "simple key" in (error.context or "") else positions[:1]:
        if _TEMPLATE_MARK.search(source.line(position.line)):
            return source.error(PLACEHOLDER, position)
    if "\t" in source.line(positions[0].line)[: positions[0].column]:
        return source.error("syntax error: YAML cannot be indented with a tab; use spaces", positions[0])
    # The parser may take it for part of a word, and stumble only later.
    for line in (source.position(offset).line, positions[0].line - 1, positions[0].line):
        for pattern, message in _COPYING_SLIPS.items():
            if slip := pattern.match(source.line(line)):
                return source.error(f"syntax error: {message}", Position(line, slip.end()))
    context = f" ({error.context} from line {positions[-1].line})" if error.context else ""
    return source.error(f"syntax error: {error.problem}{context}", positions[0])


class _Open(msgspec.Struct):
    """A list or mapping that has not ended yet."""

    node: Node
    key: Node | None = None
    own_keys: dict[str, Node] = {}


class Builder:
    """Builds documents from parser events, without recursion and within limits."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._aliased = 0
        # Each key that is set again, with the first. As in kubectl, the last one holds.
        self.duplicates: list[tuple[Node, Node]] = []
        self.starts: Starts = {}

    def build(self, stream: Iterable[Any], offset: int, known: Mapping[str, Node]) -> Node | None:
        """`offset` is where the parsed text begins in the source. `known` has the anchors from before it."""
        root, anchors = None, dict(known)
        stack: list[_Open] = []
        for event in stream:
            start, end, kind = offset + event.start_mark.index, offset + event.end_mark.index, type(event)
            if kind is events.ScalarEvent:
                node = self._scalar(event, start, end)
            elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
                self._limit_depth(len(stack) + 1, start)
                empty: object = {} if kind is events.MappingStartEvent else []
                stack.append(_Open(Node(empty, start, end, FLOW if event.flow_style else BLOCK, event.anchor, depth=1)))
                continue
            elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
                node = stack.pop().node
                node.end = end if node.style == FLOW else node.entries[-1].end
                self.starts[id(node.value)] = array("I", [(item.key or item).start for item in node.children.values()])
            elif kind is events.AliasEvent:
                node = self._alias(anchors, str(event.anchor), start, end, len(stack))
            else:
                continue
            if node.anchor and node.style != ALIAS:
                anchors[node.anchor] = node
            if stack:
                self._add(stack[-1], node)
            elif node.value is not None:
                root = node
        return root

    def duplicate_error(self, key: Node, first: Node) -> FileError:
        line = self.source.position(first.start).line
        return self._error(f"duplicate key {quote(str(key.value))}, first set on line {line}; keep one", key.start)

    def _error(self, message: str, offset: int) -> FileError:
        return self.source.error(message, self.source.position(offset))

    def _scalar(self, event: Any, start: int, end: int) -> Node:
        text, style = event.value, event.style or PLAIN
        if not text.isascii():
            text = text.translate(_SHOW)
        if style in ("|", ">"):
            written = self.source.text[start:end]
            keeps_blank_lines = text.endswith("\n\n")
            end = start + len(written.removesuffix("\n") if keeps_blank_lines else written.rstrip())
        is_plain = event.tag not in _STRING_TAGS if event.tag else event.implicit[0]
        return Node(plain_scalar(text) if is_plain else text, start, end, style, event.anchor, 1 + len(text) // 16)

    def _limit_depth(self, depth: int, offset: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(f"is nested more than {MAX_DEPTH} levels deep", offset)

    def _alias(self, anchors: dict[str, Node], name: str, start: int, end: int, depth: int) -> Node:
        if name not in anchors:
            raise self._error(f"the alias {quote(name)} has no complete anchor before it", start)
        node = anchors[name]
        self._limit_depth(depth + node.depth, start)
        self._aliased += node.size
        if self._aliased > MAX_ALIASED:
            raise self._error(f"aliases expand the file by more than {MAX_ALIASED:,} values", start)
        return msgspec.structs.replace(node, start=start, end=end, style=ALIAS, key=None, entries=[])

    def _add(self, opened: _Open, node: Node) -> None:
        parent, key = opened.node, opened.key
        parent.size += node.size
        if key is None and isinstance(parent.value, dict):
            if node.depth:
                is_template = "{{" in self.source.line(self.source.position(node.start).line)
                raise self._error(PLACEHOLDER if is_template else "a key must be text", parent.start)
            opened.key = node
            return
        if node.depth >= parent.depth:
            parent.depth = node.depth + 1
        opened.key, node.key = None, key
        parent.entries.append(node)
        if key is None:
            parent.children[len(parent.value)] = node
            parent.value.append(node.value)
        elif key.value == _MERGE_KEY and key.style == PLAIN:
            self._merge(parent, node)
        else:
            name = key.value if isinstance(key.value, str) else str(key.value).lower()
            if first := opened.own_keys.get(name):
                self.duplicates.append((key, first))
                old, new = parent.value[name], node.value
                if old is not None and new is not None and old != new:
                    raise self.duplicate_error(key, first)
            parent.value[name], parent.children[name], opened.own_keys[name] = node.value, node, key

    def _merge(self, parent: Node, node: Node) -> None:
        # As in kubectl, a merge also replaces the keys above it, and in a list the first mapping wins.
        mappings = list(node.children.values()) if isinstance(node.value, list) else [node]
        for mapping in reversed(mappings):
            if not isinstance(mapping.value, dict):
                raise self._error("<< can merge only mappings", node.start)
            parent.value.update(mapping.value)
            parent.children.update(mapping.children)


def plain_scalar(text: str) -> Scalar:
    """What it means to kubectl. PyYAML reads `1:3` as 63, dates as dates, and `y` and `1e-4` as strings."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 8 if re.fullmatch(r"[-+]?0[0-7]+", digits) else 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # On its way through JSON, 2.0 becomes 2.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def json_spans(text: str) -> list[tuple[int, int]]:
    """Where each value starts and ends. There are none unless the text is all JSON."""
    if not text.lstrip().startswith(("{", "[")):
        return []
    spans, decoder, end = [], json.JSONDecoder(), 0
    while value := _NEXT_VALUE.search(text, end):
        try:
            _, end = decoder.raw_decode(text, value.start())
        except (ValueError, RecursionError):
            return []  # YAML can begin so too, and its parser says where a fault is
        spans.append((value.start(), end))
    return spans


def _json_events(text: str) -> Iterator[events.Event]:
    """libyaml reads most JSON, but not escaped surrogate pairs or objects back to back."""
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        start, end = Mark("", match.start(), 0, 0, None, 0), Mark("", match.end(), 0, 0, None, 0)
        if token == "{":
            yield events.MappingStartEvent(None, None, True, start, end, flow_style=True)
        elif token == "[":
            yield events.SequenceStartEvent(None, None, True, start, end, flow_style=True)
        elif token in "]}":
            yield (events.MappingEndEvent if token == "}" else events.SequenceEndEvent)(start, end)
        elif token[0] == '"':
            # As in Go, half of a surrogate pair is replaced.
            value = json.loads(token).encode(errors="replace").decode()
            yield events.ScalarEvent(None, None, (False, True), value, start, end, style='"')
        else:
            yield events.ScalarEvent(None, None, (True, False), token, start, end)


def _masked(text: str, placeholders: re.Pattern[str]) -> str:
    """`{replicas: ${N}}` is not YAML until it is rendered. Hiding a placeholder's punctuation makes it one word."""
    return placeholders.sub(lambda match: match[0].translate(_HIDE), text)
