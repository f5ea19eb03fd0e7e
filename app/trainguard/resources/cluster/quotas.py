"""ResourceQuotas, and what pods cost under them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from trainguard.resources.cluster.needs import ZERO, Amounts, Pod, is_extended
from trainguard.resources.cluster.selectors import accepts, looks_at_other_namespaces, pod_affinity, pod_anti_affinity
from trainguard.resources.kube.affinity import Requirement
from trainguard.resources.questions import Question

# Each controller's label for the name of a pod's job.
JOB_LABELS = ("training.kubeflow.org/job-name", "jobset.sigs.k8s.io/jobset-name", "tf_job_name")
_COMPUTE = ("cpu", "memory", "ephemeral-storage")


class Quota(NamedTuple):
    name: str
    # Only the keys that are enforced.
    hard: Amounts
    used: Amounts
    # Each has its scope's name as its key.
    scopes: tuple[Requirement, ...] = ()

    def covers(self, pod: Pod) -> bool:
        """False also if that depends on a default that the pod has yet to get."""
        return all(_is_in_scope(pod, scope) for scope in self.scopes)

    def used_by(self, pods: Iterable[Pod], key: str) -> Decimal:
        return sum((charge(pod, key) for pod in pods if self.covers(pod)), ZERO)


@dataclass(frozen=True)
class Quotas(Question[Sequence[Quota]]):
    source = "resourcequotas"
    namespace: str
    # From the API server itself, and not from a watch that may lag.
    afresh: bool = False


@dataclass(frozen=True)
class RunningPods(Question[Mapping[str, Sequence[Pod]]]):
    """By the name of their job. Only commands answer it."""

    source = "pods"
    namespace: str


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
