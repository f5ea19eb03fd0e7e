"""What each field of each kind may hold. scripts/field_table.py derives schema.json from upstream's CRDs."""

from functools import cache, cached_property
from pkgutil import get_data

import msgspec

from trainguard.edits import FieldPath
from trainguard.kube.decoding import JSON_TYPES
from trainguard.resources.kinds import Kind

# The name of the shape that accepts every value.
ANYTHING = "anything"
# The row for kinds whose CRD has no schema.
SCHEMALESS = "schemaless"


class Bounds(msgspec.Struct, frozen=True, omit_defaults=True):
    minimum: int | float | None = None
    maximum: int | float | None = None
    # Of a string, a list or an object.
    min_size: int | None = None
    max_size: int | None = None


class Shape(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """One row of the table. It names the shapes of its parts, so that equal ones are stored once."""

    # As JSON Schema names them. With none, every value is accepted.
    types: tuple[str, ...] = ()
    fields: dict[str, str] = {}
    required: tuple[str, ...] = ()
    # For a map, or an object that keeps unknown keys: the shape of the entries that `fields` does not name.
    entries: str | None = None
    items: str | None = None
    values: tuple[str, ...] = ()
    # What Kubernetes allows once this is part of a Pod or a Job. The CRDs do not check it.
    pod_values: tuple[str, ...] = ()
    pattern: str | None = None
    bounds: Bounds | None = None
    # The keys that identify a list's items, with their defaults. Empty if the items themselves must differ.
    unique_by: dict[str, str | int | None] | None = None
    # False if older releases take repeated items.
    always_unique: bool = True

    def part(self, key: str | int) -> "Shape | None":
        """The shape of a field, entry or item, or None if there can be no such part."""
        name = self.items if isinstance(key, int) else self.fields.get(key, self.entries)
        return None if name is None else table().shapes[name]

    def has_type_of(self, value: object) -> bool:
        name = json_type(value)
        return not self.types or name in self.types or (name == "integer" and "number" in self.types)

    @property
    def is_quantity(self) -> bool:
        return self.pattern is not None and "integer" in self.types

    @cached_property
    def is_free_text(self) -> bool:
        return self.has_type_of("") and not self.limits_values

    @cached_property
    def limits_values(self) -> bool:
        return bool(self.values or self.pattern or self.bounds or self.unique_by is not None)


class Table(msgspec.Struct, frozen=True):
    releases: tuple[str, ...]
    # The name of each kind's shape, by `kind_key`.
    kinds: dict[str, str]
    shapes: dict[str, Shape]


@cache
def table() -> Table:
    return msgspec.json.decode(get_data(__name__, "schema.json") or b"", type=Table)


def kind_key(api_version: str, name: str) -> str:
    return f"{api_version} {name}"


def shape_at(kind: Kind, path: FieldPath = ()) -> Shape | None:
    kinds = table().kinds
    shape: Shape | None = table().shapes[kinds.get(kind_key(kind.api_version, kind.name), kinds[SCHEMALESS])]
    for key in path:
        shape = shape and shape.part(key)
    return shape


def json_type(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # As in Go, where 2.0 is a whole number and 2**63 is not.
        return "integer" if -(2**63) <= value < 2**63 and value == int(value) else "number"
    return JSON_TYPES.get(type(value), "null")
