"""Which policy applies to a submission."""

from trainguard.policy import Policy
from trainguard.queries.base import Get, Steps
from trainguard.queries.kinds import NAMESPACES, Namespace
from trainguard.resources.submissions import Submission


def is_left_alone(submission: Submission, policy: Policy) -> bool:
    return submission.is_untouched or policy.is_exempt(submission.namespace)


def policies_in_force(
    submission: Submission, policy: Policy, has_cluster: bool, afresh: bool = False
) -> Steps[list[Policy]]:
    """One, unless a cluster cannot give the labels that decide it. With no cluster the top level stands in."""
    namespace = submission.namespace
    if policy.needs_labels(namespace):
        query: Get[Namespace] = Get(NAMESPACES, "", namespace, afresh)
        if isinstance(answer := (yield [query]).get(query), Namespace):
            return [policy.in_namespace(namespace, answer.labels)]
        if has_cluster:
            return policy.possible_in(namespace)
    return [policy.in_namespace(namespace, None)]
