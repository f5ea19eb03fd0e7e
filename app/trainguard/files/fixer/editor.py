"""Turning an edit of a value into replacements in its text."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise
from typing import Any

import msgspec

from trainguard.edits import Edit, FieldPath
from trainguard.files.fixer.style import (
    QUOTES,
    Layout,
    Moved,
    Replacement,
    Style,
    after_colon,
    block_entry,
    fits_in_flow,
    flow_entry,
    in_flow,
    scalar,
)
from trainguard.files.parser import ALIAS, BLOCK, FLOW, PLAIN, Node
from trainguard.files.sources import Source
from trainguard.kube.decoding import retyped


class UnwritableError(Exception):
    """The edit cannot be made without changing something else."""


def way_to(root: Node, path: FieldPath, shared: Collection[str]) -> list[Node]:
    """The root and the nodes that lead to a field, as far as they exist. None may stand for another place too."""
    way = root.along(path)
    for parent, node in pairwise(way):
        is_merged_in = not parent.start <= node.head < parent.end or (node.key and node not in parent.entries)
        if is_merged_in or parent.style == ALIAS or parent.anchor in shared:
            raise UnwritableError
    return way


def as_spelt(edit: Edit, root: Node, source: Source) -> Edit:
    """Rules see `1.10` and `yes` as 1.1 and true. Whoever must quote them meant the text that they wrote."""
    node = root.at(edit.path)
    if node and node.style == PLAIN and edit.value and edit.value == retyped(node.value, ["string"]):
        return edit._replace(value=source.text[Layout(source).content_start(node) : node.end])
    return edit


def narrowed(edit: Edit, old: Any) -> Iterator[Edit]:
    """The least edits that come to the same. Of those that set a list, each only puts a run of items into it."""
    new, path = edit.value, edit.path
    if old and new and isinstance(old, dict) and isinstance(new, dict) and None not in new.values():
        for key, item in new.items():
            yield from narrowed(Edit((*path, key), item), old.get(key))
        yield from (Edit((*path, key)) for key in old if key not in new)
    elif old and new and isinstance(old, list) and isinstance(new, list | tuple) and None not in new:
        items, matcher = list(old), SequenceMatcher(None, [*map(canonical, old)], [*map(canonical, new)])
        for _, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
            paired = min(end - start, new_end - new_start)
            items[start + paired : end] = run = new[new_start + paired : new_end]
            yield from (Edit((*path, index)) for index in reversed(range(start + paired, end)))
            if run:
                yield Edit(path, list(items))
        for index, (before, after) in enumerate(zip(items, new, strict=True)):
            yield from narrowed(Edit((*path, index), after), before)
    elif new is None or canonical(new) != canonical(old):
        yield edit


def canonical(value: Any) -> bytes:
    """For comparing. The values themselves would take true for 1."""
    return msgspec.json.encode(value, order="sorted")


class Editor:
    def __init__(self, source: Source, root: Node, shared: Collection[str]) -> None:
        self._layout, self._root, self._shared = Layout(source), root, shared

    def replacements(self, edit: Edit) -> list[Replacement]:
        """`edit` must be narrowed. A comment that would be lost gets a line of its own, above the change."""
        if edit.moved_from is not None:
            found = list(self._move(edit.moved_from, edit.path))
        else:
            found = list(self._remove(edit.path) if edit.is_removal else self._set(edit.path, edit.value))
        layout, carried, kept = self._layout, "".join(new for _, _, new in found), []
        for start, end, new in found:
            first, last = (bisect_left(self._comments, (offset, "")) for offset in (start, end))
            if lost := [comment for _, comment in self._comments[first:last] if comment not in carried]:
                # A change of whole lines begins with the line break before them.
                line = layout.line_start(start + (layout.text[start] == "\n" and new[:1] in ("", "\n")))
                if line == 0 and layout.margin(0):
                    raise UnwritableError  # the margin stands for text that is not the object's own
                lines = "\n".join(layout.margin(line) + comment for comment in lost)
                kept.append(Replacement(line - 1, line - 1, f"\n{lines}") if line else Replacement(0, 0, f"{lines}\n"))
        return found + kept

    def reach(self, edit: Edit) -> list[FieldPath]:
        """What it changes. Edits whose reaches lie apart can be made at once."""
        source, target = edit.moved_from, edit.path
        existing = target[: len(self._root.along(target)) - 1]
        if source is None:
            return [existing[:-1] if edit.is_removal else existing]
        return [source, target] if source[:-1] == target[:-1] else [source[:-1], existing]

    def _set(self, path: FieldPath, value: Any) -> Iterator[Replacement]:
        *parents, node = way_to(self._root, path, self._shared)
        missing = path[len(parents) :]
        is_insertion = not missing and node.value and isinstance(node.value, list) and isinstance(value, list) and value
        if is_insertion or (missing and isinstance(node.value, dict | list)):
            if node.style not in (BLOCK, FLOW) or node.anchor in self._shared:
                raise UnwritableError
            if is_insertion:
                return _inserted(self._layout, node, value, self._style(node))
            # Empty brackets give way to a block.
            if node.entries or not (parents and parents[-1].style == BLOCK and _has_moved_block(value)):
                return _added(self._layout, node, missing[0], _nested(missing[1:], value), self._style(node))
        elif missing and node.value is not None:
            raise UnwritableError
        self._require_unshared(node)
        is_scalar = not missing and isinstance(value, str | int | float)
        style = self._style(self._root if is_scalar else parents[-1])
        return _with_value(self._layout, parents[-1], node, _nested(missing, value), style)

    def _remove(self, path: FieldPath) -> Iterator[Replacement]:
        parent, entry = self._existing(path)
        self._require_unshared(entry)
        return _removed(self._layout, parent, entry)

    def _move(self, source: FieldPath, target: FieldPath) -> Iterator[Replacement]:
        parent, entry = self._existing(source)
        depth = len(source) - 1
        key = target[depth] if target[:depth] == source[:depth] and len(target) > depth else None
        takes_its_place = isinstance(key, str) and (key == source[-1] or key not in parent.children)
        moved = _lifted(self._layout, parent, entry)
        if takes_its_place and entry.key and len(target) == len(source):
            start = self._layout.content_start(entry.key)
            yield Replacement(start, entry.key.end, scalar(key, Style(), parent.style == FLOW, moved.quote))
        elif takes_its_place:
            value = _nested(target[depth + 1 :], moved)
            yield from _rewritten(self._layout, parent, entry, str(key), value, self._style(parent))
        else:
            yield from self._set(target, moved)
            if source[: len(target)] != target:
                yield from _removed(self._layout, parent, entry)

    def _existing(self, path: FieldPath) -> tuple[Node, Node]:
        """A field's parent, and the field."""
        way = way_to(self._root, path, self._shared)
        if not path or len(way) <= len(path):
            raise UnwritableError
        return way[-2], way[-1]

    def _require_unshared(self, node: Node) -> None:
        if any(inner.style != ALIAS and inner.anchor in self._shared for inner in node.walk()):
            raise UnwritableError

    def _style(self, near: Node) -> Style:
        return self._layout.style(near, self._root)

    @cached_property
    def _comments(self) -> list[tuple[int, str]]:
        return self._layout.comments(self._root) if "#" in self._layout.text else []


