"""An MPI job's launcher, and the hosts that its controller lists for it."""

from typing import NamedTuple

from trainguard.resources.commands.mpirun import Mpirun
from trainguard.resources.kinds import MPI_JOB_V1, MPI_JOB_V2, WORKER
from trainguard.resources.operator.jobs import Job
from trainguard.resources.processes.containers import Process, Processes
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.runtimes import LAUNCHER, NODE
from trainguard.resources.workloads import Workload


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
    def mpirun(self) -> Mpirun | None:
        launcher = self.launcher.command.launcher
        return launcher if isinstance(launcher, Mpirun) else None

    @property
    def has_remote_ranks(self) -> bool:
        """Whether mpirun visibly starts ranks in the workers."""
        if not (self.workers and self.mpirun and self.mpirun.uses_given_hosts):
            return False
        ranks = self.mpirun.ranks or (0 if self.mpirun.may_have("np") else self.slots)
        return not self.launcher_is_host or ranks > self.slots_per_host


def mpi_job(workload: Workload, processes: Processes) -> MpiJob | None:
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
