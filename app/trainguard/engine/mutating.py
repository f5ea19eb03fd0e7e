"""Running the mutations."""

from dataclasses import dataclass, field
from typing import Any

from trainguard.engine.verdicts import Failure, Verdict, without_silenced
from trainguard.findings import Finding, Severity
from trainguard.mutations import MUTATIONS
from trainguard.mutations.edits import Edit, json_patch
from trainguard.policy import Policy
from trainguard.resources.jobs import Job
from trainguard.resources.submissions import Submission
from trainguard.text import quote


@dataclass(slots=True)
class Mutated:
    verdict: Verdict = field(default_factory=Verdict)
    # By mutation id. In audit mode there are none.
    edits: dict[str, list[Edit]] = field(default_factory=dict)
    patch: list[dict[str, Any]] = field(default_factory=list)
    # The job without the roles that were removed, or in audit mode would have been.
    remainder: Job | None = None


def mutate(submission: Submission, policy: Policy) -> Mutated:
    result, job = Mutated(), submission.new
    if not isinstance(job, Job) or not job.roles:
        return result
    if submission.is_untouched or submission.namespace in policy.exempt_namespaces:
        return result

    warnings = []
    for mutation in MUTATIONS:
        if policy.severities.get(mutation.id) is Severity.IGNORE:
            continue
        try:
            edits = list(mutation.edit(job, policy))
        except Exception as error:
            result.verdict.failures.append(Failure(mutation.id, error))
            continue
        if removed := [edit.removed_role for edit in edits if edit.removed_role]:
            job = job.without(removed)
        for edit in edits:
            if message := _announcement(edit, policy.audit):
                warnings.append(Finding(mutation.id, Severity.WARN, edit.path, message))
        if edits and not policy.audit:
            result.edits[mutation.id] = edits

    result.remainder = job
    result.patch = json_patch(job, [edit for edits in result.edits.values() for edit in edits])
    result.verdict.findings = without_silenced(warnings, job.metadata)
    return result


def _announcement(edit: Edit, audit: bool) -> str | None:
    if edit.removed_role:
        action = "audit mode: would remove" if audit else "removed"
        return f"{action} the role {quote(edit.removed_role.key)}, which has 0 replicas; leave it out"
    return f"audit mode: would set this to {edit.value}" if audit and edit.changes_behaviour else None
