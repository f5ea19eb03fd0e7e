"""When a fault in a template proves that the API server will refuse a pod."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.queries.dry_run import RejectedBy
from trainguard.rules.registry import DENY, RULES, WORKLOADS, Check, rule
from trainguard.workloads.base import PodSet


def refusal_rule(rule_id: str, node: type, supersedes: tuple[str, ...] = ()) -> Callable[[Check], Check]:
    """A denying rule on every kind, whose problems say that Pod validation refuses the pod.

    They are dropped if the rehearsed pod passed, since a Pod webhook or an admission plugin has then mended it. They
    only warn where no pod is made, or where a TrainJob can still replace the field.
    """

    def register(check: Check) -> Check:
        rule(rule_id, DENY, *WORKLOADS, node=node, supersedes=supersedes)(check)
        count = None if RULES[rule_id].takes_context else -1

        @wraps(check)
        def judged(*arguments: Any) -> Iterator[Problem]:
            for problem in check(*arguments[:count]):
                pods, context = arguments[0], arguments[-1]
                if not _is_mended(pods, context):
                    yield problem._replace(only_warns=True) if may_not_reach_a_pod(pods, problem) else problem

        RULES[rule_id] = RULES[rule_id]._replace(check=judged, takes_context=True)
        return check

    return register


def _is_mended(pods: PodSet, context: Context[Any]) -> bool:
    # Of a batch Job, only a refusal settles anything.
    return context.is_settled(pods) and all(
        r.by is not RejectedBy.VALIDATION for r in context.rehearsals[pods].refusals
    )


def may_not_reach_a_pod(pods: PodSet, problem: Problem) -> bool:
    match problem.location.path[len(pods.template_at().path) :]:
        case _ if not pods.most:
            return True
        case ("spec", "containers", int(position), "image" | "resources", *_):
            return pods.may_be_overridden(pods.containers[position])
        case (_, "labels" | "nodeSelector" | "tolerations" | "affinity" | "serviceAccountName", *_):
            return pods.may_be_patched
    return False
