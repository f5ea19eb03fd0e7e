"""The pods that are meant to train together, under PyTorch's launchers or under MPI."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

from trainguard.launchers.base import Launcher, RendezvousSettings
from trainguard.launchers.mpirun import Mpirun
from trainguard.launchers.processes import Process, Processes
from trainguard.resources.jobs import Job
from trainguard.resources.jobsets import JobSet, ReplicatedJob
from trainguard.resources.kinds import MPI_JOB_V1, MPI_JOB_V2, NODE, WORKER, Rendezvous
from trainguard.resources.runtimes import LAUNCHER
from trainguard.workloads.trainjobs import ResolvedTrainJob


class Node(NamedTuple):
    """The pods of one set as nodes of a rendezvous."""

    process: Process
    launcher: Launcher
    settings: RendezvousSettings
    # How many of the group's pods run with just these settings.
    copies: int


@dataclass
class Group:
    """A PyTorchJob's roles, or one batch Job of a JobSet."""

    members: list[tuple[Process, int]]
    # No more of the workload's pods than this can ever join.
    most_pods: int

    @property
    def size(self) -> int:
        return sum(copies for _, copies in self.members)

    @cached_property
    def nodes(self) -> list[Node]:
        launchers = ((process, process.command.launcher, copies) for process, copies in self.members)
        return [Node(p, it, it.rendezvous, copies) for p, it, copies in launchers if it and it.rendezvous]


def groups_of(processes: Processes) -> Iterator[Group]:
    workload, pods_of = processes.workload.resource, processes.workload.pods_of
    if isinstance(workload, Job) and workload.kind.rendezvous is Rendezvous.TORCH:
        roles = [role for role in workload.known_roles.values() if role.count > 0]
        grows = workload.torch_elastic and workload.torch_elastic.metrics
        most = sum(pods_of(role).most if grows else role.count for role in roles)
        yield Group([(processes.main(role), role.count) for role in roles], most)
    elif isinstance(workload, JobSet):
        steps = [step for step in workload.steps if step.count > 0 and not pods_of(step).is_initializer]
        most = sum(step.count for step in steps)
        for step in steps:
            process = processes.main(step)
            yield Group([(process, _copies(step, process, is_alone=len(steps) == 1))], most)


def _copies(step: ReplicatedJob, process: Process, is_alone: bool) -> int:
    """A step's Jobs may each train alone, unless it takes them all to make up the nodes."""
    launcher = process.command.launcher
    bounds = launcher.rendezvous.node_range if launcher and launcher.rendezvous else None
    return step.count if is_alone and bounds and bounds[0] == step.count else step.parallelism


class MpiJob(NamedTuple):
    launcher: Process
    # None if there are no worker pods.
    workers: Process | None
    slots_per_host: int
    # Whether the hostfile lists the launcher's own pod.
    launcher_is_host: bool
    # Otherwise the launcher uses `kubectl exec`.
    uses_ssh: bool
    # False if the job names another implementation.
    may_be_open_mpi: bool

    @property
    def hosts(self) -> int:
        return (self.workers.pods.count if self.workers else 0) + self.launcher_is_host

    @property
    def slots(self) -> int:
        return self.hosts * self.slots_per_host

    @property
    def gpus_per_host(self) -> int:
        return (self.workers.container.resources.gpus or 0) if self.workers else 0

    @property
    def mpirun(self) -> Mpirun | None:
        launcher = self.launcher.command.launcher
        return launcher if isinstance(launcher, Mpirun) else None

    @property
    def ranks(self) -> int | None:
        """How many mpirun starts, if that is known."""
        mpirun = self.mpirun
        if mpirun is None or mpirun.has_several_programs:
            return None
        if mpirun.may_have("np") or not mpirun.uses_given_hosts:
            return mpirun.ranks
        fills_slots = mpirun.mapping and mpirun.setting("map-by", "slot").value in ("slot", "node")
        each = mpirun.ranks_per_host or (self.slots_per_host if fills_slots else None)
        return each and each * self.hosts

    @property
    def layout(self) -> tuple[int, int] | None:
        """How many of the job's hosts get a rank, and how many ranks the fullest gets."""
        mpirun, ranks, hosts = self.mpirun, self.ranks or 0, self.hosts
        if mpirun is None or not mpirun.uses_given_hosts or min(ranks, self.slots) < 1:
            return None
        each = mpirun.ranks_per_host or {"node": 1, "slot": self.slots_per_host}.get(mpirun.mapping or "")
        return (min(ceil(ranks / each), hosts), max(min(each, ranks), ceil(ranks / hosts))) if each else None

    @property
    def has_remote_ranks(self) -> bool:
        """Whether mpirun visibly starts ranks in the workers."""
        if not (self.workers and self.mpirun and self.mpirun.uses_given_hosts):
            return False
        ranks = self.mpirun.ranks or (0 if self.mpirun.may_have("np") else self.slots)
        return not self.launcher_is_host or ranks > self.slots_per_host


def mpi_job(processes: Processes) -> MpiJob | None:
    workload = processes.workload.resource
    if isinstance(workload, Job) and workload.kind in (MPI_JOB_V1, MPI_JOB_V2):
        return _of_job(workload, processes)
    if isinstance(workload, ResolvedTrainJob) and workload.framework == "mpi":
        return _of_trainjob(workload, processes)
    return None


def _of_job(job: Job, processes: Processes) -> MpiJob | None:
    if not job.count("Launcher"):
        return None
    launcher, uses_ssh = processes.main(job.known_roles["Launcher"]), job.kind is MPI_JOB_V2
    return MpiJob(
        launcher,
        processes.main(job.known_roles[WORKER]) if job.count(WORKER) else None,
        job.spec.slots_per_worker,
        # Version 1 has no setting for it: a launcher with GPUs counts as a worker.
        launcher_is_host=job.spec.run_launcher_as_worker if uses_ssh else bool(launcher.container.resources.gpus),
        uses_ssh=uses_ssh,
        may_be_open_mpi=job.spec.mpi_implementation in ("", "OpenMPI"),
    )


def _of_trainjob(resolved: ResolvedTrainJob, processes: Processes) -> MpiJob | None:
    launcher, workers = (resolved.steps_by_name.get(name) for name in (LAUNCHER, NODE))
    if launcher is None or launcher.count < 1:
        return None
    return MpiJob(
        processes.main(launcher),
        processes.main(workers) if workers and workers.count > 0 else None,
        resolved.mpi_slots_per_node,
        launcher_is_host=resolved.framework_policy.run_launcher_as_node,
        uses_ssh=True,
        may_be_open_mpi=True,
    )


def nodes_of(groups: Sequence[Group]) -> list[tuple[Group, Node]]:
    return [(group, node) for group in groups for node in group.nodes]
