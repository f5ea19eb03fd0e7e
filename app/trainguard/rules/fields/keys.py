"""Keys that the kind does not have, and those that it cannot do without."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit, FieldPath, move
from trainguard.findings import Problem, at, field_name
from trainguard.resources.submissions import WrittenObject
from trainguard.rules.fields.shapes import Shape, shape_at
from trainguard.rules.fields.spelling import alike
from trainguard.rules.fields.strays import ANY_ITEM, Cause, Home, Stray
from trainguard.rules.fields.survey import can_deny, survey, untold
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.text import quote

_REFUSED = "so kubectl refuses it and other clients drop it"
_MAX_HOMES_NAMED = 2
# Their fixes move a key, after which other rules read the object as it was meant.
STRAY_KEY_RULES = ("field-misspelt", "field-wrong-level")


@rule("field-misspelt", DENY, WrittenObject)
def field_misspelt(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A key is unknown, and differs from a known one only by case, separators or a few letters.

    kubectl refuses the manifest. Other clients drop the field, and the job runs without it.

    Fix: Correct the key.
    """
    for stray, fix in _strays(Cause.SPELLING, written, context):
        names = " or ".join(quote(str(home.path[-1])) for home in stray.homes[:_MAX_HOMES_NAMED])
        ending = ", which is also set? Keep one" if stray.homes[0].is_taken else "?"
        yield Problem(at(*stray.path), f"there is no such field, {_REFUSED}; did you mean {names}{ending}", fix=fix)


@rule("field-wrong-level", DENY, WrittenObject)
def field_wrong_level(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A key is unknown where it stands, and valid one level up or down.

    kubectl refuses the manifest. Other clients drop the field, and the job runs without it.

    Fix: Move the field, or correct its indentation.
    """
    for stray, fix in _strays(Cause.LEVEL, written, context):
        yield Problem(at(*stray.path), f"there is no such field here, {_REFUSED}; {_where_to(stray)}", fix=fix)


@rule("field-unknown", WARN, WrittenObject)
def field_unknown(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """No supported release has this key, or one that is plainly meant by it.

    kubectl refuses the manifest and other clients drop the field, unless the cluster runs a newer release that has it.

    Fix: Remove the field, or look up its name and place with `kubectl explain`.
    """
    metadata = shape_at(written.kind, ("metadata",)) or Shape()
    strays = (stray for stray in survey(written, context).strays if stray.cause is Cause.UNKNOWN)
    yield from untold((_unknown(stray, metadata) for stray in strays), context.findings)


@rule("field-missing", DENY, WrittenObject)
def field_missing(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """A field that every supported release requires is absent or null.

    The API server refuses the object.

    Fix: Add the field.
    """
    found = survey(written, context)
    meant = {home.path[:end] for stray in found.strays for home in stray.homes for end in (-1, None)}
    # Other rules tell of it at the object that lacks it, at that object's list item, or at a field inside it.
    told = [finding.path for finding in context.findings if can_deny(finding)] if found.missing else []
    places, items = set(told), {path for path in told if path and isinstance(path[-1], int)}
    surroundings = {path[:end] for path in told for end in range(len(path) + 1)}
    for path in found.missing:
        if path not in meant and path not in surroundings and path[:-1] not in places and path[:-2] not in items:
            yield Problem(at(*path), "is required, so the API server refuses the object; add it")


def _strays(cause: Cause, written: WrittenObject, context: Context[Any]) -> Iterator[tuple[Stray, tuple[Edit, ...]]]:
    """Each with its fix, unless another stray would go to the same place, or is or would become a parent of it."""
    strays = survey(written, context).strays
    if not strays:
        return
    claims = Counter(stray.homes[0].path for stray in strays if stray.is_certain)
    unsettled = {*claims, *(stray.path for stray in strays)}
    for stray in strays:
        if stray.cause is cause:
            target = stray.homes[0].path
            is_free = claims[target] == 1 and unsettled.isdisjoint(target[:end] for end in range(len(target)))
            can_move = stray.is_certain and is_free and not stray.holder.is_adrift and stray.value is not None
            yield stray, (move(stray.path, target),) if can_move else ()


def _where_to(stray: Stray) -> str:
    is_taken = all(home.is_taken for home in stray.homes)
    if not stray.is_certain and (is_taken or not stray.homes[0].has_parent) and (guess := _guess(stray)):
        return f"did you mean {quote(guess)}?"
    places = " or ".join(_direction(stray.holder.path, home) for home in stray.homes[:_MAX_HOMES_NAMED])
    return f"it belongs {places}, which already has one; keep one" if is_taken else f"move it {places}"


def _direction(start: FieldPath, home: Home) -> str:
    parent = home.path[:-1]
    if len(parent) < len(start):
        last_name = max((i for i, part in enumerate(parent) if isinstance(part, str)), default=0)
        if parent[-2:] == ("template", "spec"):
            last_name -= 1
        return f"up into {field_name(parent[last_name:]) or 'the top level'}"
    if parent[-1] == ANY_ITEM:
        return f"into an entry of {parent[-2]}"
    return f"under {field_name(parent[len(start) :])}"


def _unknown(stray: Stray, metadata: Shape) -> Problem:
    place, is_metadata = at(*stray.path), stray.holder.path[-1:] == ("metadata",)
    if is_metadata and stray.key in metadata.fields:
        # Go programs write `creationTimestamp: null` into every template.
        fix = (Edit(stray.path),) if stray.value is None and not stray.holder.is_adrift else ()
        return Problem(place, f"a template's metadata has no such field, {_REFUSED}; remove it", True, fix)
    if place_meant := _farther_home(stray):
        advice = f"did you mean to put it {_direction(stray.holder.path, place_meant)}?"
    elif guess := _guess(stray):
        advice = f"did you mean {quote(guess)}?"
    elif is_metadata and isinstance(stray.value, str):
        advice = "did you mean to put it under labels or annotations?"
    else:
        advice = "remove it, unless your release is newer"
    return Problem(place, f"no supported release has this field here, {_REFUSED}; {advice}", only_warns=True)


def _guess(stray: Stray) -> str | None:
    return alike(stray.key, [name for name in stray.holder.shape.fields if name not in stray.holder.value])


def _farther_home(stray: Stray) -> Home | None:
    """The nearest field of that name in an enclosing object, or in the holder's own pod template."""
    holder = stray.holder
    template = holder.shape.part("template")
    for name in ("spec", "metadata"):
        if template and (inner := template.part(name)) and stray.key in inner.fields:
            return Home((*holder.path, "template", name, stray.key), inner)
    node = holder.parent
    while node and stray.key not in node.shape.fields:
        node = node.parent
    return Home((*node.path, stray.key), node.shape) if node and stray.key not in node.value else None
