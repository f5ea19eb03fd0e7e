"""Turning an edit of a value into replacements in its text."""

import json
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from trainguard.edits import Edit, FieldPath
from trainguard.files.fixing import entries
from trainguard.files.fixing.layout import Layout, Replacement
from trainguard.files.fixing.rendering import Manner, scalar
from trainguard.files.syntax.nodes import ALIAS, BLOCK, FLOW, PLAIN, Entry, Node


class UnwritableError(Exception):
    """The edit cannot be made without changing something else."""


def way_to(root: Node, path: FieldPath, shared: Collection[str]) -> list[Entry]:
    """The entries that lead to a field, as far as they exist. None of them may stand for another place too."""
    way, parent = list(root.along(path)), root
    for entry in way:
        is_merged_in = not parent.start <= entry.start < parent.end or entry not in parent.entries
        if is_merged_in or parent.style == ALIAS or parent.anchor in shared:
            raise UnwritableError
        parent = entry.node
    return way


def as_spelt(edit: Edit, root: Node, text: str) -> Edit:
    """Rules see `1.10` and `yes` as 1.1 and true. Whoever must quote them meant the text that they wrote."""
    node = root.at(edit.path)
    if node and node.style == PLAIN and isinstance(node.value, int | float) and edit.value == json.dumps(node.value):
        return edit._replace(value=text[Layout(text).content_start(node) : node.end])
    return edit


class Editor:
    def __init__(self, text: str, root: Node, shared: Collection[str]) -> None:
        self._layout, self._root, self._shared = Layout(text), root, shared

    def replacements(self, edit: Edit) -> Iterator[Replacement]:
        if edit.moved_from is not None:
            return self._move(edit.moved_from, edit.path)
        return self._remove(edit.path) if edit.is_removal else self._set(edit.path, edit.value)

    def reach(self, edit: Edit) -> list[FieldPath]:
        """What it changes. Edits whose reaches lie apart can be made at once."""
        source, target = edit.moved_from, edit.path
        existing = target[: len(list(self._root.along(target)))]
        if source is None:
            return [existing[:-1] if edit.is_removal else existing]
        return [source, target] if source[:-1] == target[:-1] else [source[:-1], existing]

    def _set(self, path: FieldPath, value: Any) -> Iterator[Replacement]:
        way = way_to(self._root, path, self._shared)
        nodes = [self._root, *(entry.node for entry in way)]
        missing = path[len(way) :]
        if missing and isinstance(nodes[-1].value, dict | list):
            parent = nodes[-1]
            if parent.style not in (BLOCK, FLOW) or parent.anchor in self._shared:
                raise UnwritableError
            return entries.added(self._layout, parent, missing[0], _nested(missing[1:], value), self._manner(parent))
        if missing and nodes[-1].value is not None:
            raise UnwritableError
        self._require_unshared(nodes[-1])
        is_scalar = not missing and isinstance(value, str | int | float)
        manner = self._general_manner if is_scalar else self._manner(nodes[-2])
        return entries.with_value(self._layout, nodes[-2], way[-1], _nested(missing, value), manner)

    def _remove(self, path: FieldPath) -> Iterator[Replacement]:
        parent, entry, holder = self._existing(path)
        self._require_unshared(entry.node)
        # A comment among many fields is about them. One on a lone setting may be all that says why it was there.
        is_lone = all(len(node.entries) <= 1 for node in entry.node.walk())
        comment = self._layout.comment_after(entry.node) if is_lone else ""
        return entries.removed(self._layout, parent, entry, holder, comment)

    def _move(self, source: FieldPath, target: FieldPath) -> Iterator[Replacement]:
        parent, entry, holder = self._existing(source)
        depth = len(source) - 1
        key = target[depth] if target[:depth] == source[:depth] and len(target) > depth else None
        takes_its_place = isinstance(key, str) and (key == source[-1] or key not in parent.children)
        if takes_its_place and entry.key and len(target) == len(source):
            quote = entry.key.style if entry.key.style in ("'", '"') else ""
            yield Replacement(entry.key.start, entry.key.end, scalar(key, Manner(), parent.style == FLOW, quote))
            return
        moved = entries.lifted(self._layout, parent, entry)
        if takes_its_place:
            value = _nested(target[depth + 1 :], moved)
            yield from entries.rewritten(self._layout, parent, entry, str(key), value, self._manner(parent))
        else:
            yield from (insertions := list(self._set(target, moved)))
            if source[: len(target)] != target:
                comment = self._layout.comment_after(entry.node)
                is_carried = any(comment in insertion.text for insertion in insertions)
                yield from entries.removed(self._layout, parent, entry, holder, "" if is_carried else comment)

    def _existing(self, path: FieldPath) -> tuple[Node, Entry, Entry | None]:
        """A field's parent, its own entry, and its parent's."""
        way = way_to(self._root, path, self._shared)
        if not path or len(way) < len(path):
            raise UnwritableError
        holder = way[-2] if len(way) > 1 else None
        return holder.node if holder else self._root, way[-1], holder

    def _require_unshared(self, node: Node) -> None:
        if any(inner.style != ALIAS and inner.anchor in self._shared for inner in node.walk()):
            raise UnwritableError

    def _manner(self, near: Node) -> Manner:
        return self._layout.manner(near, self._root)

    @cached_property
    def _general_manner(self) -> Manner:
        return self._manner(self._root)


def _nested(path: FieldPath, value: Any) -> Any:
    for part in reversed(path):
        value = [value] if isinstance(part, int) else {part: value}
    return value
