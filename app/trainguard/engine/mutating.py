"""Running the mutations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit, FieldPath, json_patch
from trainguard.engine.policies import is_left_alone, policy_in_force
from trainguard.engine.verdicts import Failure, Verdict, without_silenced
from trainguard.findings import Finding, Severity
from trainguard.mutations import MUTATIONS
from trainguard.mutations.mutation import ANNOTATIONS
from trainguard.policy import Policy
from trainguard.resources.kube.views import NO_METADATA
from trainguard.resources.operator.jobs import Job
from trainguard.resources.operator.spec import RUN_POLICY
from trainguard.resources.questions import NO_ANSWERS, Answers
from trainguard.resources.readers import Resource, Unreadable
from trainguard.resources.submissions import Submission
from trainguard.resources.trainer.trainjobs import NO_SPEC, TrainJob


@dataclass(slots=True)
class Mutated:
    verdict: Verdict = field(default_factory=Verdict)
    # By mutation id. In audit mode there are none.
    edits: dict[str, list[Edit]] = field(default_factory=dict)
    patch: list[dict[str, Any]] = field(default_factory=list)
    # The job without the roles that were removed, or in audit mode would have been.
    remainder: Resource | None = None


def mutate(submission: Submission, policy: Policy, answers: Answers = NO_ANSWERS) -> Mutated:
    result, job = Mutated(), submission.new
    is_job = bool(job.roles) if isinstance(job, Job) else isinstance(job, TrainJob)
    if not is_job or submission.wrong_types or is_left_alone(submission, policy):
        return result

    policy = policy_in_force(submission, policy, answers)
    old = None if isinstance(submission.old, Unreadable) else submission.old
    context = Context(policy, submission.namespace, submission.source, old)
    warnings = []
    for mutation in MUTATIONS:
        if submission.kind not in mutation.kinds or policy.severities.get(mutation.id) is Severity.IGNORE:
            continue
        try:
            edits = list(mutation.edit(job, context))
        except Exception as error:
            result.verdict.failures.append(Failure(mutation.id, error))
            continue
        if not edits:
            continue
        removed = set()
        for edit in edits:
            if edit.is_removal:
                removed.add(edit.path)
            if (edit.notice or policy.audit) and (message := _announcement(edit, policy.audit)):
                fix = (Edit(edit.path),) if edit.is_removal and old is None else ()
                warnings.append(Finding(mutation.id, Severity.WARN, edit.path, message, fix))
        if removed and isinstance(job, Job):
            job = job.without([role for role in job.roles if role.path in removed])
        if not policy.audit:
            result.edits[mutation.id] = edits

    result.remainder = job
    result.patch = json_patch([edit for edits in result.edits.values() for edit in edits], _has_field(job))
    result.verdict.findings = without_silenced(warnings, job.metadata)
    return result


def _has_field(job: Resource) -> Callable[[FieldPath], bool]:
    """Only these parents of what mutations write can be missing, and the views know it."""
    parents: dict[FieldPath, bool] = {
        ("metadata",): job.metadata is not NO_METADATA,
        ANNOTATIONS: job.metadata.annotations is not None,
        ("spec",): not isinstance(job, TrainJob) or job.spec is not NO_SPEC,
        RUN_POLICY: isinstance(job, Job) and job.spec.run_policy is not None,
    }
    return lambda path: parents.get(path, True)


def _announcement(edit: Edit, audit: bool) -> str:
    if edit.is_removal:
        return edit.notice and f"{'audit mode: would remove' if audit else 'removed'} {edit.notice}"
    return f"audit mode: would set this to {edit.value}" if audit and edit.changes_behaviour else edit.notice
