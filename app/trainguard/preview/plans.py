"""A plan: a job's pods in groups, which are expanded only when asked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from trainguard.resources.kube.environment import Environment
from trainguard.resources.kube.pod_spec import Container
from trainguard.resources.workloads import PodSet


@dataclass
class Group:
    """The pods of one role or step."""

    pods: PodSet
    pod_name: Callable[[int], str]
    environment: Callable[[int], Environment]
    restart_policy: str
    retries: str
    command: tuple[str, ...]
    has_services: bool = False

    @property
    def count(self) -> int:
        return max(self.pods.count, 0)

    @property
    def image(self) -> str:
        container = self.pods.main_or_first
        return container.image if container else ""


class Run(NamedTuple):
    """Some of a group's pods."""

    group: Group
    numbers: range

    def names(self) -> Iterator[str]:
        return map(self.group.pod_name, self.numbers)


class Changes(NamedTuple):
    added: list[Run]
    deleted: list[Run]
    # With the names of the variables that they keep.
    stale: list[tuple[Run, list[str]]]


class Totals(NamedTuple):
    cpus: Decimal
    memory: Decimal
    gpus: int


@dataclass
class Plan:
    groups: list[Group]
    distributed: bool
    termination: dict[str, object] | None
    ending: str
    clean_up: str
    shared_services: list[str] = field(default_factory=list)
    changes: Changes | None = None

    @property
    def pod_count(self) -> int:
        return sum(group.count for group in self.groups)

    @property
    def totals(self) -> Totals:
        """What the scheduler reserves if all pods run at once."""
        cpus, memory, gpus = (
            sum((group.count * _reserved(group.pods, measure) for group in self.groups), Decimal(0))
            for measure in (_request("cpu"), _request("memory"), lambda c: Decimal(c.resources.gpus or 0))
        )
        return Totals(cpus, memory, int(gpus))


def _request(name: str) -> Callable[[Container], Decimal]:
    return lambda c: c.resources.requested(name)


def _reserved(pods: PodSet, measure: Callable[[Container], Decimal]) -> Decimal:
    """Init containers run one at a time before the rest, except sidecars, which keep running."""
    sidecars = peak = Decimal(0)
    for container in pods.spec.init_containers:
        peak = max(peak, sidecars + measure(container))
        if container.restart_policy == "Always":
            sidecars += measure(container)
    return max(peak, sum(map(measure, pods.spec.containers), sidecars))


_RETRIES = {
    "Never": "none",
    "OnFailure": "any exit but 0",
    "Always": "every exit, 0 too",
    "ExitCode": "exits of 128 or more, in a new pod",
}


def retried_exits(pods: PodSet, restart_policy: str) -> str:
    if pods.made_by_batch_job and restart_policy == "Never":
        return "any exit but 0, in a new pod"
    return _RETRIES.get(restart_policy, "unknown")
