"""One object's text, apart from its file, so that editing it costs the same however large the file is."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from trainguard.edits import Edit, FieldPath, apply_edits, value_at
from trainguard.files.documents import Document
from trainguard.files.fixer.editor import Editor, UnwritableError, as_spelt, canonical, narrowed, way_to
from trainguard.files.fixer.style import Layout, Replacement, replaced
from trainguard.files.objects import is_in_workflow
from trainguard.files.parser import BLOCK, FLOW, VARIABLES, VARIABLES_AND_EXPRESSIONS, Builder, Node, parse
from trainguard.files.sources import FileError, Source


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
class TextBuffer:
    document: Document
    path: FieldPath
    # Where it was cut out of the file's text, and the blanks that stand for the start of its first line.
    span: tuple[int, int]
    margin: str
    source: Source
    edits: tuple[Edit, ...] = ()

    @classmethod
    def of(cls, document: Document, path: FieldPath) -> "TextBuffer":
        way, file = way_to(document.root, path, document.shared), document.source
        node, layout = way[-1], Layout(file)
        if len(way) <= len(path) or node.style not in (BLOCK, FLOW):
            raise UnwritableError
        if node.style == FLOW:
            margin, end = layout.margin(node.start), node.end
        else:
            margin = " " * layout.column(node.start)
            end = min(layout.block_end(node, layout.indent(node)) + 1, len(file.text))
        text = margin + file.saved_text[file.saved_offset(node.start) : file.saved_offset(end)]
        return cls(document, path, (node.start, end), margin, Source("", text))

    @cached_property
    def root(self) -> Node:
        placeholders = VARIABLES_AND_EXPRESSIONS if is_in_workflow(self.path) else VARIABLES
        try:
            root = parse(Builder(self.source), self.source.text, 0, placeholders, self.document.shared)
        except FileError:
            root = None
        if root is None:
            raise UnwritableError
        return root

    @cached_property
    def editor(self) -> Editor:
        return Editor(self.source, self.root, self.document.shared)

    def least_edits(self, fix: Sequence[Edit]) -> Iterator[Edit]:
        value = self.root.value
        for position, edit in enumerate(fix, 1):
            yield from narrowed(edit, value_at(value, edit.path))
            value = apply_edits(value, [edit]) if position < len(fix) else None

    def edited(self, *fixes: Sequence[Edit]) -> "TextBuffer":
        """The fixes must lie apart. Raises unless the new text parses to just what they intend."""
        buffer, queues = self, [deque(self.least_edits(fix)) for fix in fixes]
        # Each round parses the text again, so it takes as much of every fix as can be made at once.
        while any(queues):
            reaches, batch = Reaches(), []
            for queue in queues:
                while queue and reaches.claim(buffer.editor.reach(queue[0])):
                    batch.append(as_spelt(queue.popleft(), buffer.root, buffer.source))
            buffer = buffer._edited_at_once(batch)
        return buffer

    def _edited_at_once(self, edits: Sequence[Edit]) -> "TextBuffer":
        found = [_as_saved(self.source, each) for edit in edits for each in self.editor.replacements(edit)]
        source = Source("", replaced(self.source.saved_text, found))
        buffer = replace(self, source=source, edits=(*self.edits, *edits))
        if canonical(buffer.root.value) != canonical(apply_edits(self.root.value, edits)):
            raise UnwritableError
        return buffer

    def difference(self) -> Replacement:
        """From the first change to the last, in the file's text. Its lines end as they are saved."""
        start, end = self.span
        old, new = self.document.source.text[start:end], self.source.text.removeprefix(self.margin)
        head = _common_length(old, new)
        tail = _common_length(old[head:][::-1], new[head:][::-1])
        first, last = map(self.source.saved_offset, (len(self.margin) + head, len(self.source.text) - tail))
        return Replacement(start + head, end - tail, self.source.saved_text[first:last])


def with_buffers(source: Source, buffers: Iterable[TextBuffer]) -> Source:
    """The file, with each of these in its place."""
    saved = [
        Replacement(start, end, buffer.source.saved_text.removeprefix(buffer.margin))
        for buffer in buffers
        for start, end in [map(source.saved_offset, buffer.span)]
    ]
    return replace(source, saved_text=replaced(source.saved_text, saved))


def _as_saved(source: Source, replacement: Replacement) -> Replacement:
    """Its new lines end as the line does that they are put in, or else the one before."""
    start, end, text = replacement
    if "\n" in text:
        line_start, line_end = source.line_span(start)
        at = source.saved_offset(line_end if line_end < len(source.text) else max(line_start - 1, 0))
        text = text.replace("\n", next((e for e in ("\r\n", "\r") if source.saved_text.startswith(e, at)), "\n"))
    return Replacement(source.saved_offset(start), source.saved_offset(end), text)


def _common_length(one: str, other: str) -> int:
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
