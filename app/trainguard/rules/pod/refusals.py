"""When a fault in a template proves that the API server will refuse a pod."""

from collections.abc import Callable
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.queries.dry_run import DROPPED_FIELDS, RejectedBy
from trainguard.rules.registry import DENY, WORKLOADS, Check, rule
from trainguard.workloads.base import PodSet


def refusal_rule(rule_id: str, node: type, supersedes: tuple[str, ...] = ()) -> Callable[[Check], Check]:
    """A denying rule on every kind, whose problems say that Pod validation refuses the pod.

    They are dropped if the rehearsed pod passed, since a Pod webhook or an admission plugin has then mended it. They
    only warn where no pod is made, or where a TrainJob can still replace the field.
    """
    return rule(rule_id, DENY, *WORKLOADS, node=node, supersedes=supersedes, weigh=_weighed)


def _weighed(problem: Problem, pods: PodSet, context: Context[Any]) -> Problem | None:
    # Of a batch Job, only a refusal settles anything.
    if context.is_settled(pods):
        field, refusers = problem.location.path[-1], (refusal.by for refusal in context.rehearsals[pods].refusals)
        if not any(by is RejectedBy.VALIDATION or field in DROPPED_FIELDS.get(by, ()) for by in refusers):
            return None
    return problem._replace(only_warns=True) if may_not_reach_a_pod(pods, problem) else problem


def may_not_reach_a_pod(pods: PodSet, problem: Problem) -> bool:
    match problem.location.path[len(pods.template_at().path) :]:
        case _ if not pods.most:
            return True
        case ("spec", "containers", int(position), "image" | "resources", *_):
            return pods.may_be_overridden(pods.containers[position])
        case (_, "labels" | "nodeSelector" | "tolerations" | "affinity" | "serviceAccountName", *_):
            return pods.may_be_patched
    return False
