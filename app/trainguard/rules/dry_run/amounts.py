"""LimitRanges, and what a quota says of one pod."""

import re
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Location, Problem
from trainguard.kube.quantities import amount
from trainguard.queries.base import List, Query
from trainguard.queries.dry_run import Rehearsal, RejectedBy
from trainguard.queries.kinds import QUOTAS, Quota
from trainguard.rules.dry_run.refusals import (
    defaulted_limit,
    place_in,
    problem_of,
    rehearsal_rule,
    relayed,
)
from trainguard.rules.registry import DENY, POD_MAKERS, Symptom, rule
from trainguard.rules.wording import needed, offered
from trainguard.scheduling.quotas import difference_by_release, excess_in, is_in_its_scope, resource_of
from trainguard.text import listing, plain, quote
from trainguard.workloads.base import PodSet

_NEXT_BOUND = re.compile(r", (?=(?:maximum|minimum) \S+ usage per|\S+ max limit to request ratio per)")
_CONTAINER_BOUND = re.compile(r"\w+ (\S+) usage per Container is \S+, but (limit|request) is (\S+)")
_UNSPECIFIED = re.compile(r"(\S+) for: ([^;]+)")


@rehearsal_rule("limit-range", DENY)
def limit_range(pods: PodSet, rehearsal: Rehearsal) -> Iterator[Problem]:
    """In a rehearsal, a pod is outside a LimitRange of its namespace, or requests more than its default limit.

    The job sits with no pods.

    Fix: Keep within the bounds that `kubectl describe limitrange` shows, and set a limit beside each request.
    """
    for refusal in rehearsal.refusals_by(RejectedBy.LIMIT_RANGE):
        for bound in dict.fromkeys(_NEXT_BOUND.split(refusal.text.strip("[]"))):
            fault = f"a LimitRange refuses the pod: {relayed(bound)}"
            yield problem_of(pods, refusal, _out_of_bounds(pods, bound), fault, "keep within it")
    for refusal in rehearsal.refusals_by(RejectedBy.VALIDATION):
        for cause in refusal.causes:
            if default := defaulted_limit(cause, pods):
                name, limit = map(plain, default)
                fault = f"the {name} request does not fit the namespace's default limit, {limit}, so the pod is refused"
                place = place_in(pods, (*cause.path[:4], "requests", default[0]))
                yield problem_of(pods, refusal, place, fault, f"set limits.{name} too")


def _out_of_bounds(pods: PodSet, bound: str) -> Location:
    """The message names no container, so look for the one with that amount."""
    if match := _CONTAINER_BOUND.fullmatch(bound):
        name, section, value = match.groups()
        for container in pods.containers:
            # A limit with no request beside it is the request too.
            sections = {"requests": container.resources.requests} if section == "request" else {}
            for field, amounts in (sections | {"limits": container.resources.limits}).items():
                if name in amounts and amount(amounts[name]) == amount(value):
                    return pods.container_at(container, "resources", field, name)
    return _resources_at(pods) if len(pods.containers) == 1 else pods.spec_at("containers")


def _resources_at(pods: PodSet) -> Location:
    return pods.container_at(pods.main_or_first, "resources") if pods.main_or_first else pods.spec_at()


@rehearsal_rule("quota-needs-resources", DENY)
def quota_needs_resources(pods: PodSet, rehearsal: Rehearsal) -> Iterator[Problem]:
    """In a rehearsal, a container lacks a request or limit that a ResourceQuota counts.

    A quota on CPU or memory refuses every pod that does not say how much it needs, so the job sits with no pods.

    Fix: Set those values in each container, or ask for a LimitRange that gives defaults.
    """
    for refusal in rehearsal.refusals_by(RejectedBy.QUOTA_NEEDS_VALUES):
        lacking: dict[str, list[str]] = {}
        for key, names in _UNSPECIFIED.findall(refusal.text):
            for name in names.split(","):
                lacking.setdefault(name, []).append(key)
        own = {container.name: container for container in pods.containers}
        for name, keys in lacking.items():
            fault = f"quota {quote(refusal.name)} refuses the pod, since container {quote(name)} lacks {listing(keys)}"
            if name in own:
                place, fix = pods.container_at(own[name], "resources"), "add that"
            else:
                place, fix = pods.spec_at(), "a controller or webhook adds it, so ask for a LimitRange with defaults"
            problem = problem_of(pods, refusal, place, fault, fix)
            yield problem._replace(only_warns=not is_in_its_scope(rehearsal))


def _quota_queries(context: Context[Any]) -> list[Query[Any]]:
    return [List(QUOTAS, context.namespace), *context.dry_runs.values()] if context.dry_runs else []


@rule("pod-above-quota", DENY, *POD_MAKERS, node=Rehearsal, queries=_quota_queries, symptom=Symptom.PODS_ABSENT)
def pod_above_quota(pods: PodSet, rehearsal: Rehearsal, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a ResourceQuota has no room for even one pod.

    This tells what `quota-exceeded` cannot see: defaults and injected containers, or any quota where it may not be
    read. It only warns if the pod would fit once others have ended, if the job can run without it, or if
    `quota-exceeded` is lowered.

    Fix: Ask for less, or for a larger quota.
    """
    for refusal in rehearsal.refusals_by(RejectedBy.QUOTA_EXCEEDED):
        quotas, title = context.results.get(List(QUOTAS, context.namespace)), f"quota {quote(refusal.name)}"
        excess = excess_in(refusal)
        quota = quotas.get(refusal.name) if quotas else None
        # The API server goes by the quota's status, which lags when its spec has just been raised or removed.
        limits = {key: e.limited for key, e in excess.items()} if quotas is None else quota.hard if quota else {}
        if key := next((key for key in excess if key in limits and excess[key].requested > limits[key]), None):
            requested, limit, resource = excess[key].requested, limits[key], resource_of(key)
            asks, has = needed(resource, requested), offered(resource, limit)
            fault = f"one pod needs {asks} of {plain(key)}, and {title} allows {has}"
            problem = problem_of(pods, refusal, _resources_at(pods), fault, "ask for less, or for a larger quota")
            least = requested - difference_by_release(pods, quota or Quota(refusal.name, {}, {}), key)
            is_proven = least > limit and pods.least > 0 and is_in_its_scope(rehearsal)
            # A team that lets too large a job through means that of too large a pod as well.
            is_let_through = quotas is not None and context.policy.severity("quota-exceeded", DENY) is not DENY
            yield problem._replace(only_warns=is_let_through or not is_proven, extent=())
        # A queued job is meant to wait, and a stored one may be filling the quota itself.
        elif quotas is None and not (
            context.workload.is_queued or context.old or context.workload.metadata.resource_version
        ):
            message = f"{title} has no room for {listing(excess)} now, so the pods wait until others end"
            yield Problem(_resources_at(pods), f"{message}; wait, or ask for less", only_warns=True)
