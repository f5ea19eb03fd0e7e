"""What `scan` keeps of each object."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from trainguard.cli.common import admission_json
from trainguard.cli.scan.jobs import ScannedJob, scanned_job
from trainguard.engine import Admission
from trainguard.findings import Finding, Severity
from trainguard.resources.kinds import RUNTIMES, Kind


@dataclass(slots=True)
class Entry:
    kind: Kind
    namespace: str
    name: str
    uid: str
    created: datetime
    findings: list[Finding]
    mutations: list[str]
    # Those of the mutations that would make the job behave differently.
    changes: list[str]
    admission_json: dict[str, Any]
    # None for a runtime.
    job: ScannedJob | None

    @property
    def title(self) -> str:
        return f"{self.kind.name}/{self.name}"

    @property
    def allowed(self) -> bool:
        return all(finding.severity is not Severity.DENY for finding in self.findings)

    @property
    def is_unfinished(self) -> bool:
        return self.job is not None and not self.job.is_finished

    @property
    def denials(self) -> list[Finding]:
        """What enforce mode denies, whatever the mode is now."""
        return [finding for finding in self.findings if finding.severity is Severity.DENY or finding.would_deny]

    def effects(self, mutations: list[str]) -> dict[str, str]:
        """By rule: deny, warn, or for one of `mutations`, change."""
        effects = {finding.rule: "warn" for finding in self.findings}
        effects |= {finding.rule: "deny" for finding in self.findings if finding.severity is Severity.DENY}
        return effects | dict.fromkeys(mutations, "change")


def entry_of(admission: Admission) -> Entry:
    metadata = admission.manifest["metadata"]
    return Entry(
        admission.kind,
        metadata.get("namespace", ""),
        metadata["name"],
        metadata["uid"],
        datetime.fromisoformat(metadata["creationTimestamp"]),
        admission.verdict.findings,
        admission.mutations,
        admission.changes,
        admission_json(admission, metadata["name"]),
        None if admission.kind in RUNTIMES else scanned_job(admission),
    )
