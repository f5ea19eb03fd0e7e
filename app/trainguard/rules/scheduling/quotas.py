"""The whole job against each ResourceQuota. The API server only ever sees one pod at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.kube.requests import ZERO
from trainguard.queries.base import List, Query
from trainguard.queries.kinds import QUOTAS, RUNNING_PODS, Quota
from trainguard.rules.registry import DENY, POD_MAKERS, WARN, Symptom, rule
from trainguard.rules.wording import needed, offered, resources_at
from trainguard.scheduling.quotas import Cost, charge, cost, covers, resource_of
from trainguard.text import plain, quote
from trainguard.workloads.base import Gang, PodSet, Workload


class _Demand(NamedTuple):
    """On one key of one quota, by the stage of the job that needs the most."""

    quota: Quota
    key: str
    total: Decimal
    # What cannot be spread over time: that of the pods which wait for each other, or else that of one pod.
    at_least: Decimal
    # The part of that which rests on nothing inferred.
    proven: Decimal
    # It needs the most.
    pods: PodSet

    @property
    def hard(self) -> Decimal:
        return self.quota.hard[self.key]

    @property
    def is_inferred(self) -> bool:
        return self.proven <= self.hard

    def problem(self, total: Decimal, verb: str, there: Decimal, rest: str) -> Problem:
        resource = resource_of(self.key)
        message = (
            f"the job needs {needed(resource, total)} {plain(self.key)} at once, and quota {quote(self.quota.name)}"
        )
        return Problem(resources_at(self.pods, resource), f"{message} {verb} {offered(resource, there)}{rest}")


def _queries(context: Context[Any]) -> Iterator[Query[Any]]:
    if not context.is_size_in_question:
        return
    yield List(QUOTAS, context.namespace)
    yield from context.dry_runs.values()
    demands = context.derived(_demands)
    for demand in demands:
        if demand.hard >= demand.total > demand.hard - demand.quota.used[demand.key] and not context.workload.is_queued:
            yield List(RUNNING_PODS, context.namespace)
    # One role's pod proves nothing about another's.
    if demands and not all(demand.is_inferred for demand in demands) and context.rehearsals:
        yield from context.dry_run_plan.apart()


@rule(
    "quota-exceeded",
    DENY,
    *POD_MAKERS,
    node=Workload,
    queries=_queries,
    supersedes=("pod-above-quota",),
    symptom=Symptom.PODS_ABSENT,
)
def quota_exceeded(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """The pods that must run at once need more than a ResourceQuota's hard limit.

    Some pods start and hold their GPUs, and the rest are refused for ever. An elastic job is judged at its smallest.
    It only warns if the pods may be able to take turns, as a plain JobSet's can. CPU, memory and scopes, which a Pod
    webhook may change, deny only after a rehearsal.

    Fix: Ask for fewer or smaller pods, or for a larger quota.
    """
    for demand in context.derived(_demands):
        if demand.at_least > demand.hard:
            problem = demand.problem(demand.at_least, "allows", demand.hard, "; ask for less, or for a larger quota")
            yield problem._replace(rests_on=(demand,))
        elif demand.total > demand.hard:
            problem = demand.problem(demand.total, "allows", demand.hard, "; ask for less, or the pods take turns")
            yield problem._replace(only_warns=True)


@rule("quota-full", WARN, *POD_MAKERS, node=Workload, queries=_queries, symptom=Symptom.PODS_ABSENT)
def quota_full(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """The job is within a ResourceQuota's hard limit, but other pods use too much of it now.

    Its pods are refused until others end, and those that do start hold their GPUs meanwhile. A job that is suspended,
    or in a Kueue queue, is expected to wait.

    Fix: Wait, end other work, or ask for less.
    """
    demands, running = context.derived(_demands), context.results.get(List(RUNNING_PODS, context.namespace))
    if not demands or workload.is_queued or (running is None and _may_have_pods(context)):
        return
    own = [pod for pod in (running or {}).values() if workload.selector.items() <= pod.metadata.labels.items()]
    for demand in demands:
        by_itself = sum((charge(pod, demand.key) for pod in own if covers(demand.quota, pod)), ZERO)
        by_others = max(demand.quota.used[demand.key] - by_itself, ZERO)
        if demand.hard >= demand.total > (left := max(demand.hard - by_others, ZERO)):
            yield demand.problem(demand.total, "has", left, " left now; wait for other pods to end")


def _may_have_pods(context: Context[Any]) -> bool:
    """Whether the job may be filling a quota itself."""
    return not context.old.is_suspended if context.old else bool(context.workload.metadata.resource_version)


def _demands(context: Context[Any]) -> Sequence[_Demand]:
    quotas = context.results.get(List(QUOTAS, context.namespace))
    if not quotas:
        return ()
    gangs, rehearsals, demands = context.workload.gangs, context.rehearsals, []
    for quota in map(quotas.__getitem__, sorted(quotas)):
        for key in quota.hard:
            costs = {pods: cost(pods, pod, rehearsals.get(pods), quota, key) for pods, pod in context.pods.items()}
            if any(each.likely for each in costs.values()) and gangs:
                stages = (_demand(quota, key, gang, costs) for gang in gangs)
                worst = max(stages, key=lambda d: (not d.is_inferred, d.at_least > d.hard, d.total))
                demands += [worst] if worst.total else []
    return demands


def _demand(quota: Quota, key: str, gang: Gang, costs: Mapping[PodSet, Cost]) -> _Demand:
    def at_least(of: Callable[[Cost], Decimal]) -> Decimal:
        together = sum((of(costs[pods]) * count for pods, count in gang.inseparable.items()), ZERO)
        return max(together, *(of(costs[pods]) for pods in gang.counts))

    totals = {pods: costs[pods].likely * count for pods, count in gang.counts.items()}
    likely, proven = at_least(lambda each: each.likely), at_least(lambda each: each.proven)
    return _Demand(quota, key, sum(totals.values(), ZERO), likely, proven, max(totals, key=totals.__getitem__))
