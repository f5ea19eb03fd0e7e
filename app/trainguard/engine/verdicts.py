"""What the engine answers."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trainguard.edits import Edit
from trainguard.findings import Finding, Severity
from trainguard.policy import Policy
from trainguard.resources.submissions import Resource


class Failure(NamedTuple):
    """A bug in a rule or mutation, for the caller to log."""

    rule: str
    error: Exception


@dataclass(slots=True)
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    # Whether a rule was stopped before it had found everything.
    is_partial: bool = False
    # Whether audit mode turned a denial into a warning.
    would_deny: bool = False
    failures: list[Failure] = field(default_factory=list)
    # The one in force. None if the object was left alone.
    policy: Policy | None = None
    # Whether the namespace's labels could not be read, and some policies that could apply deny while others admit.
    is_undecided: bool = False

    @property
    def denials(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.DENY]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.WARN]


@dataclass(slots=True)
class Mutated:
    verdict: Verdict = field(default_factory=Verdict)
    # By mutation id. In audit mode there are none.
    edits: dict[str, list[Edit]] = field(default_factory=dict)
    patch: list[dict[str, Any]] = field(default_factory=list)
    # The job without the roles that were removed, or in audit mode would have been.
    remainder: Resource | None = None
