"""A value with the place and manner in which it is written."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trainguard.edits import FieldPath

# A scalar's style is its first character, or PLAIN. DETACHED is a value parsed out of a quoted or folded string.
PLAIN, BLOCK, FLOW, ALIAS, DETACHED = "", "block", "flow", "alias", "detached"


class Entry(NamedTuple):
    # None in a list.
    key: "Node | None"
    node: "Node"

    @property
    def start(self) -> int:
        return (self.key or self.node).start


@dataclass(slots=True, eq=False)
class Node:
    value: Any
    # Offsets into the text. Any anchor and tag are inside, and the comments that follow are not.
    start: int
    end: int
    style: str
    anchor: str | None = None
    # As written, merge keys included.
    entries: list[Entry] = field(default_factory=list)
    # By key or index, with what is merged in.
    children: dict[str | int, Entry] = field(default_factory=dict)
    # With aliases expanded.
    size: int = 1
    depth: int = 0

    def along(self, path: FieldPath) -> Iterator[Entry]:
        """The entries that lead to a field, as far as they exist."""
        node = self
        for part in path:
            if part not in node.children:
                return
            yield node.children[part]
            node = node.children[part].node

    def at(self, path: FieldPath) -> "Node | None":
        nodes = [self, *(entry.node for entry in self.along(path))]
        return nodes[-1] if len(nodes) > len(path) else None

    def walk(self) -> Iterator["Node"]:
        """This node and those written inside it."""
        yield self
        for key, node in self.entries:
            if key:
                yield key
            yield from node.walk()
