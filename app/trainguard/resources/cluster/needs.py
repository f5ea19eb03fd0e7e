"""What a pod needs of a Node and of a quota."""

from collections.abc import Mapping
from decimal import ROUND_CEILING, Decimal
from functools import cached_property, partial
from itertools import islice

import msgspec

from trainguard.resources.cluster.pods import RuleContext
from trainguard.resources.cluster.rehearsals import known_pod
from trainguard.resources.kube.decoding import read_view
from trainguard.resources.kube.pod_spec import Container, PodSpec
from trainguard.resources.kube.quantities import Quantity, amount
from trainguard.resources.kube.reservations import reserved, reserved_request
from trainguard.resources.kube.views import NO_METADATA, Int64, Metadata, View
from trainguard.resources.workloads import PodSet, Workload

Amounts = Mapping[str, Decimal]

ZERO = Decimal(0)
# Each costs a pass over the containers. Leaving some out can only hide a fault.
_MAX_RESOURCES = 16


class ScheduledSpec(PodSpec, frozen=True):
    node_name: str = ""
    overhead: dict[str, Quantity] = {}
    priority_class_name: str = ""
    runtime_class_name: str = ""
    active_deadline_seconds: Int64 | None = None


class PodView(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: ScheduledSpec = ScheduledSpec()


class Pod:
    """`is_admitted` says that the API server has added its defaults, tolerations and sidecars."""

    def __init__(self, view: PodView, is_admitted: bool) -> None:
        self.metadata = view.metadata
        self.spec = view.spec
        self.is_admitted = is_admitted
        self.containers = view.spec.containers + view.spec.init_containers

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


def pods_of(workload: Workload, context: RuleContext) -> Mapping[PodSet, Pod]:
    """The best known pod of each set."""
    return context.derived(_pods_of, workload)


def _pods_of(workload: Workload, context: RuleContext) -> dict[PodSet, Pod]:
    known = {pods: known_pod(workload, pods, context) for pods in workload.pod_sets}
    return {
        pods: Pod(read_view(PodView, msgspec.json.encode(pod))[0], is_rehearsed)
        for pods, (pod, is_rehearsed) in known.items()
    }
