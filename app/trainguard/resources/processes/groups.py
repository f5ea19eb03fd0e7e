"""The pods that are meant to train together under PyTorch's launchers."""

from collections.abc import Iterator
from typing import NamedTuple

from trainguard.resources.commands.launchers import Launcher, RendezvousSettings
from trainguard.resources.jobset.jobsets import JobSet, Step
from trainguard.resources.kinds import Rendezvous
from trainguard.resources.operator.jobs import Job
from trainguard.resources.processes.containers import Process, Processes
from trainguard.resources.trainer.runtimes import TRAINER, RuntimeStep
from trainguard.resources.workloads import PodSet, Workload


class Node(NamedTuple):
    """The pods of one set as nodes of a rendezvous."""

    process: Process
    launcher: Launcher
    settings: RendezvousSettings
    # How many of the group's pods run with just these settings.
    copies: int


class Group(NamedTuple):
    """A PyTorchJob's roles, or one batch Job of a JobSet."""

    members: list[tuple[Process, int]]
    # No more of the workload's pods than this can ever join.
    most_pods: int

    @property
    def size(self) -> int:
        return sum(copies for _, copies in self.members)

    @property
    def nodes(self) -> list[Node]:
        launchers = ((process, process.command.launcher, copies) for process, copies in self.members)
        return [Node(p, it, it.rendezvous, copies) for p, it, copies in launchers if it and it.rendezvous]


def groups_of(workload: Workload, processes: Processes) -> Iterator[Group]:
    if isinstance(workload, Job) and workload.kind.rendezvous is Rendezvous.TORCH:
        roles = [role for role in workload.known_roles.values() if role.count > 0]
        grows = workload.torch_elastic and workload.torch_elastic.metrics
        most = sum(workload.count_range(role)[1] if grows else role.count for role in roles)
        yield Group([(processes.main(role), role.count) for role in roles], most)
    elif isinstance(workload, JobSet):
        steps = [step for step in workload.steps if step.count > 0 and not _is_initializer(step)]
        most = sum(step.count for step in steps)
        for step in steps:
            process = processes.main(step)
            yield Group([(process, _copies(step, process, is_alone=len(steps) == 1))], most)


def _is_initializer(pods: PodSet) -> bool:
    return isinstance(pods, RuntimeStep) and pods.required_container is not None and pods.label != TRAINER


def _copies(step: Step, process: Process, is_alone: bool) -> int:
    """A step's Jobs may each train alone, unless it takes them all to make up the nodes."""
    launcher = process.command.launcher
    bounds = launcher.rendezvous.node_range if launcher and launcher.rendezvous else None
    return step.count if is_alone and bounds and bounds[0] == step.count else step.parallelism
