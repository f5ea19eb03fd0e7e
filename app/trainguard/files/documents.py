"""Splitting a file into documents. A fault in one does not hide the others."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

from trainguard.edits import FieldPath
from trainguard.files.sources import FileError, Position, Source
from trainguard.files.syntax.argo import ARGO_GROUP, parse_manifest_strings
from trainguard.files.syntax.building import Builder
from trainguard.files.syntax.json_events import json_spans
from trainguard.files.syntax.nodes import ALIAS, PLAIN, Node
from trainguard.files.syntax.parsing import parse

_DOCUMENT_START = re.compile(r"^---(?=\s|\Z)", re.MULTILINE)


@dataclass(eq=False)
class Document:
    source: Source
    value: Any
    span: tuple[int, int] = (0, 0)
    # Where the value begins, past any comments.
    offset: int = 0

    @property
    def root(self) -> Node:
        return _root_of(self)

    @cached_property
    def shared(self) -> dict[str, Node]:
        """The nodes that aliases refer to, by anchor."""
        return {node.anchor: node for node in self.root.walk() if node.anchor and node.style == ALIAS}

    @property
    def start(self) -> Position:
        return self.locate(())

    def locate(self, path: FieldPath) -> Position:
        """The place of a field, or of the nearest parent that the file has."""
        entries = list(self.root.along(path)) if path else []
        return self.source.position(entries[-1].start if entries else self.offset)


@lru_cache(4)
def _root_of(document: Document) -> Node:
    """Parsed again when a place is needed, since the trees of a whole repository would fill the memory."""
    return _tree(Builder(document.source), document.span) or Node(document.value, 0, 0, PLAIN)


# Whoever changes a file reads the old text and the new twice, to verify it.
@lru_cache(2)
def parse_documents(source: Source) -> tuple[list[Document], list[FileError]]:
    documents, errors, builder = [], [], Builder(source)
    for span in _spans(source.text):
        try:
            if root := _tree(builder, span):
                documents.append(Document(source, root.value, span, root.start))
        except FileError as error:
            errors.append(error)
    return documents, errors


def _spans(text: str) -> list[tuple[int, int]]:
    return json_spans(text) or list(pairwise([0, *(m.start() for m in _DOCUMENT_START.finditer(text)), len(text)]))


def _tree(builder: Builder, span: tuple[int, int]) -> Node | None:
    text = builder.source.text[span[0] : span[1]]
    root = parse(builder, text, span[0])
    if root and ARGO_GROUP in text:
        parse_manifest_strings(builder, root)
    return root
