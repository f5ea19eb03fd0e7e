"""ResourceQuotas, and what pods cost under them."""

from decimal import Decimal

from trainguard.kube.affinity import Requirement
from trainguard.kube.requests import ZERO, Pod, is_extended
from trainguard.kube.selectors import accepts, looks_at_other_namespaces, pod_affinity, pod_anti_affinity
from trainguard.queries.kinds import Quota

_COMPUTE = ("cpu", "memory", "ephemeral-storage")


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