def _nested(path: FieldPath, value: Any) -> Any:
    for part in reversed(path):
        value = [value] if isinstance(part, int) else {part: value}
    return value


def _added(layout: Layout, parent: Node, key: str | int, value: Any, style: Style) -> Iterator[Replacement]:
    """After the last entry."""
    if parent.style != FLOW:
        indent = layout.indent(parent)
        end = layout.block_end(parent, indent)
        yield Replacement(end, end, f"\n{' ' * indent}{block_entry(key, value, style, indent)}")
    elif not parent.entries:
        yield Replacement(parent.end - 1, parent.end - 1, flow_entry(key, value, style, None))
    else:
        yield from _added_in_flow(layout, parent, [(key, value)], style)


def _inserted(layout: Layout, parent: Node, items: list[Any], style: Style) -> Iterator[Replacement]:
    """`items` are those of the list, with one run of new ones among them. These are quoted if their neighbour is."""
    count = len(parent.entries)
    index = next(
        (i for i, old in enumerate(parent.value) if i == len(items) or canonical(old) != canonical(items[i])), count
    )
    new, neighbour = items[index : index + len(items) - count], parent.entries[max(index - 1, 0)]
    if neighbour.style in QUOTES:
        style = style._replace(quote=neighbour.style, quotes_all=True)
    if parent.style != FLOW:
        indent = layout.indent(parent)
        line_break, lines = "\n" + " " * indent, [block_entry(0, item, style, indent) for item in new]
        at = layout.block_end(neighbour, indent) if index else layout.entry_start(parent, 0)
        yield Replacement(at, at, "".join(line_break + line if index else line + line_break for line in lines))
    elif index == count:
        yield from _added_in_flow(layout, parent, [(0, item) for item in new], style)
    else:
        at, margin = parent.entries[index].head, _own_margin(layout, parent.entries[index])
        comma = style.comma if margin is None else f",\n{margin}"
        yield Replacement(at, at, "".join(in_flow(item, style, margin) + comma for item in new))


