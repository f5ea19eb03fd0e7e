"""Narrow typed views of JSON, and the limits on their size. Fields that a view does not declare are skipped."""

import re
from functools import cache
from typing import Annotated, Any

import msgspec

from trainguard.edits import FieldPath, value_at

Json = bytes | msgspec.Raw
# Some schemas let a larger number through, and then the controller cannot decode any job of the kind.
Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31 - 1)]
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class View(msgspec.Struct, rename="camel", frozen=True, gc=False, omit_defaults=True):
    pass


class Empty(View, frozen=True):
    """An object of which only the presence matters."""


class Named(View, frozen=True):
    name: str = ""


class Owner(View, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(View, frozen=True):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    # The API server sets it between mutation and validation.
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] | None = None
    owner_references: tuple[Owner, ...] = ()

    def annotation(self, key: str) -> str | None:
        return self.annotations.get(key) if self.annotations else None

    @property
    def final_name(self) -> str:
        """The name, or a stand-in as long as the one that the API server will generate."""
        return self.name or (self.generate_name and self.generate_name[:58] + "xxxxx")


NO_METADATA = Metadata()


class Condition(View, frozen=True):
    type: str = ""
    status: str = ""


class Status(View, frozen=True):
    conditions: tuple[Condition, ...] = ()
    # Legacy jobs have these instead.
    phase: str = ""
    state: str = ""

    @property
    def is_finished(self) -> bool:
        ends = ("Succeeded", "Complete", "Completed", "Failed")
        return self.phase in ("Done", "Failed") or any(c.type in ends and c.status == "True" for c in self.conditions)

    @property
    def reported(self) -> str:
        """Succeeded, Failed, Restarting, Running or Created."""
        true = {condition.type for condition in self.conditions if condition.status == "True"} | {self.phase}
        if self.is_finished:
            return "Failed" if "Failed" in (*true, self.state) else "Succeeded"
        return next((state for state in ("Restarting", "Running") if state in true), "Created")


def field_at(value: Any, path: FieldPath) -> Any:
    """What a view has at a path of JSON names, or None if that is unset."""
    for part in path:
        if isinstance(value, View):
            name = attributes(type(value)).get(part)
            value = getattr(value, name) if name else None
            value = None if value in ("", (), {}) else value
        else:
            value = value_at(value, (part,))
    return value


@cache
def attributes(view: type[View]) -> dict[str | int, str]:
    """By their names in JSON."""
    return {field.encode_name: field.name for field in msgspec.structs.fields(view)}


MAX_POD_SETS = 1_000
MAX_CONTAINERS = 60_000
MAX_VALUES = 750_000
# Of a TrainJob's settings and patches, counting each step after the first that gets a copy.
MAX_COPIED_BYTES = 1_000_000

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"')


class TooLargeError(Exception):
    pass


def require_at_most(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise TooLargeError(f"has {count:,} {things}, and at most {limit:,} can be checked; split it up")


def require_few_values(source: Json) -> None:
    """Count before decoding: three bytes of JSON can become a hundred of memory."""
    if len(source) > MAX_VALUES and count_values(text := bytes(source)) > MAX_VALUES:
        # Commas within strings are no values. Taking the strings out is slow, so it comes last.
        require_at_most(MAX_VALUES, count_values(_STRING.sub(b"", text)), "values")


def count_values(text: bytes) -> int:
    return sum(map(text.count, (b",", b"{", b"[")))
