"""Adding, replacing and removing one entry of a list or mapping, in block style and in brackets."""

import re
from collections.abc import Iterator
from typing import Any

from trainguard.files.fixing import rendering
from trainguard.files.fixing.layout import Layout, Replacement
from trainguard.files.fixing.rendering import Manner, Moved
from trainguard.files.syntax.nodes import FLOW, PLAIN, Entry, Node


def added(layout: Layout, parent: Node, key: str | int, value: Any, manner: Manner) -> Iterator[Replacement]:
    """After the last entry."""
    if parent.style != FLOW:
        indent = layout.indent(parent)
        end = layout.block_end(parent, indent)
        yield Replacement(end, end, f"\n{' ' * indent}{rendering.block_entry(key, value, manner, indent)}")
    elif not parent.entries:
        yield Replacement(parent.end - 1, parent.end - 1, rendering.flow_entry(key, value, manner, None))
    else:
        last = parent.entries[-1]
        end, margin = last.node.end, _own_margin(layout, last)
        entry = rendering.flow_entry(key, value, manner, margin)
        if margin is None:
            yield Replacement(end, end, manner.comma + entry)
            return
        # A comment on the last line stays with its entry.
        comma = layout.past_comma(last.node)
        after = layout.line_end(comma) if layout.line_end(comma) < parent.end else comma
        if comma == end:
            yield Replacement(end, end, ",")
        yield Replacement(after, after, f"\n{margin}{entry}{'' if comma == end else ','}")


def removed(layout: Layout, parent: Node, entry: Entry, holder: Entry | None, kept: str) -> Iterator[Replacement]:
    """`holder` is the entry whose value `parent` is. `kept` is a comment to leave in a block entry's place."""
    entries = parent.entries
    index = entries.index(entry)
    if parent.style == FLOW:
        yield from _removed_from_flow(layout, parent, index)
        return
    start, end = layout.entry_start(parent, index), layout.block_end(entry.node, layout.indent(parent))
    empty = "{}" if entry.key else "[]"
    if len(entries) == 1 and not (holder and holder.key and layout.content_start(parent) == parent.start):
        yield Replacement(start, end, empty)
    elif layout.starts_line(start) and layout.line_start(start):
        if len(entries) == 1 and holder and holder.key:
            yield Replacement(layout.past_colon(holder.key), layout.past_colon(holder.key), f" {empty}")
        yield Replacement(start, end, kept) if kept else Replacement(layout.line_start(start) - 1, end)
    else:
        # It shares its line with a dash, which passes to what follows.
        yield Replacement(start, len(layout.text) - len(layout.text[end:].lstrip()))


def _removed_from_flow(layout: Layout, parent: Node, index: int) -> Iterator[Replacement]:
    entry, is_last = parent.entries[index], index == len(parent.entries) - 1
    end, before = layout.past_comma(entry.node), parent.entries[index - 1].node
    if len(parent.entries) == 1:
        yield Replacement(layout.content_start(parent) + 1, parent.end - 1)
        return
    drops_comma_before = is_last and end == entry.node.end
    if drops_comma_before:
        yield Replacement(layout.past_comma(before) - 1, layout.past_comma(before))
    rest = layout.text[end : layout.line_end(end)]
    if layout.starts_line(entry.start) and rest.lstrip()[:1] in ("", "#"):
        yield Replacement(layout.line_start(entry.start) - 1, end + len(rest))
    elif is_last and not layout.starts_line(entry.start):
        yield Replacement(layout.past_comma(before), end)
    else:
        yield Replacement(entry.start, end + len(rest) - len(rest.lstrip()))


def rewritten(
    layout: Layout, parent: Node, entry: Entry, key: str | int, value: Any, manner: Manner
) -> Iterator[Replacement]:
    """Another entry in this one's place."""
    start = layout.entry_start(parent, parent.entries.index(entry))
    if parent.style == FLOW:
        yield Replacement(start, entry.node.end, rendering.flow_entry(key, value, manner, _own_margin(layout, entry)))
    else:
        indent = layout.indent(parent)
        yield Replacement(
            start, layout.block_end(entry.node, indent), rendering.block_entry(key, value, manner, indent)
        )


def with_value(layout: Layout, parent: Node, entry: Entry, value: Any, manner: Manner) -> Iterator[Replacement]:
    key, node = entry
    start, is_in_flow = layout.content_start(node), parent.style == FLOW
    gap = " " if start == node.end and layout.text[start - 1] != " " else ""
    if not isinstance(node.value, dict | list) and not isinstance(value, dict | list | tuple | Moved):
        yield Replacement(
            start, node.end, gap + _new_scalar(layout.text[start : node.end], node, value, manner, parent)
        )
    elif is_in_flow or node.style == FLOW:
        margin = _own_margin(layout, entry) if is_in_flow else None
        yield Replacement(start, node.end, gap + rendering.in_flow(value, manner, margin))
    elif key is None:
        yield from rewritten(layout, parent, entry, 0, value, manner)
    else:
        colon, indent = layout.past_colon(key), layout.indent(parent)
        text = rendering.after_colon(value, manner, indent)
        if "\n" in layout.text[colon : node.end]:
            yield Replacement(colon, layout.block_end(node, indent), text)
        else:
            # A comment on the key's line stays there.
            first_line, line_break, rest = text.partition("\n")
            yield Replacement(colon, node.end, first_line)
            yield Replacement(layout.line_end(node.end), layout.line_end(node.end), line_break + rest)


def lifted(layout: Layout, parent: Node, entry: Entry) -> Moved:
    """An entry's value with its text, to be put elsewhere."""
    key, node = entry
    bare = layout.text[node.start : node.end]
    if parent.style == FLOW or key is None:
        fits = parent.style == FLOW or node.style in (FLOW, "'", '"')
        return Moved(node.value, "", bare if fits else "", len(layout.margin(entry.start)))
    indent = layout.indent(parent)
    fits = node.style in (FLOW, "'", '"') or (node.style == PLAIN and bool(re.fullmatch(r"[\w./-]+", bare)))
    after_colon = layout.text[layout.past_colon(key) : layout.block_end(node, indent)]
    return Moved(node.value, after_colon, bare if fits else "", indent)


def _own_margin(layout: Layout, entry: Entry) -> str | None:
    return layout.margin(entry.start) if layout.starts_line(entry.start) else None


def _new_scalar(written: str, node: Node, value: object, manner: Manner, parent: Node) -> str:
    is_intricate = isinstance(node.value, str) and ("\n" in written or "\\" in written)
    if is_intricate and isinstance(value, str) and (text := _with_words_changed(written, node.value, value)):
        return text
    return rendering.scalar(value, manner, parent.style == FLOW, node.style if node.style in ("'", '"') else "")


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