def _added_in_flow(
    layout: Layout, parent: Node, new: list[tuple[str | int, Any]], style: Style
) -> Iterator[Replacement]:
    last = parent.entries[-1]
    end, margin = last.end, _own_margin(layout, last)
    entries = [flow_entry(key, value, style, margin) for key, value in new]
    if margin is None:
        yield Replacement(end, end, "".join(style.comma + entry for entry in entries))
        return
    # A comment on the last line stays with its entry.
    comma = layout.past_comma(last)
    after = layout.line_end(comma) if layout.line_end(comma) < parent.end else comma
    if comma == end:
        yield Replacement(end, end, ",")
    yield Replacement(after, after, ",".join(f"\n{margin}{entry}" for entry in entries) + ("" if comma == end else ","))


def _removed(layout: Layout, parent: Node, entry: Node) -> Iterator[Replacement]:
    entries = parent.entries
    index = entries.index(entry)
    if parent.style == FLOW:
        yield from _removed_from_flow(layout, parent, index)
        return
    start, end = layout.entry_start(parent, index), layout.block_end(entry, layout.indent(parent))
    empty = "{}" if entry.key else "[]"
    if len(entries) == 1 and not (parent.key and layout.content_start(parent) == parent.start):
        yield Replacement(start, end, empty)
    elif layout.starts_line(start) and layout.line_start(start):
        if len(entries) == 1 and parent.key:
            yield Replacement(layout.past_colon(parent.key), layout.past_colon(parent.key), f" {empty}")
        yield Replacement(layout.line_start(start) - 1, end)
    else:
        # It shares its line with a dash, which passes to what follows.
        yield Replacement(start, layout.entry_start(parent, index + 1))


def _removed_from_flow(layout: Layout, parent: Node, index: int) -> Iterator[Replacement]:
    entry, is_last = parent.entries[index], index == len(parent.entries) - 1
    end, before = layout.past_comma(entry), parent.entries[index - 1]
    if len(parent.entries) == 1:
        has_comment = "#" in layout.text[parent.start : entry.head] + layout.text[end : parent.end]
        yield (
            Replacement(entry.head, end)
            if has_comment
            else Replacement(layout.content_start(parent) + 1, parent.end - 1)
        )
        return
    drops_comma_before = is_last and end == entry.end
    if drops_comma_before:
        yield Replacement(layout.past_comma(before) - 1, layout.past_comma(before))
    rest = layout.text[end : layout.line_end(end)]
    if layout.starts_line(entry.head) and rest.lstrip()[:1] in ("", "#"):
        yield Replacement(layout.line_start(entry.head) - 1, end + len(rest))
    elif is_last and not layout.starts_line(entry.head):
        yield Replacement(layout.past_comma(before), end)
    else:
        yield Replacement(entry.head, end + len(rest) - len(rest.lstrip()))


def _rewritten(
    layout: Layout, parent: Node, entry: Node, key: str | int, value: Any, style: Style
) -> Iterator[Replacement]:
    """Another entry in this one's place."""
    start = layout.entry_start(parent, parent.entries.index(entry))
    if parent.style == FLOW:
        yield Replacement(start, entry.end, flow_entry(key, value, style, _own_margin(layout, entry)))
    else:
        indent = layout.indent(parent)
        yield Replacement(start, layout.block_end(entry, indent), block_entry(key, value, style, indent))


