"""Keys that the kind does not have, and those that it cannot do without."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit, FieldPath, move
from trainguard.findings import Problem, at, field_name
from trainguard.resources.schema import Shape, shape_at
from trainguard.resources.submissions import WrittenObject
from trainguard.rules.fields.unknown_fields import ANY_ITEM, Candidate, Cause, UnknownField
from trainguard.rules.fields.walk import walk
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.rules.wording import alike
from trainguard.text import quote

_REFUSED = "so kubectl refuses it and other clients drop it"
_MAX_HOMES_NAMED = 2
# What those who come from the older jobs, or from torchrun, write in a TrainJob or a runtime.
_RENAMED_IN_TRAINER = {"resources": "resourcesPerNode", "replicas": "numNodes", "nnodes": "numNodes"}
# Their fixes move a key, after which other rules read the object as it was meant.
UNKNOWN_KEY_RULES = ("field-misspelt", "field-wrong-level")


@rule("field-misspelt", DENY, WrittenObject)
def field_misspelt(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A key is unknown, and differs from a known one only by case, separators or a few letters.

    kubectl refuses the manifest. Other clients drop the field, and the job runs without it.

    Fix: Correct the key.
    """
    for field, fix in _with_fixes(Cause.SPELLING, context):
        names = " or ".join(quote(str(home.path[-1])) for home in field.candidates[:_MAX_HOMES_NAMED])
        ending = ", which is also set? Keep one" if field.candidates[0].is_taken else "?"
        yield Problem(at(*field.path), f"there is no such field, {_REFUSED}; did you mean {names}{ending}", fix=fix)


@rule("field-wrong-level", DENY, WrittenObject)
def field_wrong_level(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A key is unknown where it stands, and valid one level up or down.

    kubectl refuses the manifest. Other clients drop the field, and the job runs without it.

    Fix: Move the field, or correct its indentation.
    """
    for field, fix in _with_fixes(Cause.LEVEL, context):
        yield Problem(at(*field.path), f"there is no such field here, {_REFUSED}; {_where_to(field)}", fix=fix)


@rule("field-unknown", WARN, WrittenObject, is_fallback=True)
def field_unknown(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """No supported release has this key, or one that is plainly meant by it.

    kubectl refuses the manifest and other clients drop the field, unless the cluster runs a newer release that has it.

    Fix: Look up its name and place with `kubectl explain`, or remove it.
    """
    metadata = shape_at(written.kind, ("metadata",)) or Shape()
    unknown = (field for field in context.derived(walk).unknown if field.cause is Cause.UNKNOWN)
    yield from (_unknown(field, metadata) for field in unknown)


@rule("field-missing", DENY, WrittenObject, is_fallback=True)
def field_missing(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A field that every supported release requires is absent or null.

    The API server refuses the object.

    Fix: Add the field.
    """
    found = context.derived(walk)
    meant = {home.path[:end] for field in found.unknown for home in field.candidates for end in (-1, None)}
    for path in found.missing:
        if path not in meant:
            # Other rules tell of it at the object that lacks it, or at that object's list item.
            also_at = (path[:-1], path[:-2]) if path[-3:-2] and isinstance(path[-3], int) else (path[:-1],)
            yield Problem(at(*path), "is required, so the API server refuses the object; add it", also_at=also_at)


def _with_fixes(cause: Cause, context: Context[Any]) -> Iterator[tuple[UnknownField, tuple[Edit, ...]]]:
    """Each with its fix, unless another field would go to the same place, or is or would become a parent of it."""
    unknown = context.derived(walk).unknown
    if not unknown:
        return
    claims = Counter(field.candidates[0].path for field in unknown if field.is_certain)
    unsettled = {*claims, *(field.path for field in unknown)}
    for field in unknown:
        if field.cause is cause:
            target = field.candidates[0].path
            is_free = claims[target] == 1 and unsettled.isdisjoint(target[:end] for end in range(len(target)))
            can_move = field.is_certain and is_free and not field.holder.is_adrift and field.value is not None
            yield field, (move(field.path, target),) if can_move else ()


def _where_to(field: UnknownField) -> str:
    is_taken = all(home.is_taken for home in field.candidates)
    if not field.is_certain and (is_taken or not field.candidates[0].has_parent) and (guess := _guess(field)):
        return f"did you mean {quote(guess)}?"
    places = " or ".join(_direction(field.holder.path, home) for home in field.candidates[:_MAX_HOMES_NAMED])
    return f"it belongs {places}, which already has one; keep one" if is_taken else f"move it {places}"


def _direction(start: FieldPath, home: Candidate) -> str:
    parent = home.path[:-1]
    if len(parent) < len(start):
        last_name = max((i for i, part in enumerate(parent) if isinstance(part, str)), default=0)
        if parent[-2:] == ("template", "spec"):
            last_name -= 1
        return f"up into {field_name(parent[last_name:]) or 'the top level'}"
    if parent[-1] == ANY_ITEM:
        return f"into an entry of {parent[-2]}"
    return f"under {field_name(parent[len(start) :])}"


def _unknown(field: UnknownField, metadata: Shape) -> Problem:
    place, is_metadata = at(*field.path), field.holder.path[-1:] == ("metadata",)
    if is_metadata and field.key in metadata.fields:
        # Go programs write `creationTimestamp: null` into every template.
        fix = (Edit(field.path),) if field.value is None and not field.holder.is_adrift else ()
        return Problem(
            place, f"a template's metadata has no such field, {_REFUSED}; remove it", True, fix, fix_is_safe=True
        )
    if place_meant := _farther_home(field):
        advice = f"did you mean to put it {_direction(field.holder.path, place_meant)}?"
    elif guess := _guess(field):
        advice = f"did you mean {quote(guess)}?"
    elif is_metadata and isinstance(field.value, str):
        advice = "did you mean to put it under labels or annotations?"
    else:
        advice = "look up its name and place with kubectl explain"
    return Problem(place, f"no supported release has this field here, {_REFUSED}; {advice}", only_warns=True)


def _guess(field: UnknownField) -> str | None:
    free = [name for name in field.holder.shape.fields if name not in field.holder.value]
    return renamed if (renamed := _RENAMED_IN_TRAINER.get(field.key)) in free else alike(field.key, free)


def _farther_home(field: UnknownField) -> Candidate | None:
    """The nearest field of that name in an enclosing object, or in the holder's own pod template."""
    holder = field.holder
    template = holder.shape.part("template")
    for name in ("spec", "metadata"):
        if template and (inner := template.part(name)) and field.key in inner.fields:
            return Candidate((*holder.path, "template", name, field.key), inner)
    node = holder.parent
    while node and field.key not in node.shape.fields:
        node = node.parent
    return Candidate((*node.path, field.key), node.shape) if node and field.key not in node.value else None
