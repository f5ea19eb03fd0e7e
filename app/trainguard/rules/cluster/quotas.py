"""The whole job against each ResourceQuota. The API server only ever sees one pod at a time."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.edits import value_at
from trainguard.findings import Problem
from trainguard.resources.cluster.gangs import Counts, gangs_of, is_size_in_question
from trainguard.resources.cluster.lookups import is_queued
from trainguard.resources.cluster.needs import ZERO, pods_of
from trainguard.resources.cluster.quotas import Quota, Quotas, RunningPods, charge, resource_of
from trainguard.resources.cluster.rehearsals import rehearsal_questions
from trainguard.resources.questions import Question
from trainguard.resources.workloads import PodSet, Workload
from trainguard.rules.cluster.wording import needed, offered, resources_at
from trainguard.rules.registry import DENY, POD_MAKERS, WARN, rule
from trainguard.text import plain, quote


class _Demand(NamedTuple):
    """On one key of one quota, by the stage of the job that needs the most."""

    quota: Quota
    key: str
    total: Decimal
    # What cannot be spread over time: that of the pods which wait for each other, or else that of one pod.
    at_least: Decimal
    # It needs the most.
    pods: PodSet

    @property
    def hard(self) -> Decimal:
        return self.quota.hard[self.key]

    def problem(self, total: Decimal, verb: str, there: Decimal, rest: str) -> Problem:
        resource = resource_of(self.key)
        message = (
            f"the job needs {needed(resource, total)} {plain(self.key)} at once, and quota {quote(self.quota.name)}"
        )
        return Problem(resources_at(self.pods, resource), f"{message} {verb} {offered(resource, there)}{rest}")


def _ask(workload: Workload, context: Context[Any]) -> Iterator[Question[Any]]:
    if not is_size_in_question(workload, context):
        return
    yield Quotas(context.namespace)
    yield from rehearsal_questions(workload, context)
    for demand in _demands(workload, context):
        if demand.total > demand.hard:
            # The quota may have been raised a moment ago.
            yield Quotas(context.namespace, afresh=True)
        elif demand.total + demand.quota.used[demand.key] > demand.hard and not is_queued(workload):
            yield RunningPods(context.namespace)


@rule("quota-exceeded", DENY, *POD_MAKERS, asks=_ask)
def quota_exceeded(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """The pods that must run at once need more than a ResourceQuota's hard limit.

    Some pods start and hold their GPUs, and the rest are refused for ever. An elastic job is judged at its smallest.
    It only warns if the pods may be able to take turns, as a plain JobSet's can.

    Fix: Ask for fewer or smaller pods, or for a larger quota.
    """
    is_confirmed = context.answers.get(Quotas(context.namespace, afresh=True)) is not None
    for demand in _demands(workload, context):
        if demand.at_least > demand.hard:
            problem = demand.problem(demand.at_least, "allows", demand.hard, "; ask for less, or for a larger quota")
            yield problem._replace(only_warns=not is_confirmed)
        elif demand.total > demand.hard:
            problem = demand.problem(demand.total, "allows", demand.hard, "; ask for less, or the pods take turns")
            yield problem._replace(only_warns=True)


@rule("quota-full", WARN, *POD_MAKERS, asks=_ask)
def quota_full(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """The job is within a ResourceQuota's hard limit, but other pods use too much of it now.

    Its pods are refused until others end, and those that do start hold their GPUs meanwhile. A job that is suspended,
    or in a Kueue queue, is expected to wait.

    Fix: Wait, end other work, or ask for less.
    """
    demands, running = _demands(workload, context), context.answers.get(RunningPods(context.namespace))
    if not demands or is_queued(workload) or (running is None and _may_have_pods(context)):
        return
    own = (running or {}).get(workload.name, ())
    for demand in demands:
        by_others = max(demand.quota.used[demand.key] - demand.quota.used_by(own, demand.key), ZERO)
        if demand.hard >= demand.total > (left := max(demand.hard - by_others, ZERO)):
            yield demand.problem(demand.total, "has", left, " left now; wait for other pods to end")


def _may_have_pods(context: Context[Any]) -> bool:
    if isinstance(context.old, Workload):
        return not context.old.is_suspended
    return bool(value_at(context.document, ("metadata", "resourceVersion")))


def _demands(workload: Workload, context: Context[Any]) -> Sequence[_Demand]:
    return context.derived(_find_demands, workload)


def _find_demands(workload: Workload, context: Context[Any]) -> Sequence[_Demand]:
    quotas = context.answers.get(Quotas(context.namespace, afresh=True))
    if quotas is None:
        quotas = context.answers.get(Quotas(context.namespace))
    if not quotas:
        return ()
    known, gangs, demands = pods_of(workload, context), gangs_of(workload), []
    for quota in sorted(quotas, key=lambda quota: quota.name):
        covered = {pods: pod for pods, pod in known.items() if quota.covers(pod)}
        for key in quota.hard:
            costs = {pods: charge(pod, key) for pods, pod in covered.items()}
            stages = [
                _Demand(
                    quota,
                    key,
                    _total(gang.counts, costs),
                    max(_total(gang.inseparable, costs), *(costs.get(pods, ZERO) for pods in gang.counts)),
                    max(gang.counts, key=lambda pods: costs.get(pods, ZERO) * gang.counts[pods]),
                )
                for gang in gangs
            ]
            worst = max(stages, key=lambda demand: (demand.at_least > demand.hard, demand.total), default=None)
            demands += [worst] if worst and worst.total else []
    return demands


def _total(counts: Counts, costs: Mapping[PodSet, Decimal]) -> Decimal:
    return sum((costs.get(pods, ZERO) * count for pods, count in counts.items()), ZERO)
