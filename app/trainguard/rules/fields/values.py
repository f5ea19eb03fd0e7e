"""Values that do not fit their field."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.resources.kube.decoding import wrong_type
from trainguard.resources.kube.retyping import as_quantity, retyped
from trainguard.resources.submissions import WrittenObject
from trainguard.rules.fields.nodes import Node, is_placeholder
from trainguard.rules.fields.shapes import Bounds
from trainguard.rules.fields.spelling import near
from trainguard.rules.fields.survey import can_deny, survey, untold
from trainguard.rules.formats import repeats, unknown_value
from trainguard.rules.registry import DENY, rule
from trainguard.rules.shape import WRONG_TYPE
from trainguard.text import plain, quote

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
# Other rules judge what an amount means, which is another fault than how it is written.
_TYPE_RULES = (WRONG_TYPE, "resource-invalid")


@rule("field-wrong-type", DENY, WrittenObject)
def field_wrong_type(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A value has a type that its field takes in no supported release.

    The API server refuses the object. A CRD is stricter than a Pod: it refuses an unquoted `cpu: 0.5`.

    Fix: Correct the value. Write `500m` for `0.5`, and quote strings that look like numbers or booleans.
    """
    findings = (finding for finding in context.findings if finding.rule in _TYPE_RULES)
    yield from untold(map(_mistyped, survey(written, context).mistyped), findings)


@rule("field-value-invalid", DENY, WrittenObject)
def field_value_invalid(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A value is not among those that its field allows, is no quantity, or is out of bounds.

    The API server refuses the object. Values are case-sensitive.

    Fix: Use a value that the message names.
    """
    yield from untold(filter(None, map(_invalid, survey(written, context).limited)), context.findings)


@rule("field-repeated", DENY, WrittenObject)
def field_repeated(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A list has two items with the same key, such as two variables of one name.

    The API server refuses the object. It is a warning where older releases take it.

    Fix: Keep one of them.
    """
    told = {finding.path[:end] for finding in context.findings for end in (-1, None) if can_deny(finding)}
    for node in survey(written, context).limited:
        if node.shape.unique_by is not None and isinstance(node.value, list) and len(node.value) > 1:
            yield from (problem for problem in _repeated(node) if problem.place.path not in told)


@rule("pod-value-unknown", DENY, WrittenObject)
def pod_value_unknown(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A field of a pod or Job template has a value that Kubernetes does not know, such as `medium: memory`.

    The CRD takes any text, so the job is stored and its pods never start. A value that is near no known one is a
    warning, since a newer Kubernetes may have it.

    Fix: Use a value that the message names. They are case-sensitive.
    """
    problems = (
        _unknown_value(node, node.shape.pod_values, "no pod starts", may_be_new=True)
        for node in survey(written, context).limited
        # The medium HugePages may name a size.
        if node.shape.pod_values
        and node.value
        and re.sub("^HugePages-.*", "HugePages", node.value) not in node.shape.pod_values
    )
    yield from untold(problems, context.findings)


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
        return _unknown_value(node, shape.values, _REFUSED)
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


def _unknown_value(node: Node, known: Collection[str], consequence: str, *, may_be_new: bool = False) -> Problem:
    spelling = near(node.value, known)
    problem = unknown_value(at(*node.path), node.value, spelling.words or [word for word in known if word], consequence)
    return problem._replace(fix=() if node.is_adrift else problem.fix, only_warns=may_be_new and not spelling.words)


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
