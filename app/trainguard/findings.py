"""What rules and mutations report, and where."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice
from typing import NamedTuple, Protocol

from trainguard.edits import Edit, FieldPath
from trainguard.text import masked, plain, quote, shorten

_MAX_ROLES_NAMED = 5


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
        message = masked(self.redacted or self.message)
        return self if message == self.message else replace(self, message=message)

    @property
    def is_denial(self) -> bool:
        """In enforce mode, whatever the mode is now."""
        return self.severity is Severity.DENY or self.would_deny

    def is_fixable(self, takes_unsafe: bool) -> bool:
        return bool(self.fix) and (self.fix_is_safe or takes_unsafe)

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
    parts = [f"[{part}]" if isinstance(part, int) else f".{plain(part)}" for part in path]
    return "".join(parts).removeprefix(".")


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """For people: denials first, and one fault in several roles or steps as one finding that names them all."""
    denials_first = list(findings)
    if len(denials_first) < 2:
        return denials_first
    denials_first.sort(key=lambda finding: not finding.is_denial)
    groups: dict[object, dict[str, Finding]] = {}
    for position, finding in enumerate(denials_first):
        role, key = role_of(finding), fault_of(finding)
        is_twin = role and role not in groups.get(key, ())
        groups.setdefault(key if is_twin else position, {})[role] = finding
    return [_naming_all(group) for group in groups.values()]


def fault_of(finding: Finding) -> object:
    """Equal for the same fault in several roles or steps."""
    role = role_of(finding)
    last_name = next((part for part in reversed(finding.path) if isinstance(part, str) and part != role), "")
    return finding.rule, finding.severity, last_name, _without_step(finding.message, role)


def role_of(finding: Finding) -> str:
    match finding.path:
        case ("spec", str(field), str(role), *_) if field.endswith("ReplicaSpecs"):
            return role
    # A place outside any role has the names in its path for its owners.
    return finding.owners[0] if finding.owners and finding.owners[0] not in finding.path else ""


def _without_step(message: str, step: str) -> str:
    return message.replace(f"in step {quote(step)}, ", "", 1)


def _naming_all(by_role: dict[str, Finding]) -> Finding:
    (role, first), *others = by_role.items()
    if not others:
        return first
    names = [plain(name) for name in islice(by_role, _MAX_ROLES_NAMED)]
    last = f"{len(by_role) - len(names)} more" if len(by_role) > len(names) else names.pop()
    roles = f" (in {', '.join(names)} and {last})"
    message, redacted = (text and _without_step(text, role) + roles for text in (first.message, first.redacted))
    return replace(first, message=message, redacted=redacted)
