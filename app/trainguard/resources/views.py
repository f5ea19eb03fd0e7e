"""Reading JSON into narrow typed views. Fields that a view does not declare are skipped, never built."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import inspect

from trainguard.findings import FieldPath, Problem, at
from trainguard.text import quote

Json = bytes | msgspec.Raw
# Some schemas let a larger number through, and then the controller cannot decode any job of the kind.
Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31 - 1)]
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]

_MOST_WRONG_TYPES = 1000


class View(msgspec.Struct, rename="camel", frozen=True, gc=False):
    pass


class Empty(View, frozen=True):
    """An object of which only the presence matters."""


class Named(View, frozen=True):
    name: str = ""


class Metadata(View, frozen=True):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] | None = None

    def annotation(self, key: str) -> str | None:
        return self.annotations.get(key) if self.annotations else None

    @property
    def final_name(self) -> str:
        """The name, or a stand-in as long as the one that the API server will generate."""
        return self.name or (self.generate_name and self.generate_name[:58] + "xxxxx")


NO_METADATA = Metadata()
V = TypeVar("V", bound=View)


class Reader(Generic[V]):
    def __init__(self, view: type[V]) -> None:
        self._view = view
        self._decode = msgspec.json.Decoder(view).decode

    def read(self, source: Json) -> tuple[V, list[Problem]]:
        """The view, and the wrongly typed fields that were left out of it. As in Go, null means unset."""
        try:
            return self._decode(source), []
        except msgspec.ValidationError:
            wrong_types: list[Problem] = []
            sound = _sift(decode_untyped(source), _shape(self._view), (), wrong_types)
            return msgspec.convert(sound or {}, self._view), wrong_types


def decode_untyped(source: Json) -> Any:
    try:
        return _UNTYPED.decode(source)
    except msgspec.ValidationError as error:  # an integer of thousands of digits
        raise msgspec.DecodeError(str(error)) from None


# The hook reads 1e999 as infinity, which would otherwise fail the whole document.
_UNTYPED = msgspec.json.Decoder(float_hook=float)
_shape = cache(inspect.type_info)
_TYPES: Mapping[type[inspect.Type], tuple[type, str]] = {
    inspect.StructType: (dict, "an object"),
    inspect.DictType: (dict, "an object"),
    inspect.VarTupleType: (list, "a list"),
    inspect.StrType: (str, "a string"),
    inspect.IntType: (int, "an integer"),
    inspect.FloatType: (float, "a number"),
    inspect.BoolType: (bool, "true or false"),
}


def _sift(value: Any, shape: Any, path: FieldPath, wrong_types: list[Problem]) -> Any:
    """A copy of `value` without nulls and wrongly typed parts. Recursion follows the view, not the input."""
    if isinstance(shape, inspect.AnyType):
        return value
    options: Any = shape.types if isinstance(shape, inspect.UnionType) else (shape,)
    for option in options:
        if type(option) in _TYPES and type(value) is _TYPES[type(option)][0]:
            break
    else:
        if len(wrong_types) < _MOST_WRONG_TYPES:
            wanted = " or ".join(_TYPES[type(option)][1] for option in options if type(option) in _TYPES)
            wrong_types.append(Problem(at(*path or ("object",)), wrong_type(value, wanted)))
        return None

    if type(value) is list:
        items = (_sift(item, option.item_type, (*path, i), wrong_types) for i, item in enumerate(value))
        return [item for item in items if item is not None]
    if type(value) is dict:
        if isinstance(option, inspect.StructType):
            members = [(f.encode_name, f.type) for f in option.fields if f.encode_name in value]
        else:
            members = [(key, option.value_type) for key in value]
        sifted = (
            (key, _sift(value[key], member, (*path, key), wrong_types))
            for key, member in members
            if value[key] is not None
        )
        return {key: item for key, item in sifted if item is not None}
    if type(value) is int and not option.ge <= value <= option.le:
        message = f"is out of range, so the controller cannot read it; stay within {option.le:,}"
        wrong_types.append(Problem(at(*path), message))
        return None
    return value


def wrong_type(value: object, wanted: str) -> str:
    if isinstance(value, str):
        if any(mark in value for mark in ("{{", "$", "%", "<")):
            return f"must be {wanted}, but {quote(value)} looks like a template placeholder; render it first"
        return f"must be {wanted}, not the string {quote(value)}; correct the value or its quoting"
    if isinstance(value, dict | list):
        return f"must be {wanted}, not {'a list' if isinstance(value, list) else 'an object'}; correct it"
    fix = "put it in quotes" if value is not None and wanted == "a string" else "correct it"
    return f"must be {wanted}, not {msgspec.json.encode(value)[:40].decode()}; {fix}"
