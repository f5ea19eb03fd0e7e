"""One object's text, apart from its file, so that editing it costs the same however large the file is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import Any

import msgspec

from trainguard.edits import Edit, FieldPath, apply_edits
from trainguard.files.documents import Document
from trainguard.files.fixing.editing import Editor, UnwritableError, as_spelt, way_to
from trainguard.files.fixing.layout import Layout, Replacement, replaced
from trainguard.files.objects import is_in_workflow
from trainguard.files.sources import FileError, Source
from trainguard.files.syntax.building import Builder
from trainguard.files.syntax.masking import VARIABLES, VARIABLES_AND_EXPRESSIONS
from trainguard.files.syntax.nodes import BLOCK, FLOW, Node
from trainguard.files.syntax.parsing import parse


class Reaches:
    """The fields that some edits change."""

    def __init__(self) -> None:
        self._paths: set[FieldPath] = set()
        self._parents: set[FieldPath] = set()

    def claim(self, paths: Sequence[FieldPath]) -> bool:
        """Adds them, unless one is, holds or lies in a field that is here already."""
        parents = {path[:length] for path in paths for length in range(len(path) + 1)}
        if not (self._paths.isdisjoint(parents) and self._parents.isdisjoint(paths)):
            return False
        self._paths.update(paths)
        self._parents |= parents
        return True


@dataclass(frozen=True)
class Draft:
    document: Document
    path: FieldPath
    # Where it was cut out, less the blanks that stand for the start of its first line, and what it was then.
    offset: int
    original: str
    text: str
    edits: tuple[Edit, ...] = ()

    @classmethod
    def of(cls, document: Document, path: FieldPath) -> "Draft":
        way = way_to(document.root, path, document.shared)
        node, layout = way[-1].node if way else document.root, Layout(document.source.text)
        if len(way) < len(path) or node.style not in (BLOCK, FLOW):
            raise UnwritableError
        if node.style == FLOW:
            margin, end = layout.margin(node.start), node.end
        else:
            margin, end = " " * layout.column(node.start), layout.block_end(node, layout.indent(node)) + 1
        text = margin + layout.text[node.start : end]
        return cls(document, path, node.start - len(margin), text, text)

    @cached_property
    def root(self) -> Node:
        placeholders = VARIABLES_AND_EXPRESSIONS if is_in_workflow(self.path) else VARIABLES
        try:
            root = parse(Builder(Source("", self.text)), self.text, 0, placeholders, self.document.shared)
        except FileError:
            root = None
        if root is None:
            raise UnwritableError
        return root

    @cached_property
    def editor(self) -> Editor:
        return Editor(self.text, self.root, self.document.shared)

    def edited(self, edits: Sequence[Edit]) -> "Draft":
        """Raises unless the new text parses to just what the edits intend."""
        draft, reaches = self, Reaches()
        batch: list[Edit] = []
        for edit in edits:
            if not reaches.claim(draft.editor.reach(edit)):
                draft, reaches, batch = draft._edited_at_once(batch), Reaches(), []
                reaches.claim(draft.editor.reach(edit))
            batch.append(as_spelt(edit, draft.root, draft.text))
        return draft._edited_at_once(batch)

    def _edited_at_once(self, edits: Sequence[Edit]) -> "Draft":
        text = replaced(self.text, [found for edit in edits for found in self.editor.replacements(edit)])
        draft = replace(self, text=text, edits=(*self.edits, *edits))
        if not are_same(draft.root.value, apply_edits(self.root.value, edits)):
            raise UnwritableError
        return draft

    def replacements(self) -> Iterator[Replacement]:
        """In the file's text, each as small as its run of changed lines allows."""
        old_lines, new_lines = (text.splitlines(keepends=True) for text in (self.original, self.text))
        starts = list(accumulate(map(len, old_lines), initial=self.offset))
        for change, first, last, new_first, new_last in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
            if change == "equal":
                continue
            old, new = old_lines[first:last], new_lines[new_first:new_last]
            # Line by line where that is possible, so that each keeps its own line end.
            pairs = zip(old, new, strict=True) if len(old) == len(new) else [("".join(old), "".join(new))]
            for line, (before, after) in enumerate(pairs, first):
                if before != after:
                    yield _trimmed(starts[line], before, after)


def are_same(one: Any, other: Any) -> bool:
    # Comparing the values themselves would take true for 1.
    return msgspec.json.encode(one, order="sorted") == msgspec.json.encode(other, order="sorted")


def _common_length(one: str, other: str) -> int:
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _trimmed(start: int, old: str, new: str) -> Replacement:
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    return Replacement(start + head, start + len(old) - tail, new[head : len(new) - tail])
