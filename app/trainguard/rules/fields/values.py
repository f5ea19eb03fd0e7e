"""Values that do not fit their field, the object's own name and labels among them."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from trainguard.context import Context
from trainguard.edits import value_at
from trainguard.findings import Problem, at
from trainguard.kube.decoding import as_quantity, retyped, wrong_type
from trainguard.kube.names import (
    DNS_LABEL_FIX,
    LABEL_FIX,
    is_dns_label,
    is_dns_subdomain,
    is_label_value,
    is_qualified_name,
)
from trainguard.resources.kinds import JOBSET
from trainguard.resources.schema import Bounds
from trainguard.resources.submissions import WrittenObject
from trainguard.rules.fields.unknown_fields import Node
from trainguard.rules.fields.walk import walk
from trainguard.rules.registry import DENY, rule
from trainguard.rules.wording import is_placeholder, near, repeats, unknown_value
from trainguard.text import plain, quote
from trainguard.workloads.base import QUEUE_LABEL

_REFUSED = "the API server refuses the object"
_TYPE_NAMES = {
    "object": "an object",
    "array": "a list",
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
}


@rule("field-wrong-type", DENY, WrittenObject)
def field_wrong_type(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A value has a type that its field takes in no supported release.

    The API server refuses the object. A CRD is stricter than a Pod: it refuses an unquoted `cpu: 0.5`, but
    in a JobSet or a job with a queue's label, which their own webhooks rewrite first.

    Fix: Correct the value. Write `500m` for `0.5`, and quote strings that look like numbers or booleans.
    """
    for node in context.derived(walk).mistyped:
        if not (node.shape.is_quantity and isinstance(node.value, float) and _is_rewritten(written)):
            yield _mistyped(node)


