"""Splitting a file into documents. A fault in one does not hide the others."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

from trainguard.edits import FieldPath, value_at
from trainguard.files.objects import ARGO_GROUP, names_training_kind
from trainguard.files.parser import (
    ALIAS,
    DETACHED,
    PLAIN,
    VARIABLES_AND_EXPRESSIONS,
    Builder,
    Node,
    Starts,
    json_spans,
    parse,
)
from trainguard.files.sources import FileError, Position, Source

# At the start of a line. With ^ in front, the search would stop at every character.
_DOCUMENT_START = re.compile(r"---(?<![^\n]---)(?=\s|\Z)")
_SUBMITTING_ACTIONS = ("create", "apply", "replace")
_LEADING_DOCUMENT_START = re.compile(r"\A((?:\s|#.*)*+)---")


@dataclass(eq=False)
class Document:
    source: Source
    value: Any
    span: tuple[int, int] = (0, 0)
    # Where the value begins, past any comments.
    offset: int = 0
    # Whether it has a key twice, where one of the two is empty or both are the same.
    has_duplicates: bool = False
    starts: Starts = field(default_factory=dict)

    @property
    def root(self) -> Node:
        return _root_of(self)

    @cached_property
    def shared(self) -> dict[str, Node]:
        """The nodes that aliases refer to, by anchor."""
        return {node.anchor: node for node in self.root.walk() if node.anchor and node.style == ALIAS}

    def duplicates(self, path: FieldPath) -> list[FieldPath]:
        """The keys that are set twice within a field, from there."""
        node = self.root.at(path) if self.has_duplicates else None
        return list(_duplicates_in(node, ())) if node else []

    def locate(self, path: FieldPath) -> Position:
        """The place of a field, or of the nearest parent that the file has."""
        value, offset = self.value, self.offset
        for part in path:
            if (starts := self.starts.get(id(value))) is None or not isinstance(value, dict | list):
                break
            keys: Sequence[object] = list(value) if isinstance(value, dict) else range(len(value))
            if part not in keys:
                break
            value, offset = value_at(value, (part,)), starts[keys.index(part)]
        return self.source.position(offset)


@lru_cache(4)
def _root_of(document: Document) -> Node:
    """Parsed again for a fix, since the trees of a whole repository would fill the memory."""
    return _tree(Builder(document.source), document.span) or Node(document.value, 0, 0, PLAIN)


def _duplicates_in(node: Node, path: FieldPath) -> Iterator[FieldPath]:
    counts = Counter(entry.key.value for entry in node.entries if entry.key)
    for name, child in node.children.items() if node.entries else ():
        if child.key and counts[child.key.value] > 1:
            yield (*path, name)
        yield from _duplicates_in(child, (*path, name))


# Whoever changes a file reads the old text and the new twice, to verify it.
@lru_cache(2)
def parse_documents(source: Source, takes_duplicates: bool = False) -> tuple[list[Document], list[FileError]]:
    """A key that is set twice, to different values, is always an error."""
    documents, errors, builder = [], [], Builder(source)
    for span in _spans(source.text):
        builder.duplicates.clear()
        try:
            root = _tree(builder, span)
        except FileError as error:
            # Without its traceback, which holds the parser and its buffers.
            errors.append(FileError(error.file, error.message, error.position, error.excerpt))
            continue
        if builder.duplicates and not takes_duplicates:
            errors.append(builder.duplicate_error(*builder.duplicates[0]))
        elif root:
            documents.append(Document(source, root.value, span, root.start, bool(builder.duplicates), builder.starts))
    return documents, errors


def _spans(text: str) -> list[tuple[int, int]]:
    return json_spans(text) or list(pairwise([0, *(m.start() for m in _DOCUMENT_START.finditer(text)), len(text)]))


def _tree(builder: Builder, span: tuple[int, int]) -> Node | None:
    text = builder.source.text[span[0] : span[1]]
    root = parse(builder, text, span[0])
    if root and ARGO_GROUP in text:
        _parse_manifest_strings(builder, root)
    return root


def _parse_manifest_strings(builder: Builder, root: Node) -> None:
    """Argo Workflows hold a manifest as a string. It is parsed, and takes the string's place in the tree."""
    for resource in [child for node in root.walk() if (child := node.children.get("resource"))]:
        string = resource.children.get("manifest")
        if not (string and isinstance(string.value, str) and resource.value.get("action") in _SUBMITTING_ACTIONS):
            continue
        if names_training_kind(string.value.encode(errors="replace")):
            is_in_place = string.style == "|" and resource.style != ALIAS
            if manifest := (_in_place if is_in_place else _detached)(builder, string):
                manifest.key = string.key
                resource.entries[:] = [manifest if entry is string else entry for entry in resource.entries]
                resource.children["manifest"], resource.value["manifest"] = manifest, manifest.value


def _in_place(builder: Builder, string: Node) -> Node | None:
    """The lines of a literal string are YAML as they stand, only indented."""
    text = builder.source.text
    start = text.index("\n", string.start) + 1
    lines = _LEADING_DOCUMENT_START.sub(r"\1   ", text[start : string.end])
    return parse(builder, f"{lines}\n", start, VARIABLES_AND_EXPRESSIONS)


def _detached(builder: Builder, string: Node) -> Node | None:
    """Quoting or folding lies between the file and this text, so all of it is placed at the string."""
    source = Source(builder.source.name, string.value)
    try:
        inner = parse(Builder(source), source.text, 0, VARIABLES_AND_EXPRESSIONS)
    except FileError as error:
        raise builder.source.error(error.message, builder.source.position(string.start)) from None
    return inner and Node(inner.value, string.start, string.end, DETACHED)
