"""What the author meant by a key that its object does not have."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from trainguard.edits import FieldPath
from trainguard.resources.kube.retyping import retyped
from trainguard.rules.fields.nodes import Node, is_placeholder
from trainguard.rules.fields.shapes import Shape
from trainguard.rules.fields.spelling import near

_RESOURCE_NAMES = ("cpu", "memory", "ephemeral-storage", "storage")
# In a path, stands for an item or entry where there is not exactly one to choose.
ANY_ITEM = "*"


class Cause(Enum):
    SPELLING = auto()
    LEVEL = auto()
    UNKNOWN = auto()


class Home(NamedTuple):
    """A field that a stray key may stand for."""

    path: FieldPath
    shape: Shape
    # Whether the file has the object that would hold it, and whether that object already has the field.
    has_parent: bool = True
    is_taken: bool = False
    is_required: bool = False


class Stray(NamedTuple):
    holder: Node
    key: str
    cause: Cause
    # All that are equally likely.
    homes: list[Home]
    # Whether there is one home, which is free and suits the value.
    is_certain: bool = False

    @property
    def path(self) -> FieldPath:
        return (*self.holder.path, self.key)

    @property
    def value(self) -> Any:
        return self.holder.value[self.key]


def explain(holder: Node, key: str) -> Stray:
    value = holder.value[key]
    spelling = near(key, holder.shape.fields)
    respelt = [home for word in spelling.words for home in _homes_in(holder, word, value)]
    moved = [*_homes_above(holder, key), *_homes_below(holder, key)]
    good_respelt, good_moved = (
        [home for home in homes if not home.is_taken and suits(value, home.shape)] for homes in (respelt, moved)
    )
    good_moved = [home for home in good_moved if home.has_parent] or good_moved
    good_moved = [home for home in good_moved if home.is_required and _is_sole([home])] or good_moved

    if respelt and (good_respelt or not good_moved or not spelling.slips):
        has_rival = spelling.slips > 0 and any(home.has_parent for home in good_moved)
        is_certain = spelling.is_certain and bool(good_respelt) and not has_rival
        return Stray(holder, key, Cause.SPELLING, good_respelt or respelt, is_certain)
    if moved:
        homes = good_moved or [home for home in moved if home.has_parent] or moved
        return Stray(holder, key, Cause.LEVEL, homes, _is_sole(good_moved))
    return Stray(holder, key, Cause.UNKNOWN, [])


def explain_entry(holder: Node, key: str, shape: Shape) -> Stray | None:
    """A map takes any key, yet `requests` under `limits`, or `template` among the roles, is only indented wrongly."""
    value, owner = holder.value[key], holder.parent
    if owner is None or not (key in owner.shape.fields or key in shape.fields) or suits(value, shape):
        return None
    homes = list(_homes_in(owner, key, value))
    if key in shape.fields:
        lacking = {n: entry for n, entry in holder.value.items() if n[:1].isupper() and not _has(entry, key)}
        homes += _homes_in(_sole_member(holder._replace(value=lacking), shape), key, value)
    homes = [home for home in homes if suits(value, home.shape)]
    return Stray(holder, key, Cause.LEVEL, homes, _is_sole(homes)) if homes else None


def suits(value: object, shape: Shape) -> bool:
    """Whether the value looks meant for the field, though it may have faults of its own."""
    if isinstance(value, dict) and value and "object" in shape.types and shape.entries is None:
        return 2 * sum(key in shape.fields for key in value) >= len(value)
    if shape.is_quantity and isinstance(value, float):
        return True
    return value is None or shape.has_type_of(value) or is_placeholder(value) or retyped(value, shape.types) is not None


def _is_sole(homes: list[Home]) -> bool:
    return len(homes) == 1 and not homes[0].is_taken and ANY_ITEM not in homes[0].path


def _has(value: object, key: str) -> bool:
    return isinstance(value, dict) and key in value


def _homes_above(holder: Node, key: str) -> Iterator[Home]:
    """Lists and maps are no level of their own: what lies above a container is its pod."""
    node = holder.parent
    while node:
        yield from _homes_in(node, key, holder.value[key])
        node = None if node.shape.fields else node.parent


def _homes_below(holder: Node, key: str) -> Iterator[Home]:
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
            homes = _homes_in(_sole_member(child, member), key, value)
            yield from (home._replace(has_parent=bool(written)) for home in homes)


def _sole_member(collection: Node, shape: Shape) -> Node:
    if collection.value and len(collection.value) == 1:
        position = next(iter(collection.value)) if isinstance(collection.value, dict) else 0
        member = collection.value[position]
        if isinstance(member, dict) or (member is None and isinstance(position, str)):
            return Node((*collection.path, position), member, shape)
    return Node((*collection.path, ANY_ITEM), None, shape)


def _homes_in(node: Node, key: str, value: object, is_written: bool = True) -> Iterator[Home]:
    shape = node.shape.part(key)
    if shape and (key in node.shape.fields or _looks_like_entry(key, value, shape, is_written and node.value is None)):
        yield Home((*node.path, key), shape, is_taken=_has(node.value, key), is_required=key in node.shape.required)


def _looks_like_entry(key: str, value: object, shape: Shape, is_map_left_empty: bool) -> bool:
    """A map takes any key, so it is a home only for what is plainly a role, a resource or a label."""
    if not shape.types or value is None or not suits(value, shape):
        return False
    if shape.fields:
        return key[:1].isupper() and bool(value)
    return "/" in key or is_map_left_empty or (shape.is_quantity and key in _RESOURCE_NAMES)
