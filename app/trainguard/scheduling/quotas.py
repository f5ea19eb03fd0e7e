"""ResourceQuotas, and what pods cost under them."""

import re
from decimal import Decimal
from typing import NamedTuple

from trainguard.kube.affinity import Requirement
from trainguard.kube.pods import PodTemplate
from trainguard.kube.quantities import amount
from trainguard.kube.requests import ZERO, Pod, is_extended
from trainguard.kube.selectors import accepts, looks_at_other_namespaces, pod_affinity, pod_anti_affinity
from trainguard.queries.dry_run import Refusal, Rehearsal, RejectedBy
from trainguard.queries.kinds import Quota
from trainguard.workloads.base import PodSet

_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_EXCEEDED = re.compile(r"requested: (\S+), used: \S+, limited: (\S+)")


def covers(quota: Quota, pod: Pod) -> bool:
    """False also if that depends on a default that the pod has yet to get."""
    return all(_is_in_scope(pod, scope) for scope in quota.scopes)


def resource_of(key: str) -> str:
    return "pods" if key == "count/pods" else key.removeprefix("requests.").removeprefix("limits.")


def charge(pod: Pod, key: str) -> Decimal:
    resource = resource_of(key)
    if key.startswith("limits."):
        return pod.limits.get(resource, ZERO) if resource in _COMPUTE else ZERO
    if is_extended(resource) and not key.startswith("requests."):
        return ZERO
    return pod.requests.get(resource, ZERO)


class Cost(NamedTuple):
    """Of one pod, on one key of one quota."""

    likely: Decimal
    # The least that it is, whatever webhooks the cluster has and whichever release builds the pod.
    proven: Decimal


def cost(pods: PodSet, pod: Pod, rehearsal: Rehearsal | None, quota: Quota, key: str) -> Cost:
    """A webhook may lower a pod's CPU and memory, or move it out of a scope, so those need the API server's word."""
    likely = charge(pod, key) if covers(quota, pod) else ZERO
    is_proven = not pod.is_inferred or not (quota.scopes or resource_of(key) in _COMPUTE)
    if rehearsal and (excess := quota_excess(rehearsal, quota.name).get(key)):
        # What defaults add to a single pod is for `pod-above-quota` to tell.
        likely, is_proven = min(likely, excess.requested), True
    return Cost(likely, max(likely - difference_by_release(pods, quota, key), ZERO) if is_proven else ZERO)


def difference_by_release(pods: PodSet, quota: Quota, key: str) -> Decimal:
    if not pods.variants:
        return ZERO
    built = (Pod(PodTemplate(spec=spec), is_admitted=False) for spec in (pods.pod, *(v.pod for v in pods.variants)))
    charges = [charge(pod, key) if covers(quota, pod) else ZERO for pod in built]
    return max(charges) - min(charges)


class Excess(NamedTuple):
    requested: Decimal
    limited: Decimal


def excess_in(refusal: Refusal) -> dict[str, Excess]:
    """By each key of which a quota has too little left."""
    match = _EXCEEDED.search(refusal.text)
    requested, limited = (
        dict(re.findall(r"([^=,]+)=([^,]+)", text)) for text in (match.groups() if match else ("", ""))
    )
    return {key: Excess(amount(requested.get(key, 0)) or ZERO, amount(limited[key]) or ZERO) for key in limited}


def quota_excess(rehearsal: Rehearsal, name: str) -> dict[str, Excess]:
    refusals = (r for r in rehearsal.refusals if r.by is RejectedBy.QUOTA_EXCEEDED and r.name == name)
    return next((excess_in(r) for r in refusals if not r.is_inferred and is_in_its_scope(rehearsal)), {})


def is_in_its_scope(rehearsal: Rehearsal) -> bool:
    """A pod that was tried again without its missing PriorityClass may have met the quota of another class."""
    return all(refusal.by is not RejectedBy.PRIORITY_CLASS for refusal in rehearsal.refusals)


def _is_in_scope(pod: Pod, scope: Requirement) -> bool:
    spec = pod.spec
    match scope.key:
        case "Terminating" | "NotTerminating":
            return (spec.active_deadline_seconds is not None) == (scope.key == "Terminating")
        case "NotBestEffort":
            return not _is_best_effort(pod)
        case "BestEffort":
            return pod.is_admitted and _is_best_effort(pod)
        case "PriorityClass":
            is_known = pod.is_admitted or bool(spec.priority_class_name)
            return is_known and accepts(scope, spec.priority_class_name or None)
        case "CrossNamespacePodAffinity":
            sides = (pod_affinity(spec), pod_anti_affinity(spec))
            terms = [t for side in sides for t in (*side.required, *(p.pod_affinity_term for p in side.preferred))]
            return any(map(looks_at_other_namespaces, terms))
    return False


def _is_best_effort(pod: Pod) -> bool:
    sections = [pod.spec.resources, *(container.resources for container in pod.containers)]
    asks = any(section.requested(name) for section in sections for name in ("cpu", "memory"))
    return not (asks or "cpu" in pod.limits or "memory" in pod.limits)
