"""Narrow typed views of JSON. Fields that a view does not declare are skipped, never built."""

from typing import Annotated

import msgspec

Json = bytes | msgspec.Raw
# Some schemas let a larger number through, and then the controller cannot decode any job of the kind.
Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31 - 1)]
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class View(msgspec.Struct, rename="camel", frozen=True, gc=False):
    pass


class Empty(View, frozen=True):
    """An object of which only the presence matters."""


class Named(View, frozen=True):
    name: str = ""


class Owner(View, frozen=True):
    api_version: str = ""
    kind: str = ""


class Metadata(View, frozen=True):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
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
    # Legacy jobs have this instead.
    phase: str = ""

    @property
    def is_finished(self) -> bool:
        ends = ("Succeeded", "Complete", "Completed", "Failed")
        return self.phase in ("Done", "Failed") or any(c.type in ends and c.status == "True" for c in self.conditions)
