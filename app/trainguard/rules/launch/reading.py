"""The model of a subject's processes, worked out once for all of these rules."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.resources.commands.launchers import Launcher
from trainguard.resources.kinds import JOBSET, PYTORCH_JOB
from trainguard.resources.processes.containers import Process, Processes, is_notable
from trainguard.resources.processes.groups import Group, Node, groups_of
from trainguard.resources.processes.mpi import MpiJob, mpi_job
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.workloads import Workload

# The subjects whose pods may form one PyTorch group.
TORCH_JOBS = (PYTORCH_JOB, JOBSET, ResolvedTrainJob)


def has_notable(workload: Workload, _: Context[Any]) -> bool:
    """The condition of every rule that looks only at notable processes."""
    return any(is_notable(container) for _, container in workload.distinct.containers)


def processes(workload: Workload, context: Context[Any]) -> Processes:
    return context.derived(_processes, workload)


def launchers(workload: Workload, context: Context[Any]) -> Iterator[tuple[Process, Launcher]]:
    for process in processes(workload, context).notable:
        if launcher := process.command.launcher:
            yield process, launcher


def groups(workload: Workload, context: Context[Any]) -> list[Group]:
    return context.derived(_groups, workload)


def nodes(workload: Workload, context: Context[Any]) -> list[tuple[Group, Node]]:
    return context.derived(_nodes, workload)


def mpi(workload: Workload, context: Context[Any]) -> MpiJob | None:
    return mpi_job(workload, processes(workload, context))


def _processes(workload: Workload, _: Context[Any]) -> Processes:
    return Processes(workload)


def _groups(workload: Workload, context: Context[Any]) -> list[Group]:
    return list(groups_of(workload, processes(workload, context)))


def _nodes(workload: Workload, context: Context[Any]) -> list[tuple[Group, Node]]:
    return [(group, node) for group in groups(workload, context) for node in group.nodes]
