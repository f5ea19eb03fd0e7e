"""One walk over a written object, which gathers what the rules of this package look at."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from trainguard.context import Context
from trainguard.edits import FieldPath
from trainguard.findings import Finding, Problem, Severity
from trainguard.resources.submissions import WrittenObject
from trainguard.rules.fields.nodes import Node, is_placeholder
from trainguard.rules.fields.shapes import shape_at
from trainguard.rules.fields.strays import Stray, explain, explain_entry
from trainguard.rules.registry import RULES
from trainguard.rules.shape import OBJECT_TOO_LARGE


@dataclass
class Survey:
    strays: list[Stray] = field(default_factory=list)
    missing: list[FieldPath] = field(default_factory=list)
    mistyped: list[Node] = field(default_factory=list)
    # Those of the right type whose shape asks for more.
    limited: list[Node] = field(default_factory=list)


def survey(written: WrittenObject, context: Context[Any]) -> Survey:
    return context.derived(_survey, written)


def untold(problems: Iterable[Problem], findings: Iterable[Finding]) -> Iterator[Problem]:
    """Those at a field of which no other rule has said as much. A mere warning does not stand in for a denial."""
    told = {finding.path: can_deny(finding) for finding in sorted(findings, key=can_deny)}
    for problem in problems:
        if problem.place.path not in told or not (told[problem.place.path] or problem.only_warns):
            yield problem


def can_deny(finding: Finding) -> bool:
    """The config or audit mode may have lowered it."""
    return finding.rule in RULES and RULES[finding.rule].severity is Severity.DENY


def _survey(written: WrittenObject, context: Context[Any]) -> Survey:
    found, shape = Survey(), shape_at(written.kind)
    if shape and not any(finding.rule == OBJECT_TOO_LARGE for finding in context.findings):
        _visit(Node((), written.value, shape), found)
    return found


def _visit(node: Node, found: Survey) -> None:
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
            _visit(Node((*path, position), item, item_shape, node, is_adrift), found)


def _visit_object(node: Node, found: Survey) -> None:
    path, value, shape, _, is_adrift = node
    for key, item in value.items():
        part, stray = shape.part(key), None
        if part is None:
            stray = None if is_placeholder(key) else explain(node, key)
        elif key not in shape.fields:
            stray = explain_entry(node, key, part)
        if stray:
            found.strays.append(stray)
            part = stray.homes[0].shape if stray.is_certain else None
        # The API server drops a known field whose value is null.
        if part and item is not None:
            _visit(Node((*path, key), item, part, node, is_adrift or stray is not None), found)
    if (missing := [name for name in shape.required if value.get(name) is None]) and not any(
        map(is_placeholder, value)
    ):
        found.missing += [(*path, name) for name in missing]
