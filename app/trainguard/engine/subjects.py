"""What the rules look at in one submission, each with its context."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.engine.mutating import mutate
from trainguard.policy import Policy
from trainguard.resources.operator.scales import Scale
from trainguard.resources.questions import Answers
from trainguard.resources.readers import Unreadable, read_referenced
from trainguard.resources.references import Fetched, Reference
from trainguard.resources.submissions import Submission
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.runtimes import Runtime
from trainguard.resources.trainer.trainjobs import TrainJob
from trainguard.rules.registry import Target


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
        excess = new.excess if isinstance(new, Unreadable) else ""
        stored = old if isinstance(old, Unreadable) else None
        unreadable = Unreadable(new.metadata, submission.wrong_types, excess)
        yield Subject(Unreadable, unreadable, Context(policy, submission.namespace, submission.source, stored))
        return

    reference = reference_of(submission, policy)
    referenced = read_referenced(reference, answers.get(reference) or fetched) if reference else None
    old = None if isinstance(old, Unreadable) else old
    if policy.audit:
        # Judge what enforcing would have judged, not the roles that it would have removed.
        new = mutate(submission, policy).remainder or new
    context = Context(policy, submission.namespace, submission.source, old, referenced, answers)
    yield Subject(Scale if isinstance(new, Scale) else submission.kind or Unreadable, new, context)

    if isinstance(new, TrainJob) and isinstance(referenced, Runtime):
        old_resolved = ResolvedTrainJob(old, referenced) if isinstance(old, TrainJob) else None
        yield Subject(ResolvedTrainJob, ResolvedTrainJob(new, referenced), replace(context, old=old_resolved))
