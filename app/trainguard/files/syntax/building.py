"""Building one document from parser events, without recursion and within limits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from yaml import events

from trainguard.files.sources import MAX_FILE_BYTES, FileError, Source
from trainguard.files.syntax.masking import unmasked
from trainguard.files.syntax.nodes import ALIAS, BLOCK, FLOW, PLAIN, Entry, Node
from trainguard.files.syntax.scalars import plain_scalar
from trainguard.text import quote

MAX_DEPTH = 100
# What aliases may add to one file: each value counts 1, plus 1 for every 16 characters of text.
MAX_ALIASED = MAX_FILE_BYTES // 16
PLACEHOLDER = "this looks like a template placeholder; render the template first"
_MERGE_KEY = "<<"
_STRING_TAGS = ("!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:binary")


@dataclass(slots=True)
class _Open:
    """A list or mapping that has not ended yet."""

    node: Node
    key: Node | None = None
    own_keys: dict[str, Node] = field(default_factory=dict)


class Builder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._aliased = 0

    def build(self, stream: Iterable[Any], offset: int, known: Mapping[str, Node]) -> Node | None:
        """`offset` is where the parsed text begins in the source. `known` has the anchors from before it."""
        root, anchors = None, dict(known)
        stack: list[_Open] = []
        for event in stream:
            start, end = offset + event.start_mark.index, offset + event.end_mark.index
            if isinstance(event, events.ScalarEvent):
                node = self._scalar(event, start, end)
            elif isinstance(event, events.CollectionStartEvent):
                self._limit_depth(len(stack) + 1, start)
                empty: object = {} if isinstance(event, events.MappingStartEvent) else []
                stack.append(_Open(Node(empty, start, end, FLOW if event.flow_style else BLOCK, event.anchor, depth=1)))
                continue
            elif isinstance(event, events.CollectionEndEvent):
                node = stack.pop().node
                node.end = end if node.style == FLOW else node.entries[-1].node.end
            elif isinstance(event, events.AliasEvent):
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

    def _error(self, message: str, offset: int) -> FileError:
        return self.source.error(message, self.source.position(offset))

    def _scalar(self, event: Any, start: int, end: int) -> Node:
        text, style = unmasked(event.value), event.style or PLAIN
        if style in ("|", ">"):
            written = self.source.text[start:end]
            keeps_blank_lines = text.endswith("\n\n")
            end = start + len(written.removesuffix("\n") if keeps_blank_lines else written.rstrip())
        is_plain = event.tag not in _STRING_TAGS if event.tag else event.implicit[0]
        return Node(plain_scalar(text) if is_plain else text, start, end, style, event.anchor, size=1 + len(text) // 16)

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
        return replace(node, start=start, end=end, style=ALIAS, entries=[])

    def _add(self, opened: _Open, node: Node) -> None:
        parent, key = opened.node, opened.key
        parent.size += node.size
        parent.depth = max(parent.depth, node.depth + 1)
        if key is None and isinstance(parent.value, dict):
            if isinstance(node.value, dict | list):
                is_template = "{{" in self.source.line(self.source.position(node.start).line)
                raise self._error(PLACEHOLDER if is_template else "a key must be text", parent.start)
            opened.key = node
            return
        opened.key, entry = None, Entry(key, node)
        parent.entries.append(entry)
        if key is None:
            parent.children[len(parent.value)] = entry
            parent.value.append(node.value)
        elif key.value == _MERGE_KEY and key.style == PLAIN:
            self._merge(parent, node)
        else:
            name = key.value if isinstance(key.value, str) else str(key.value).lower()
            if first := opened.own_keys.get(name):
                line = self.source.position(first.start).line
                raise self._error(f"duplicate key {quote(name)}, first set on line {line}; keep one", key.start)
            parent.value[name], parent.children[name], opened.own_keys[name] = node.value, entry, key

    def _merge(self, parent: Node, node: Node) -> None:
        # As in kubectl, a merge also replaces the keys above it, and in a list the first mapping wins.
        mappings = [entry.node for entry in node.children.values()] if isinstance(node.value, list) else [node]
        for mapping in reversed(mappings):
            if not isinstance(mapping.value, dict):
                raise self._error("<< can merge only mappings", node.start)
            parent.value.update(mapping.value)
            parent.children.update(mapping.children)