@rule("field-value-invalid", DENY, WrittenObject, is_fallback=True)
def field_value_invalid(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A value is not among those that its field allows, is no quantity, or is out of bounds.

    The API server refuses the object. Values are case-sensitive.

    Fix: Use a value that the message names.
    """
    yield from filter(None, map(_invalid, context.derived(walk).limited))


@rule("field-repeated", DENY, WrittenObject, is_fallback=True)
def field_repeated(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A list has two items with the same key, such as two variables of one name.

    The API server refuses the object. It is a warning where older releases take it.

    Fix: Keep one of them.
    """
    for node in context.derived(walk).limited:
        if node.shape.unique_by is not None and isinstance(node.value, list) and len(node.value) > 1:
            yield from _repeated(node)


def _is_rewritten(written: WrittenObject) -> bool:
    """JobSet's defaulting webhook and Kueue's write the object back with 500m, before the schema is checked."""
    return written.kind is JOBSET or bool(value_at(written.value, ("metadata", "labels", QUEUE_LABEL)))


def _mistyped(node: Node) -> Problem:
    value, shape = node.value, node.shape
    if shape.is_quantity and isinstance(value, float):
        quantity = as_quantity(node.path[-1], value)
        advice = f"write {quantity}" if quantity else "write a whole number, or add a unit"
        return node.problem(f"a CRD takes no unquoted fraction, so {_REFUSED}; {advice}", quantity)
    if "array" in shape.types and (item := shape.part(0)) and item.has_type_of(value):
        return node.problem(f'must be a list, so {_REFUSED}; put each item on a line of its own, after "- "')
    wanted = " or ".join(_TYPE_NAMES[name] for name in shape.types)
    return node.problem(wrong_type(value, wanted), retyped(value, shape.types))


def _invalid(node: Node) -> Problem | None:
    value, shape = node.value, node.shape
    if isinstance(value, str) and shape.values and value not in shape.values:
        return _unknown_value(node, shape.values)
    if isinstance(value, str) and shape.pattern and not re.search(shape.pattern, value):
        if not shape.is_quantity:
            return node.problem(f"{quote(value)} has the wrong form, so {_REFUSED}; match {plain(shape.pattern)}")
        quantity = as_quantity(node.path[-1], value)
        advice = f"write {quantity}" if quantity else "write it like 500m, 2 or 4Gi"
        return node.problem(f"{quote(value)} is no quantity, so {_REFUSED}; {advice}", quantity)
    if shape.bounds and (advice := _within(value, shape.bounds)):
        return node.problem(f"is out of bounds, so {_REFUSED}; {advice}")
    return None


def _within(value: Any, bounds: Bounds) -> str:
    if isinstance(value, int | float):
        size, least, most, unit = value, bounds.minimum, bounds.maximum, ""
    else:
        size, least, most = len(value), bounds.min_size, bounds.max_size
        unit = " in characters" if isinstance(value, str) else " in entries"
    if least is not None and size < least:
        return f"make it at least {least:,.10g}{unit}"
    return f"make it at most {most:,.10g}{unit}" if most is not None and size > most else ""


def _unknown_value(node: Node, known: Collection[str]) -> Problem:
    choices = near(node.value, known).words or [word for word in known if word]
    problem = unknown_value(at(*node.path), node.value, choices, _REFUSED)
    return problem._replace(fix=()) if node.is_adrift else problem


def _repeated(node: Node) -> Iterator[Problem]:
    keys = node.shape.unique_by or {}
    identities = {}
    for position, item in enumerate(node.value):
        parts = [item.get(key, default) for key, default in keys.items()] if isinstance(item, dict) else [item]
        if parts and not any(part is None or is_placeholder(part) for part in parts):
            identities[position] = msgspec.json.encode(parts).decode()
    positions = list(identities)
    what = f"has the same {' and '.join(keys)} as" if keys else "is the same as"
    who = _REFUSED if node.shape.always_unique else "newer releases refuse the object"
    for index, _ in repeats(identities.values()):
        message = f"{what} an earlier item, so {who}; keep one"
        yield Problem(at(*node.path, positions[index]), message, only_warns=not node.shape.always_unique)


_NAME_KEYS = ("name", "generateName")
_NAME_FIX = "use lower-case letters, digits, hyphens and dots, with a letter or digit at each end"
_KEY_FIX = f"{LABEL_FIX}, after an optional domain and slash"


@rule("name-missing", DENY, WrittenObject)
def name_missing(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """The object has neither `metadata.name` nor `metadata.generateName`.

    The API server refuses it.

    Fix: Give it a name, or a `generateName` for `kubectl create` to add a suffix to.
    """
    metadata = written.value.get("metadata")
    metadata = {} if metadata is None else metadata
    if isinstance(metadata, dict) and all(metadata.get(key) in (None, "") for key in _NAME_KEYS):
        meant = {home.path for field in context.derived(walk).unknown for home in field.candidates}
        if meant.isdisjoint([("metadata",), *(("metadata", key) for key in _NAME_KEYS)]):
            message = "is missing, so the API server refuses the object; set name or generateName"
            yield Problem(at("metadata", "name"), message)


@rule("metadata-invalid", DENY, WrittenObject, is_fallback=True)
def metadata_invalid(written: WrittenObject) -> Iterator[Problem]:
    """The object's own name, namespace, label or annotation key has an invalid form.

    The API server refuses the object.

    Fix: Use lower-case letters, digits and hyphens in names. Put free text in an annotation's value, not in a label.
    """
    if isinstance(metadata := written.value.get("metadata"), dict):
        for path, text, fix in _invalid_metadata(metadata, written.kind.namespaced):
            if not is_placeholder(text):
                message = f"{quote(text)} is not valid, so the API server refuses the object; {fix}"
                # A rule for names reports a generateName at the name.
                yield Problem(at("metadata", *path), message, also_at=(("metadata", "name"),) * (path[0] in _NAME_KEYS))


def _invalid_metadata(metadata: dict[str, Any], namespaced: bool) -> Iterator[tuple[tuple[str, ...], str, str]]:
    texts = {key: value for key, value in metadata.items() if value and isinstance(value, str)}
    if (name := texts.get("name")) and not is_dns_subdomain(name):
        yield ("name",), name, _NAME_FIX
    if (prefix := texts.get("generateName")) and not is_dns_subdomain(prefix[:-1] + prefix[-1].replace("-", "a")):
        yield ("generateName",), prefix, _NAME_FIX
    if namespaced and (namespace := texts.get("namespace")) and not is_dns_label(namespace):
        yield ("namespace",), namespace, DNS_LABEL_FIX

    labels, annotations = (m if isinstance(m := metadata.get(key), dict) else {} for key in ("labels", "annotations"))
    for key, value in labels.items():
        if not is_qualified_name(key):
            yield ("labels", key), key, _KEY_FIX
        elif isinstance(value, str) and not is_label_value(value):
            yield ("labels", key), value, LABEL_FIX
    for key in annotations:
        if not is_qualified_name(key.lower()):
            yield ("annotations", key), key, _KEY_FIX
