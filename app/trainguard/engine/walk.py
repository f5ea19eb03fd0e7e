"""The nodes that rules read, and the one walk that calls each rule for those that exist."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.kube.pods import Container, Volume
from trainguard.launchers.base import Launcher
from trainguard.launchers.processes import Process
from trainguard.policy import Limits
from trainguard.queries.dry_run import Rehearsal
from trainguard.resources.replicas import Replicated
from trainguard.rules.registry import Rule, Target, Update, rules_by_node
from trainguard.rules.scheduling.queues import QueueReview
from trainguard.workloads.base import PodSet, Workload

# A rule stops here, so that an object with very many faults costs little more than a sound one.
MAX_PROBLEMS = 1_000

# A rule's arguments.
Nodes = Sequence[tuple[Any, ...]]

# Each kind of node, from the context and the pod sets that are walked. None is the object as it is written.
_NODES: dict[type | None, Callable[[Context[Any], Sequence[PodSet]], Nodes]] = {
    None: lambda context, _: [(context.resource,)],
    Update: lambda context, _: [] if context.old is None else [(context.resource, context.old)],
    Limits: lambda context, _: [(context.resource, context.policy.limits)] if context.policy.has_limits else [],
    Workload: lambda context, _: [(context.workload,)],
    PodSet: lambda _, sets: [(pods,) for pods in sets],
    Container: lambda _, sets: [(pods, container) for pods in sets for container in pods.containers],
    Volume: lambda _, sets: [
        (pods, *entry) for pods in sets for entry in enumerate(pods.pod.volumes[: len(pods.written.pod.volumes)])
    ],
    Process: lambda context, _: [(process,) for process in context.processes.notable],
    Launcher: lambda context, _: [(p, p.command.launcher) for p in context.processes.notable if p.command.launcher],
    Rehearsal: lambda context, _: [(p, it) for p, it in context.rehearsals.items() if it.refusals or it.warnings],
    QueueReview: lambda context, _: [(review,)] if (review := context.derived(QueueReview)).problems else [],
}


def _pod_sets(context: Context[Any]) -> Sequence[PodSet]:
    return context.workload.pod_sets if isinstance(context.resource, Replicated) else ()


def rules_that_fire(target: Target, context: Context[Any], has_cluster: bool) -> list[Rule]:
    """On most objects that is none, and this is all they cost. A pod like the one before it is not walked again."""
    pod_sets = _pod_sets(context)
    distinct = [*pod_sets[:1], *[pods for before, pods in pairwise(pod_sets) if not pods.is_like(before)]]
    firing: list[Rule] = []
    for node, rules in rules_by_node(target, has_cluster).items():
        try:
            for arguments in _NODES[node](context, distinct):
                with_context = (*arguments, context)
                for rule in rules:
                    for _ in rule.check(*(with_context if rule.takes_context else arguments)):
                        firing.append(rule)
                        rules = [other for other in rules if other is not rule]
                        break
        except Exception:
            # Running them one by one shows which has the bug.
            firing += rules
    return firing


def problems_of(rule: Rule, context: Context[Any]) -> list[Problem]:
    return list(islice(_problems(rule, context), MAX_PROBLEMS))


def _problems(rule: Rule, context: Context[Any]) -> Iterator[Problem]:
    extra = (context,) if rule.takes_context else ()
    for node in _NODES[rule.node](context, _pod_sets(context)):
        for problem in rule.check(*node, *extra):
            if standing := rule.weigh(problem, node[0], context) if rule.weigh else problem:
                yield standing
