"""Building one document from parser events, without recursion and within limits."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from yaml import events

from trainguard.files.scalars import plain_scalar
from trainguard.files.sources import MAX_FILE_BYTES, Position, Source
from trainguard.findings import FieldPath
from trainguard.text import quote

MAX_DEPTH = 100
# What aliases may add to one file: each value counts 1, plus 1 for every 16 characters of text.
MAX_ALIASED = MAX_FILE_BYTES // 16
PLACEHOLDER = "this looks like a template placeholder; render the template first"
_MERGE_KEY = "<<"
_STRING_TAGS = ("!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:binary")


@dataclass
class Document:
    source: Source
    start: Position
    value: Any = None
    # For each list and mapping, by id, where each of its entries begins.
    positions: dict[int, dict[str | int, Position]] = field(default_factory=dict)

    def locate(self, path: FieldPath) -> Position:
        """The place of a field, or of the nearest parent that the file has."""
        position, value = self.start, self.value
        for part in path:
            if part not in self.positions.get(id(value), {}):
                break
            position, value = self.positions[id(value)][part], value[part]
        return position


class _Node(NamedTuple):
    value: Any
    position: Position
    size: int = 1
    depth: int = 0


@dataclass
class _Open:
    """A list or mapping that has not ended yet."""

    value: Any
    position: Position
    anchor: str | None
    places: dict[str | int, Position] = field(default_factory=dict)
    key: _Node | None = None
    own_keys: dict[str, Position] = field(default_factory=dict)
    size: int = 1
    depth: int = 1


class Builder:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._aliased = 0
        # Ids are only unique among live objects, and a merged-in mapping is otherwise dropped.
        self._built: list[object] = []

    def build(self, stream: Iterable[Any], lines_before: int) -> Document | None:
        document = Document(self._source, Position(lines_before + 1, 1))
        stack: list[_Open] = []
        anchors: dict[str, _Node] = {}
        for event in stream:
            position = Position(lines_before + event.start_mark.line + 1, event.start_mark.column + 1)
            if isinstance(event, events.ScalarEvent):
                node, anchor = _Node(_scalar(event), position, 1 + len(event.value) // 16), event.anchor
            elif isinstance(event, events.CollectionStartEvent):
                self._limit_depth(len(stack) + 1, position)
                stack.append(_Open({} if isinstance(event, events.MappingStartEvent) else [], position, event.anchor))
                continue
            elif isinstance(event, events.CollectionEndEvent):
                done = stack.pop()
                document.positions[id(done.value)] = done.places
                self._built.append(done.value)
                node, anchor = _Node(done.value, done.position, done.size, done.depth), done.anchor
            elif isinstance(event, events.AliasEvent):
                node, anchor = self._alias(anchors, str(event.anchor), position, len(stack)), None
            else:
                continue
            if anchor:
                anchors[anchor] = node
            if stack:
                self._add(stack[-1], node, document)
            elif node.value is not None:
                document.value, document.start = node.value, node.position
        return None if document.value is None else document

    def _limit_depth(self, depth: int, position: Position) -> None:
        if depth > MAX_DEPTH:
            raise self._source.error(f"is nested more than {MAX_DEPTH} levels deep", position)

    def _alias(self, anchors: dict[str, _Node], name: str, position: Position, depth: int) -> _Node:
        if name not in anchors:
            raise self._source.error(f"the alias {quote(name)} has no complete anchor before it", position)
        node = anchors[name]
        self._limit_depth(depth + node.depth, position)
        self._aliased += node.size
        if self._aliased > MAX_ALIASED:
            raise self._source.error(f"aliases expand the file by more than {MAX_ALIASED:,} values", position)
        return node._replace(position=position)

    def _add(self, parent: _Open, node: _Node, document: Document) -> None:
        parent.size += node.size
        parent.depth = max(parent.depth, node.depth + 1)
        if isinstance(parent.value, list):
            parent.places[len(parent.value)] = node.position
            parent.value.append(node.value)
        elif parent.key is None:
            if isinstance(node.value, dict | list):
                is_template = "{{" in self._source.line(node.position.line)
                raise self._source.error(PLACEHOLDER if is_template else "a key must be text", parent.position)
            parent.key = node
        else:
            key, parent.key = parent.key, None
            if key.value == _MERGE_KEY:
                self._merge(parent, node, document)
                return
            name = key.value if isinstance(key.value, str) else str(key.value).lower()
            if name in parent.own_keys:
                message = f"duplicate key {quote(name)}, first set on line {parent.own_keys[name].line}; keep one"
                raise self._source.error(message, key.position)
            parent.value[name] = node.value
            parent.places[name] = parent.own_keys[name] = key.position

    def _merge(self, parent: _Open, node: _Node, document: Document) -> None:
        # As in kubectl, a merge also replaces the keys above it, and in a list the first mapping wins.
        for mapping in reversed(node.value) if isinstance(node.value, list) else [node.value]:
            if not isinstance(mapping, dict):
                raise self._source.error("<< can merge only mappings", node.position)
            parent.value.update(mapping)
            parent.places.update(document.positions[id(mapping)])


def _scalar(event: Any) -> Any:
    is_plain = event.tag not in _STRING_TAGS if event.tag else event.implicit[0]
    return plain_scalar(event.value) if is_plain else event.value