def _with_value(layout: Layout, parent: Node, node: Node, value: Any, style: Style) -> Iterator[Replacement]:
    key, start, is_in_flow = node.key, layout.content_start(node), parent.style == FLOW
    gap = " " if start == node.end and layout.text[start - 1] != " " else ""
    if not isinstance(node.value, dict | list) and not isinstance(value, dict | list | tuple | Moved):
        yield Replacement(start, node.end, gap + _new_scalar(layout.text[start : node.end], node, value, style, parent))
    elif is_in_flow or (node.style == FLOW and not _has_moved_block(value)):
        margin = _own_margin(layout, node) if is_in_flow else None
        yield Replacement(start, node.end, gap + in_flow(value, style, margin))
    elif key is None:
        yield from _rewritten(layout, parent, node, 0, value, style)
    else:
        colon, indent = layout.past_colon(key), layout.indent(parent)
        properties = f" &{node.anchor}" if node.anchor and node.style != ALIAS else ""
        text = properties + after_colon(value, style, indent)
        if "\n" in layout.text[colon : node.end]:
            yield Replacement(colon, layout.block_end(node, indent), text)
        else:
            # A comment on the key's line stays there.
            first_line, line_break, rest = text.partition("\n")
            yield Replacement(colon, node.end, first_line)
            yield Replacement(layout.line_end(node.end), layout.line_end(node.end), line_break + rest)


def _has_moved_block(value: Any) -> bool:
    if isinstance(value, Moved):
        return bool(value.after_colon)
    return isinstance(value, dict) and any(map(_has_moved_block, value.values()))


def _lifted(layout: Layout, parent: Node, node: Node) -> Moved:
    """A value with its text, to be put elsewhere."""
    key = node.key
    bare, quote = _bare(layout, node, parent), key.style if key and key.style in QUOTES else ""
    if parent.style == FLOW or key is None:
        return Moved("", bare, len(layout.margin(node.head)), quote)
    indent = layout.indent(parent)
    lines = layout.text[layout.past_colon(key) : layout.block_end(node, indent)]
    return Moved(lines, bare, indent, quote)


def _bare(layout: Layout, node: Node, parent: Node) -> str:
    """The node as it can stand in brackets, with its anchors, and with each scalar as it is spelt where that fits."""
    written = layout.text[node.start : node.end]
    if parent.style == FLOW or node.style in (FLOW, ALIAS, *QUOTES) or (node.style == PLAIN and fits_in_flow(written)):
        return written or "null"
    anchor = f"&{node.anchor} " if node.anchor else ""
    if node.style != BLOCK:
        return anchor + scalar(node.value, Style(), in_flow=True)
    parts = ", ".join(
        ": ".join(_bare(layout, part, node) for part in (entry.key, entry) if part) for entry in node.entries
    )
    return anchor + (f"{{{parts}}}" if isinstance(node.value, dict) else f"[{parts}]")


def _own_margin(layout: Layout, entry: Node) -> str | None:
    return layout.margin(entry.head) if layout.starts_line(entry.head) else None


def _new_scalar(written: str, node: Node, value: object, style: Style, parent: Node) -> str:
    is_intricate = isinstance(node.value, str) and ("\n" in written or "\\" in written)
    if is_intricate and isinstance(value, str) and (text := _with_words_changed(written, node.value, value)):
        return text
    return scalar(value, style, parent.style == FLOW, node.style if node.style in QUOTES else "")


def _with_words_changed(written: str, old: str, new: str) -> str | None:
    """So that a scalar's lines and escapes stay. None if more than some simple words differ."""
    if re.split(r"\S+", old) != re.split(r"\S+", new):
        return None
    done = 0
    for old_word, new_word in zip(old.split(), new.split(), strict=True):
        found = written.find(old_word, done)
        if old_word != new_word and (found < 0 or re.search(r"""['"\\#]|:$""", new_word)):
            return None
        if found >= 0:
            written, done = written[:found] + new_word + written[found + len(old_word) :], found + len(new_word)
    return written
