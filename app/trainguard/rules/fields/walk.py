"""One walk over a written object, which gathers what the rules of this package look at."""

import dataclasses
from dataclasses import dataclass

from trainguard.context import Context
from trainguard.edits import FieldPath
from trainguard.resources.schema import shape_at
from trainguard.resources.submissions import WrittenObject
from trainguard.rules.fields.unknown_fields import Node, UnknownField, explain, explain_entry
from trainguard.rules.wording import is_placeholder


@dataclass
class Walk:
    unknown: list[UnknownField] = dataclasses.field(default_factory=list)
    missing: list[FieldPath] = dataclasses.field(default_factory=list)
    mistyped: list[Node] = dataclasses.field(default_factory=list)
    # Those of the right type whose shape asks for more.
    limited: list[Node] = dataclasses.field(default_factory=list)


def walk(context: Context[WrittenObject]) -> Walk:
    found, written = Walk(), context.resource
    if shape := shape_at(written.kind):
        _visit(Node((), written.value, shape), found)
    return found


def _visit(node: Node, found: Walk) -> None:
    """Recursion follows the shape, not the input."""
    path, value, shape, _, is_adrift = node
    if not shape.types:
        return
    if not shape.has_type_of(value):
        if not is_placeholder(value):
            found.mistyped.append(node)
        return
    if shape.limits_values and not is_placeholder(value):
        found.limited.append(node)
    if isinstance(value, dict):
        _visit_object(node, found)
    elif isinstance(value, list) and (item_shape := shape.part(0)):
        for position, item in enumerate(value):
            if not (item_shape.is_free_text and isinstance(item, str)):
                _visit(Node((*path, position), item, item_shape, node, is_adrift), found)


def _visit_object(node: Node, found: Walk) -> None:
    path, value, shape, _, is_adrift = node
    for key, item in value.items():
        part, field = shape.part(key), None
        if part is None:
            field = None if is_placeholder(key) else explain(node, key)
        elif key not in shape.fields:
            field = explain_entry(node, key, part)
        if field:
            found.unknown.append(field)
            part = field.candidates[0].shape if field.is_certain else None
        # The API server drops a known field whose value is null. Most others are free text.
        if part and item is not None and not (isinstance(item, str) and part.is_free_text):
            _visit(Node((*path, key), item, part, node, is_adrift or field is not None), found)
    for name in shape.required:
        if value.get(name) is None and not any(map(is_placeholder, value)):
            found.missing.append((*path, name))
