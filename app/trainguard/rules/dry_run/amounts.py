"""LimitRanges, and what a quota says of one pod."""

import re
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Location, Problem
from trainguard.kube.quantities import amount
from trainguard.queries.base import List
from trainguard.queries.dry_run import RejectedBy
from trainguard.queries.kinds import QUOTAS
from trainguard.rules.dry_run.refusals import (
    defaulted_limit,
    place_in,
    problem_of,
    refusals_by,
    rehearsal_rule,
    relayed,
)
from trainguard.rules.registry import DENY
from trainguard.text import listing, plain, quote
from trainguard.workloads.base import PodSet, Workload

_NEXT_BOUND = re.compile(r", (?=(?:maximum|minimum) \S+ usage per|\S+ max limit to request ratio per)")
_CONTAINER_BOUND = re.compile(r"\w+ (\S+) usage per Container is \S+, but (limit|request) is (\S+)")
_UNSPECIFIED = re.compile(r"(\S+) for: ([^;]+)")
_EXCEEDED = re.compile(r"requested: (\S+), used: \S+, limited: (\S+)")


@rehearsal_rule("limit-range", DENY)
def limit_range(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a pod is outside a LimitRange of its namespace, or requests more than its default limit.

    The job sits with no pods.

    Fix: Keep within the bounds that `kubectl describe limitrange` shows, and set a limit beside each request.
    """
    for pods, refusal in refusals_by(RejectedBy.LIMIT_RANGE, context):
        for bound in dict.fromkeys(_NEXT_BOUND.split(refusal.text.strip("[]"))):
            fault = f"a LimitRange refuses the pod: {relayed(bound)}"
            yield problem_of(pods, refusal, _out_of_bounds(pods, bound), fault, "keep within it")
    for pods, refusal in refusals_by(RejectedBy.VALIDATION, context):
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
def quota_needs_resources(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a container lacks a request or limit that a ResourceQuota counts.

    A quota on CPU or memory refuses every pod that does not say how much it needs, so the job sits with no pods.

    Fix: Set those values in each container, or ask for a LimitRange that gives defaults.
    """
    for pods, refusal in refusals_by(RejectedBy.QUOTA_NEEDS_VALUES, context):
        lacking: dict[str, list[str]] = {}
        for key, names in _UNSPECIFIED.findall(refusal.text):
            for name in names.split(","):
                lacking.setdefault(name, []).append(key)
        own = {container.name: container for container in pods.containers}
        for name, keys in lacking.items():
            fault = f"quota {quote(refusal.name)} refuses the pod, since container {quote(name)} lacks {listing(keys)}"
            if name in own:
                yield problem_of(pods, refusal, pods.container_at(own[name], "resources"), fault, "add that")
            else:
                fix = "a controller or webhook adds it, so ask for a LimitRange with defaults"
                yield problem_of(pods, refusal, pods.spec_at(), fault, fix)


@rehearsal_rule("pod-above-quota", DENY)
def pod_above_quota(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, a ResourceQuota has no room for even one pod.

    This tells what `quota-exceeded` cannot see: defaults and injected containers, or any quota where it may not be
    read. It only warns if the pod would fit once others have ended, or if the job can run without it.

    Fix: Ask for less, or for a larger quota.
    """
    is_watched = context.results.get(List(QUOTAS, context.namespace)) is not None
    # A queued job is meant to wait, and a stored one may be filling the quota itself.
    may_wait = workload.is_queued or context.old is not None or workload.metadata.resource_version
    for pods, refusal in refusals_by(RejectedBy.QUOTA_EXCEEDED, context):
        match, quota = _EXCEEDED.search(refusal.text), f"quota {quote(refusal.name)}"
        requested, limited = map(_amounts, match.groups() if match else ("", ""))
        above = (key for key in limited if (amount(requested.get(key, 0)) or 0) > (amount(limited[key]) or 0))
        if key := next(above, None):
            fault = f"one pod needs {plain(requested[key])} of {plain(key)}, and {quota} allows {plain(limited[key])}"
            problem = problem_of(pods, refusal, _resources_at(pods), fault, "ask for less, or for a larger quota")
            yield problem._replace(only_warns=not pods.least, extent=())
        elif not (is_watched or may_wait):
            message = f"{quota} has no room for {listing(requested)} now, so the pods wait until others end"
            yield Problem(_resources_at(pods), f"{message}; wait, or ask for less", only_warns=True)


def _amounts(text: str) -> dict[str, str]:
    return dict(re.findall(r"([^=,]+)=([^,]+)", text))
