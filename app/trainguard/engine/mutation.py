"""Running the mutations."""

from collections.abc import Callable

from trainguard.context import Context
from trainguard.edits import Edit, FieldPath, json_patch
from trainguard.engine.pipeline import is_left_alone, policies_in_force, silenced_by
from trainguard.engine.verdicts import Failure, Mutated
from trainguard.findings import Finding, Severity
from trainguard.kube.views import NO_METADATA
from trainguard.mutations import ANNOTATIONS, MUTATIONS
from trainguard.policy import Policy
from trainguard.queries.base import Fetch, Steps, run_with
from trainguard.resources.job_spec import RUN_POLICY
from trainguard.resources.jobs import Job
from trainguard.resources.references import NO_CLUSTER
from trainguard.resources.submissions import Resource, Submission, Unreadable
from trainguard.resources.trainjobs import NO_SPEC, TrainJob


def mutate(submission: Submission, policy: Policy, fetch: Fetch = NO_CLUSTER) -> Mutated:
    return run_with(mutating(submission, policy, fetch is not NO_CLUSTER), fetch)


def mutating(submission: Submission, policy: Policy, has_cluster: bool) -> Steps[Mutated]:
    if submission.wrong_types or is_left_alone(submission, policy):
        return Mutated()
    policies = yield from policies_in_force(submission, policy, has_cluster)
    result, *others = [mutated_under(submission, each) for each in policies]
    for other in others:
        # Only what every policy that could apply would do.
        shared = {name: [e for e in edits if e in other.edits.get(name, ())] for name, edits in result.edits.items()}
        result.edits = {name: edits for name, edits in shared.items() if edits}
        result.verdict.findings = [finding for finding in result.verdict.findings if finding in other.verdict.findings]
    if result.edits:
        result.patch = json_patch([e for edits in result.edits.values() for e in edits], _has_field(submission.new))
    return result


def mutated_under(submission: Submission, policy: Policy) -> Mutated:
    """Without the patch. `policy` is the one in force."""
    result, job = Mutated(), submission.new
    if not (job.roles if isinstance(job, Job) else isinstance(job, TrainJob)):
        return result
    old = None if isinstance(submission.old, Unreadable) else submission.old
    context = Context(policy, submission.namespace, job, old)
    for mutation in MUTATIONS:
        if submission.kind not in mutation.kinds or policy.severity(mutation.id, Severity.WARN) is Severity.IGNORE:
            continue
        try:
            edits = list(mutation.edit(job, context))
        except Exception as error:
            result.verdict.failures.append(Failure(mutation.id, error))
            continue
        removed = set()
        for edit in edits:
            if edit.is_removal:
                removed.add(edit.path)
            message = (edit.notice or policy.audit) and _announcement(edit, policy.audit)
            if message and mutation.id not in silenced_by(job.metadata):
                fix = (Edit(edit.path),) if edit.is_removal and old is None else ()
                result.verdict.findings.append(
                    Finding(mutation.id, Severity.WARN, edit.path, message, fix, fix_is_safe=True)
                )
        if removed and isinstance(job, Job):
            job = job.without([role for role in job.roles if role.path in removed])
        if edits and not policy.audit:
            result.edits[mutation.id] = edits
    result.remainder = job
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
