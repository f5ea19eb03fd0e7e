"""What the rules look at in one submission, each with its context."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.engine.mutating import mutate
from trainguard.findings import Severity
from trainguard.policy import Policy
from trainguard.resources.kube.sizes import TooLargeError
from trainguard.resources.operator.scales import Scale
from trainguard.resources.questions import Answers
from trainguard.resources.readers import Unreadable, read_referenced
from trainguard.resources.references import Fetched, Reference, Unread
from trainguard.resources.submissions import Submission
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.runtimes import Runtime
from trainguard.resources.trainer.trainjobs import TrainJob
from trainguard.rules.registry import Target
from trainguard.rules.shape import OBJECT_TOO_LARGE, WRONG_TYPE


class Subject(NamedTuple):
    target: Target
    model: Any
    context: Context[Any]


def reference_of(submission: Submission, policy: Policy) -> Reference | None:
    new = submission.new
    if isinstance(new, Scale) and policy.limits_size and new.replicas > new.old_replicas:
        return new.reference
    return submission.reference


def subjects_of(submission: Submission, policy: Policy, fetched: Fetched, answers: Answers) -> Iterator[Subject]:
    """`policy` is the one in force. `fetched` stands in if the reference is not among the answers."""
    new, old = submission.new, submission.old
    if submission.wrong_types or isinstance(new, Unreadable):
        yield _unreadable(submission, policy)
        # Where a wrong type is let through, the rest of the object must still be judged.
        if isinstance(new, Unreadable) or policy.severities.get(WRONG_TYPE, Severity.DENY) is Severity.DENY:
            return

    reference = reference_of(submission, policy)
    referenced = read_referenced(reference, answers.get(reference) or fetched) if reference else None
    old = None if isinstance(old, Unreadable) else old
    if policy.audit:
        # Judge what enforcing would have judged, not the roles that it would have removed.
        new = mutate(submission, policy).remainder or new
    resolved = old_resolved = None
    if isinstance(new, TrainJob) and isinstance(referenced, Runtime):
        try:
            old_resolved = ResolvedTrainJob(old, referenced) if isinstance(old, TrainJob) else None
            resolved = ResolvedTrainJob(new, referenced)
        except TooLargeError:
            referenced = Unread("its settings are copied to too many steps")

    context = Context(
        policy, submission.namespace, submission.source, old, referenced, answers, (), submission.old_source
    )
    yield Subject(Scale if isinstance(new, Scale) else submission.kind or Unreadable, new, context)
    if resolved:
        yield Subject(ResolvedTrainJob, resolved, context.replace(old=old_resolved))


def _unreadable(submission: Submission, policy: Policy) -> Subject:
    new, old = submission.new, submission.old
    if policy.severities.get(OBJECT_TOO_LARGE) is Severity.IGNORE:
        # No other rule can run on such an object, and that must not pass in silence.
        policy = replace(policy, severities={**policy.severities, OBJECT_TOO_LARGE: Severity.WARN})
    unreadable = Unreadable(new.metadata, submission.wrong_types, new.excess if isinstance(new, Unreadable) else "")
    stored = old if isinstance(old, Unreadable) else None
    return Subject(Unreadable, unreadable, Context(policy, submission.namespace, submission.source, stored))
