"""Which policy applies to a submission."""

from typing import Any

from trainguard.policy import Policy
from trainguard.resources.jobset.jobsets import JobSet
from trainguard.resources.kinds import JOBSET
from trainguard.resources.questions import Answers, NamespaceLabels, Question
from trainguard.resources.submissions import Submission


def is_left_alone(submission: Submission, policy: Policy) -> bool:
    if submission.kind is JOBSET and isinstance(submission.new, JobSet) and submission.new.belongs_to_trainjob:
        return True
    return submission.is_untouched or policy.is_exempt(submission.namespace)


def policy_questions(submission: Submission, policy: Policy) -> list[Question[Any]]:
    """All that `mutate` needs to know."""
    if policy.needs_labels(submission.namespace) and not is_left_alone(submission, policy):
        return [NamespaceLabels(submission.namespace)]
    return []


def policy_in_force(submission: Submission, policy: Policy, answers: Answers) -> Policy:
    labels = answers.get(NamespaceLabels(submission.namespace)) if answers else None
    return policy.in_namespace(submission.namespace, labels)
