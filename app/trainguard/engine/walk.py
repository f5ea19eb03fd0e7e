"""The nodes that rules read, and the one walk that calls each rule for those that exist."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.kube.pods import Container, Volume
from trainguard.launchers.base import Launcher
from trainguard.launchers.processes import Process
from trainguard.policy import NO_LIMITS, Limits
from trainguard.queries.dry_run import Rehearsal
from trainguard.resources.replicas import Replicated
from trainguard.rules.registry import Rule, Target, Update, rules_by_node
from trainguard.rules.scheduling.queues import QueueReview
from trainguard.workloads.base import PodSet, Workload

# A rule stops here, so that an object with very many faults costs little more than a sound one.
MAX_PROBLEMS = 1_000

# A rule's arguments.
Nodes = Sequence[tuple[Any, ...]]


def _nodes(node: type | None, context: Context[Any], pod_sets: Sequence[PodSet]) -> Nodes:
    if node is None:
        return [(context.resource,)]
    if node is Update:
        return [] if context.old is None else [(context.resource, context.old)]
    if node is Limits:
        return [] if context.policy.limits == NO_LIMITS else [(context.resource, context.policy.limits)]
    if node is Workload:
        return [(context.workload,)]
    if node is PodSet:
        return [(pods,) for pods in pod_sets]
    if node is Container:
        return [(pods, container) for pods in pod_sets for container in pods.containers]
    if node is Volume:
        return [
            (pods, *entry)
            for pods in pod_sets
            for entry in enumerate(pods.pod.volumes[: len(pods.written.pod.volumes)])
        ]
    if node is Process:
        return [(process,) for process in context.processes.notable]
    if node is Launcher:
        return [(process, launcher) for process in context.processes.notable if (launcher := process.command.launcher)]
    if node is Rehearsal:
        return [(pods, answer) for pods, answer in context.rehearsals.items() if answer.refusals or answer.warnings]
    if node is QueueReview:
        return [(review,)] if (review := context.derived(QueueReview)).problems else []
    raise TypeError(f"{node} is no kind of node")


def _pod_sets(context: Context[Any]) -> Sequence[PodSet]:
    return context.workload.pod_sets if isinstance(context.resource, Replicated) else ()


def rules_that_fire(target: Target, context: Context[Any], has_cluster: bool) -> list[Rule]:
    """On most objects that is none, and this is all they cost. A pod like the one before it is not walked again."""
    pod_sets = _pod_sets(context)
    distinct = [*pod_sets[:1], *[pods for before, pods in pairwise(pod_sets) if not pods.is_like(before)]]
    firing: list[Rule] = []
    for node, rules in rules_by_node(target, has_cluster).items():
        try:
            for arguments in _nodes(node, context, distinct):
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
    for node in _nodes(rule.node, context, _pod_sets(context)):
        for problem in rule.check(*node, *extra):
            if standing := rule.weigh(problem, node[0], context) if rule.weigh else problem:
                yield standing
