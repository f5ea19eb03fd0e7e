"""What rules and mutations report, and where."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from trainguard.edits import Edit, FieldPath
from trainguard.text import plain, shorten

__all__ = ["FieldPath", "Finding", "Place", "Problem", "Severity", "at", "field_name"]


class Severity(StrEnum):
    DENY = "deny"
    WARN = "warn"
    IGNORE = "ignore"


class Place(NamedTuple):
    path: FieldPath
    # The names of the role, step and container. Unlike list positions, they survive an update.
    owners: tuple[str, ...]


def at(*path: str | int) -> Place:
    """A place outside any role or step, which the names in its path identify."""
    return Place(path, tuple(part for part in path if isinstance(part, str)))


class Problem(NamedTuple):
    place: Place
    message: str
    # This instance of the fault may still run, so it never denies, whatever the rule's severity.
    only_warns: bool = False
    # The edits that correct the fault, where it has one right answer.
    fix: tuple[Edit, ...] = ()
    # Among one rule's faults at one place, a stored one excuses only those that are no worse.
    harm: int = 0
    # The message for logs and Events, if `message` may quote an env value or a command.
    redacted: str = ""


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    severity: Severity
    path: FieldPath
    message: str
    fix: tuple[Edit, ...] = ()
    redacted: str = ""
    # Where the rule found it. For a TrainJob that may be in its runtime, while `path` is its own field.
    origin: FieldPath = ()
    # Whether it is a denial that audit mode made a warning.
    would_deny: bool = False

    def __iter__(self) -> Iterator[Any]:
        """It unpacks as its first four fields."""
        return iter((self.rule, self.severity, self.path, self.message))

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
