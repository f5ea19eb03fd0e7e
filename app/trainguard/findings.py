"""What rules and mutations report, and where."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Protocol

from trainguard.edits import Edit, FieldPath
from trainguard.text import plain, shorten


class Severity(StrEnum):
    DENY = "deny"
    WARN = "warn"
    IGNORE = "ignore"


class Location(NamedTuple):
    path: FieldPath
    # The names of the role, step and container. Unlike list positions, they survive an update.
    owners: tuple[str, ...]


def at(*path: str | int) -> Location:
    """A place outside any role or step, which the names in its path identify."""
    return Location(path, tuple(part for part in path if isinstance(part, str)))


class Evidence(Protocol):
    """A value that a problem may rest on."""

    @property
    def is_inferred(self) -> bool:
        """Whether the real one may differ, as a traced variable or an unrehearsed request may."""


class Problem(NamedTuple):
    """What a rule reports. The engine makes a finding of it."""

    location: Location
    message: str
    # This instance of the fault may still run, so it never denies, whatever the rule's severity.
    only_warns: bool = False
    # The edits that correct the fault, where it has one right answer.
    fix: tuple[Edit, ...] = ()
    # Among one rule's faults at one place, a stored one excuses only those that are no worse.
    harm: int = 0
    # The message for logs and Events, if `message` may quote an env value or a command.
    redacted: str = ""
    # If any of these is inferred, it only warns.
    rests_on: tuple[Evidence, ...] = ()
    # Whether the fix changes nothing that works. Unless given, that is so where the job is proven unable to work.
    fix_is_safe: bool | None = None
    # The field within which another rule's finding may tell the same fault. Unless given, its own.
    extent: FieldPath | None = None
    # For a fallback rule: other fields at which one may.
    also_at: tuple[FieldPath, ...] = ()

    @property
    def is_proven(self) -> bool:
        return not (self.only_warns or any(value.is_inferred for value in self.rests_on))


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    severity: Severity
    path: FieldPath
    message: str
    fix: tuple[Edit, ...] = ()
    redacted: str = ""
    # Whether `check --fix` applies the fix without `--unsafe-fixes`.
    fix_is_safe: bool = False
    # The names of its role or step, and of its container.
    owners: tuple[str, ...] = ()
    # Whether it is a denial that audit mode made a warning.
    would_deny: bool = False

    def for_the_record(self) -> "Finding":
        """As logs and Events may hold it."""
        return replace(self, message=self.redacted) if self.redacted else self

    @property
    def field(self) -> str:
        return field_name(self.path)

    def __str__(self) -> str:
        return f"{self.field}: {self.message} [{self.rule}]"

    def within(self, limit: int) -> str:
        """The text in at most `limit` characters. The path gives way first, the rule's id never."""
        field, ending = self.field, f" [{self.rule}]"
        room = limit - len(ending) - len(self.message) - len(": ")
        if len(field) > room:
            field = field.replace(".template.spec.template.spec.", "...").replace(".template.spec.", "...")
        if len(field) > room:
            field = "..." + field[-max(room - 3, 24) :].lstrip(".")
        return shorten(f"{field}: {self.message}", limit - len(ending)) + ending


def field_name(path: FieldPath) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{plain(part)}" for part in path)
    return "".join(parts).removeprefix(".")
