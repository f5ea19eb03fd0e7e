"""What the author meant by a key that its object does not have."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from trainguard.edits import Edit, FieldPath
from trainguard.findings import Problem, at
from trainguard.kube.decoding import retyped
from trainguard.resources.schema import Shape
from trainguard.rules.wording import is_placeholder, near


class Node(NamedTuple):
    path: FieldPath
    value: Any
    shape: Shape
    parent: "Node | None" = None
    # Whether it lies under a key that is misspelt or misplaced. Its own fix must wait until that one is made.
    is_adrift: bool = False

    def problem(self, message: str, corrected: object = None, *, only_warns: bool = False) -> Problem:
        fix = () if corrected is None or self.is_adrift else (Edit(self.path, corrected),)
        return Problem(at(*self.path), message, only_warns, fix)


_RESOURCE_NAMES = ("cpu", "memory", "ephemeral-storage", "storage")
# In a path, stands for an item or entry where there is not exactly one to choose.
ANY_ITEM = "*"


class Cause(Enum):
    SPELLING = auto()
    LEVEL = auto()
    UNKNOWN = auto()


class Candidate(NamedTuple):
    """A field that a field key may stand for."""

    path: FieldPath
    shape: Shape
    # Whether the file has the object that would hold it, and whether that object already has the field.
    has_parent: bool = True
    is_taken: bool = False
    is_required: bool = False


class UnknownField(NamedTuple):
    holder: Node
    key: str
    cause: Cause
    # All that are equally likely.
    candidates: list[Candidate]
    # Whether there is one home, which is free and suits the value.
    is_certain: bool = False

    @property
    def path(self) -> FieldPath:
        return (*self.holder.path, self.key)

    @property
    def value(self) -> Any:
        return self.holder.value[self.key]


def explain(holder: Node, key: str) -> UnknownField:
    value = holder.value[key]
    spelling = near(key, holder.shape.fields)
    respelt = [home for word in spelling.words for home in _homes_in(holder, word, value)]
    moved = [*_homes_above(holder, key), *_homes_below(holder, key)]
    good_respelt, good_moved = (
        [home for home in candidates if not home.is_taken and suits(value, home.shape)]
        for candidates in (respelt, moved)
    )
    good_moved = [home for home in good_moved if home.has_parent] or good_moved
    good_moved = [home for home in good_moved if home.is_required and _is_sole([home])] or good_moved

    if respelt and (good_respelt or not good_moved or not spelling.slips):
        has_rival = spelling.slips > 0 and any(home.has_parent for home in good_moved)
        is_certain = spelling.is_certain and bool(good_respelt) and not has_rival
        return UnknownField(holder, key, Cause.SPELLING, good_respelt or respelt, is_certain)
    if moved:
        candidates = good_moved or [home for home in moved if home.has_parent] or moved
        return UnknownField(holder, key, Cause.LEVEL, candidates, _is_sole(good_moved))
    return UnknownField(holder, key, Cause.UNKNOWN, [])


def explain_entry(holder: Node, key: str, shape: Shape) -> UnknownField | None:
    """A map takes any key, yet `requests` under `limits`, or `template` among the roles, is only indented wrongly."""
    value, owner = holder.value[key], holder.parent
    if owner is None or not (key in owner.shape.fields or key in shape.fields) or suits(value, shape):
        return None
    candidates = list(_homes_in(owner, key, value))
    if key in shape.fields:
        lacking = {n: entry for n, entry in holder.value.items() if n[:1].isupper() and not _has(entry, key)}
        candidates += _homes_in(_sole_member(holder._replace(value=lacking), shape), key, value)
    candidates = [home for home in candidates if suits(value, home.shape)]
    return UnknownField(holder, key, Cause.LEVEL, candidates, _is_sole(candidates)) if candidates else None


def suits(value: object, shape: Shape) -> bool:
    """Whether the value looks meant for the field, though it may have faults of its own."""
    if isinstance(value, dict) and value and "object" in shape.types and shape.entries is None:
        return 2 * sum(key in shape.fields for key in value) >= len(value)
    if shape.is_quantity and isinstance(value, float):
        return True
    return value is None or shape.has_type_of(value) or is_placeholder(value) or retyped(value, shape.types) is not None


def _is_sole(candidates: list[Candidate]) -> bool:
    return len(candidates) == 1 and not candidates[0].is_taken and ANY_ITEM not in candidates[0].path


def _has(value: object, key: str) -> bool:
    return isinstance(value, dict) and key in value


def _homes_above(holder: Node, key: str) -> Iterator[Candidate]:
    """Lists and maps are no level of their own: what lies above a container is its pod."""
    node = holder.parent
    while node:
        yield from _homes_in(node, key, holder.value[key])
        node = None if node.shape.fields else node.parent


def _homes_below(holder: Node, key: str) -> Iterator[Candidate]:
    value = holder.value[key]
    for name in holder.shape.fields:
        shape, written = holder.shape.part(name), holder.value.get(name)
        if shape is None or not (written is None or (isinstance(written, dict | list) and shape.has_type_of(written))):
            continue
        child = Node((*holder.path, name), written, shape)
        has_parent = name in holder.value
        yield from (home._replace(has_parent=has_parent) for home in _homes_in(child, key, value, has_parent))

        member = shape.part(0) or (None if shape.fields else shape.part(ANY_ITEM))
        if member and key in member.fields:
            candidates = _homes_in(_sole_member(child, member), key, value)
            yield from (home._replace(has_parent=bool(written)) for home in candidates)


def _sole_member(collection: Node, shape: Shape) -> Node:
    if collection.value and len(collection.value) == 1:
        position = next(iter(collection.value)) if isinstance(collection.value, dict) else 0
        member = collection.value[position]
        if isinstance(member, dict) or (member is None and isinstance(position, str)):
            return Node((*collection.path, position), member, shape)
    return Node((*collection.path, ANY_ITEM), None, shape)


def _homes_in(node: Node, key: str, value: object, is_written: bool = True) -> Iterator[Candidate]:
    shape = node.shape.part(key)
    if shape and (key in node.shape.fields or _looks_like_entry(key, value, shape, is_written and node.value is None)):
        yield Candidate(
            (*node.path, key), shape, is_taken=_has(node.value, key), is_required=key in node.shape.required
        )


def _looks_like_entry(key: str, value: object, shape: Shape, is_map_left_empty: bool) -> bool:
    """A map takes any key, so it is a home only for what is plainly a role, a resource or a label."""
    if not shape.types or value is None or not suits(value, shape):
        return False
    if shape.fields:
        return key[:1].isupper() and bool(value)
    return "/" in key or is_map_left_empty or (shape.is_quantity and key in _RESOURCE_NAMES)
