"""A plan: a job's pods in groups, which are expanded only when asked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from trainguard.preview.launches import Launch
from trainguard.resources.kube.environment import Environment
from trainguard.resources.kube.reservations import reserved_gpus, reserved_request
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
    launches: list[Launch]
    shared_services: list[str] = field(default_factory=list)
    changes: Changes | None = None

    @property
    def pod_count(self) -> int:
        return sum(group.count for group in self.groups)

    @property
    def totals(self) -> Totals:
        """What the scheduler reserves if all pods run at once."""
        cpus, memory = (
            sum((group.count * reserved_request(group.pods.spec, name) for group in self.groups), Decimal(0))
            for name in ("cpu", "memory")
        )
        return Totals(cpus, memory, sum(group.count * reserved_gpus(group.pods.spec) for group in self.groups))


def written_command(pods: PodSet) -> tuple[str, ...]:
    return (*pods.main.command, *pods.main.args) if pods.main else ()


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
