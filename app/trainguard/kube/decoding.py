"""Reading JSON into a view, naming each field that does not fit, and the one right way to write it."""

import re
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from trainguard.edits import Edit, FieldPath
from trainguard.findings import Problem, at
from trainguard.kube.views import Json, View
from trainguard.text import quote

JSON_TYPES = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}

_BOOLEANS = {"true": True, "false": False}
# With no leading zero, which may or may not mean octal.
_is_integer = re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch
_is_plain_line = re.compile(r"[\w@%+=:,./ -]+").fullmatch
_takes_script = re.compile(r"\S*(?:sh|python[0-9.]*) (?:-\S+ |pipefail )*-[a-z]*c\b").match
# Only binary units are beyond doubt: 4GB may mean 4G or 4Gi, and 4m is not 4M.
_LOOSE_QUANTITY = re.compile(
    r"\s*([0-9]{1,18}(?:\.[0-9]{1,9})?)\s*(?:([KMGTPE])ib?|(?-i:([kMGTPEm]?)))\s*", re.I | re.A
)


def retyped(value: object, types: Collection[str]) -> str | int | bool | None:
    """The value as one of `types`, which are named as in JSON Schema."""
    if isinstance(value, str):
        if "integer" in types and _is_integer(value):
            return int(value)
        return _BOOLEANS.get(value.lower()) if "boolean" in types else None
    # Where an integer would do, the text is a name or a quantity, which "true" is not.
    if isinstance(value, bool | int | float) and "string" in types and "integer" not in types:
        return msgspec.json.encode(value).decode()
    return None


def as_quantity(name: str | int, value: str | float) -> str | None:
    """`name` is the resource's, or the field's."""
    if isinstance(value, str):
        match = _LOOSE_QUANTITY.fullmatch(value)
        return match and match[1] + (f"{match[2].upper()}i" if match[2] else match[3])
    # A fraction of a byte or of a device is not what was meant.
    if name not in ("cpu", "value", "averageValue") or not 0 < value < 2**53:
        return None
    thousandths = Decimal(str(value)) * 1000
    return f"{thousandths:.0f}m" if thousandths % 1 == 0 else f"{Decimal(str(value)):f}"


V = TypeVar("V", bound=View)
# What a field accepts: each JSON type, with what is then asked of its inside. None accepts anything.
_Shape = dict[type, Any] | None

_MAX_WRONG_TYPES = 1000
_NAMES = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
}
_SCALARS = {inspect.StrType: str, inspect.FloatType: float, inspect.BoolType: bool}
# The hook reads 1e999 as infinity, which would otherwise fail the whole document.
_UNTYPED = msgspec.json.Decoder(float_hook=float)


def read_view(view: type[V], source: Json) -> tuple[V, list[Problem]]:
    """The view, and the wrongly typed fields, which it has corrected or lacks. As in Go, null means unset."""
    try:
        return _decoder(view)(source), []
    except msgspec.ValidationError:
        # The decoder stops at the first fault, and does not name the keys of maps.
        wrong_types: list[Problem] = []
        sound = _sift(decode_untyped(source), _shape_of(view), (), wrong_types)
        return msgspec.convert(sound or {}, view), wrong_types


def decode_untyped(source: Json) -> Any:
    try:
        return _UNTYPED.decode(source)
    except msgspec.ValidationError as error:  # an integer of thousands of digits
        raise msgspec.DecodeError(str(error)) from None


def wrong_type(value: object, wanted: str) -> str:
    if isinstance(value, str):
        if any(mark in value for mark in ("{{", "$", "%", "<")):
            return f"must be {wanted}, but {quote(value)} looks like a template placeholder; render it first"
        advice = "put its items in [brackets]" if wanted == "a list" else "correct the value or its quoting"
        return f"must be {wanted}, not the string {quote(value)}; {advice}"
    if isinstance(value, dict | list):
        return f"must be {wanted}, not {'a list' if isinstance(value, list) else 'an object'}; correct it"
    fix = "put it in quotes" if value is not None and wanted == "a string" else "correct it"
    return f"must be {wanted}, not {msgspec.json.encode(value)[:40].decode()}; {fix}"


@cache
def _decoder(view: type[View]) -> Callable[[Json], Any]:
    return msgspec.json.Decoder(view).decode


@cache
def _shape_of(view: type[View]) -> _Shape:
    return _shape(inspect.type_info(view))


def _shape(declared: inspect.Type) -> _Shape:
    match declared:
        case inspect.UnionType():
            return {kind: inside for option in declared.types for kind, inside in (_shape(option) or {}).items()}
        case inspect.StructType():
            return {dict: {field.encode_name: _shape(field.type) for field in declared.fields}}
        case inspect.DictType():
            return {dict: {None: _shape(declared.value_type)}}
        case inspect.VarTupleType():
            return {list: _shape(declared.item_type)}
        case inspect.IntType(ge=int(least), le=int(most)):
            return {int: range(least, most + 1)}
    return {_SCALARS[type(declared)]: None} if type(declared) in _SCALARS else None


def _sift(value: Any, shape: _Shape, path: FieldPath, wrong_types: list[Problem]) -> Any:
    """A copy without nulls, and with wrong types corrected or left out. Recursion follows the view, not the input."""
    if shape is None:
        return value
    kind = type(value)
    if kind not in shape or (kind is int and value not in shape[int]):
        if len(wrong_types) < _MAX_WRONG_TYPES:
            corrected = retyped(value, [JSON_TYPES[wanted] for wanted in shape])
            is_sound = corrected is not None and (type(corrected) is not int or corrected in shape[int])
            fix = (Edit(path, corrected),) if is_sound and path else ()
            wrong_types.append(Problem(at(*path or ("object",)), _fault(value, shape), fix=fix))
            return corrected if fix else None
        return None
    inside = shape[kind]
    if kind is list:
        items = [_sift(item, inside, (*path, i), wrong_types) for i, item in enumerate(value)]
        return [item for item in items if item is not None]
    if kind is dict:
        sound = {}
        for key, item in value.items():
            member = inside.get(key) or inside.get(None)  # None stands for any key of a map
            if member and list in member and len(wrong_types) < _MAX_WRONG_TYPES and (words := _as_words(value, key)):
                fix = (Edit((*path, key), words),)
                wrong_types.append(Problem(at(*path, key), _fault(item, member), fix=fix))
                sound[key] = words
            elif item is not None and (item := _sift(item, member, (*path, key), wrong_types)) is not None:
                sound[key] = item
        return sound
    return value


def _as_words(container: dict[str, Any], key: str) -> list[str] | None:
    """A `command` or `args` that is one string, as the list that was plainly meant."""
    text, command = container[key], container.get("command")
    if key not in ("command", "args") or not isinstance(text, str):
        return None
    line = " ".join(map(str, command)) if isinstance(command, list) else str(command or "")
    # A script is never rewritten, and an image's entrypoint may take one too.
    is_script = _takes_script(line) or not (line or text.startswith("-"))
    return text.split() if _is_plain_line(text.strip()) and not is_script else None


def _fault(value: object, shape: dict[type, Any]) -> str:
    if type(value) in shape:
        return f"is out of range, so the controller cannot read it; stay within {shape[int][-1]:,}"
    return wrong_type(value, " or ".join(_NAMES[kind] for kind in shape))
