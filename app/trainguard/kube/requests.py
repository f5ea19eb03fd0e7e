"""What a pod needs of a Node and of a quota."""

from collections.abc import Callable, Mapping
from decimal import ROUND_CEILING, Decimal
from functools import cached_property, partial
from itertools import islice

from trainguard.kube.pods import Container, PodSpec, PodTemplate
from trainguard.kube.quantities import Quantity, amount

Amounts = Mapping[str, Decimal]
ZERO = Decimal(0)
# Each costs a pass over the containers. Leaving some out can only hide a fault.
_MAX_RESOURCES = 16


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


class Pod:
    """`is_admitted` says that the API server has added its defaults, tolerations and sidecars."""

    def __init__(self, view: PodTemplate, is_admitted: bool) -> None:
        self.metadata = view.metadata
        self.spec = view.spec
        self.is_admitted = is_admitted
        self.containers = view.spec.containers + view.spec.init_containers

    @property
    def is_inferred(self) -> bool:
        return not self.is_admitted

    @cached_property
    def requests(self) -> Amounts:
        """Those above zero, and the pod's own slot as `pods`. Extended resources come first."""
        totals = {name: reserved_request(self.spec, name) + self._overhead(name) for name in self._resource_names}
        return {name: total for name, total in totals.items() if total > 0} | {"pods": Decimal(1)}

    @cached_property
    def limits(self) -> Amounts:
        own, totals = self.spec.resources.limits, {}
        for name in self._resource_names:
            if total := amount(own[name]) if name in own else reserved(self.spec, partial(_limit, name)):
                totals[name] = total + self._overhead(name)
        return totals

    @cached_property
    def host_ports(self) -> frozenset[tuple[int, str]]:
        """Each with its protocol."""
        lasting = self.spec.containers + tuple(c for c in self.spec.init_containers if c.restart_policy == "Always")
        ports = [port for container in lasting for port in container.ports]
        numbers = [port.host_port or (port.container_port if self.spec.host_network else 0) for port in ports]
        return frozenset((n, port.protocol or "TCP") for n, port in zip(numbers, ports, strict=True) if n > 0)

    @cached_property
    def _resource_names(self) -> list[str]:
        sections = [self.spec.resources, *(container.resources for container in self.containers)]
        names = dict.fromkeys(name for section in sections for name in (*section.requests, *section.limits))
        return sorted(islice(names | self.spec.overhead, _MAX_RESOURCES), key=lambda name: not is_extended(name))

    def _overhead(self, name: str) -> Decimal:
        return amount(self.spec.overhead.get(name, 0)) or ZERO


def _limit(name: str, container: Container) -> Decimal:
    return amount(container.resources.limits.get(name, 0)) or ZERO


def is_extended(resource: str) -> bool:
    return "/" in resource


def amounts(quantities: Mapping[str, Quantity]) -> dict[str, Decimal]:
    return {name: amount(quantity) or ZERO for name, quantity in quantities.items()}


def as_scheduled(resource: str, value: Decimal) -> int:
    """The scheduler counts whole thousandths of a CPU, and whole units of all else."""
    return int((value * 1000 if resource == "cpu" else value).to_integral_value(ROUND_CEILING))
