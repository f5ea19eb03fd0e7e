"""What the engine answers."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trainguard.findings import Finding, Severity
from trainguard.resources.kube.views import Metadata

IGNORE_ANNOTATION = "trainguard/ignore"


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

    @property
    def denials(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.DENY]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.WARN]


def without_silenced(findings: list[Finding], metadata: Metadata) -> list[Finding]:
    """Drop the warnings that the object's own annotation names. It cannot lift a denial."""
    if not findings or not (listed := metadata.annotation(IGNORE_ANNOTATION)):
        return findings
    silenced = set(listed.replace(",", " ").split())
    return [f for f in findings if f.severity is Severity.DENY or f.rule not in silenced]


def softened(verdict: Verdict) -> Verdict:
    """For audit mode: each denial becomes a warning."""
    if not (denials := verdict.denials):
        return verdict
    return replace(verdict, findings=[*map(_softened, denials), *verdict.warnings], would_deny=True)


def _softened(denial: Finding) -> Finding:
    message, redacted = (text and f"would be denied: {text}" for text in (denial.message, denial.redacted))
    return replace(denial, severity=Severity.WARN, message=message, redacted=redacted, would_deny=True)
