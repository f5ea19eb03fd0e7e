"""What the scheduler reserves for a pod's containers."""

from collections.abc import Callable
from decimal import Decimal

from trainguard.resources.kube.pod_spec import Container, PodSpec


def reserved(pod: PodSpec, measure: Callable[[Container], Decimal]) -> Decimal:
    """Init containers run one at a time before the rest, except sidecars, which keep running."""
    sidecars = peak = Decimal(0)
    for container in pod.init_containers:
        peak = max(peak, sidecars + measure(container))
        if container.restart_policy == "Always":
            sidecars += measure(container)
    return max(peak, sum(map(measure, pod.containers), sidecars))


def reserved_request(pod: PodSpec, name: str) -> Decimal:
    """Without overhead. The pod's own request wins, and its own limit stands in only if no container names it."""
    own, sections = pod.resources, (container.resources for container in pod.containers + pod.init_containers)
    if name in own.requests or (name in own.limits and all(name not in s.requests | s.limits for s in sections)):
        return own.requested(name)
    return reserved(pod, lambda container: container.resources.requested(name))


def reserved_gpus(pod: PodSpec) -> int:
    return int(reserved(pod, lambda container: Decimal(container.resources.gpus or 0)))
