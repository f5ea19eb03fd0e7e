"""What mpirun is asked to do, beside the hosts that it gets."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.resources.kinds import MPI_JOB_V1, MPI_JOB_V2
from trainguard.resources.operator.jobs import Job
from trainguard.resources.processes.containers import Process
from trainguard.resources.processes.mpi import MpiJob
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.rules.launch import reading
from trainguard.rules.registry import WARN, rule
from trainguard.text import counted, plain

# Open MPI forwards the first by itself. The rest are for mpirun, the container runtime or a login.
_NOT_FOR_RANKS = ("OMPI_", "PMIX_", "PRTE_", "OPAL_", "MPIEXEC_", "I_MPI_", "HYDRA_", "K_MPI_", "NVIDIA_", "SSH_")
_LOGIN_VARIABLES = ("PATH", "HOME", "USER")


@rule("mpi-np-above-slots", WARN, MPI_JOB_V1, MPI_JOB_V2, ResolvedTrainJob)
def mpi_np_above_slots(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """mpirun asks for more ranks than the generated hostfile has slots.

    Open MPI refuses to start, unless it may oversubscribe or is given other hosts.

    Fix: Lower `-np`, or add workers or slots.
    """
    mpi = reading.mpi(job, context)
    if not (mpi and mpi.may_be_open_mpi and mpi.mpirun and mpi.slots > 0):
        return
    if (ranks := mpi.mpirun.ranks or 0) > mpi.slots and mpi.mpirun.keeps_to_slots:
        message = f"mpirun asks for {ranks} ranks but the hosts' slots total {mpi.slots}, so it refuses to start"
        yield Problem(mpi.launcher.word_at(0), f"{message}; lower -np")


@rule("mpi-env-not-forwarded", WARN, MPI_JOB_V1, MPI_JOB_V2, ResolvedTrainJob)
def mpi_env_not_forwarded(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """An MPI job sets a variable that mpirun does not pass on to ranks in other pods.

    Open MPI hands a remote rank only the variables named with `-x`. A worker's own `env` does not help either,
    since sshd starts each rank with a clean one.

    Fix: Set the variable on the launcher, and add `-x NAME` to mpirun.
    """
    mpi = reading.mpi(job, context)
    if not (mpi and mpi.may_be_open_mpi and mpi.has_remote_ranks and mpi.mpirun and mpi.workers):
        return
    # Version 1 does not say which implementation it has, and the others forward everything.
    if not (mpi.mpirun.uses_ssh and _runs_only_sshd(mpi.workers) if mpi.uses_ssh else mpi.mpirun.is_open_mpi):
        return
    on_launcher = {entry.name for entry in mpi.launcher.container.env}
    lost = [name for name in _names_for_ranks(job, mpi, mpi.workers) if not mpi.mpirun.may_forward(name)]
    lost = [name for name in lost[:100] if not mpi.launcher.command.expands(name)]
    if not lost:
        return
    flags = [word for name in lost for word in ("-x", name)]
    fix = mpi.launcher.replacing_in(mpi.mpirun.invocation, range(0), flags) if on_launcher >= set(lost) else ()
    name = plain(lost[0][:32])
    others = f" or {counted(len(lost) - 1, 'other')}" if len(lost) > 1 else ""
    advice = f"add -x {name}" if lost[0] in on_launcher else "set it on the launcher, and pass it with -x"
    message = f"ranks in other pods do not get {name}{others}; {advice}"
    yield Problem(mpi.launcher.invocation_at(mpi.mpirun.invocation), message, fix=fix)


def _runs_only_sshd(workers: Process) -> bool:
    """A script or an entrypoint may put the variables where a login finds them."""
    if not workers.written:
        return isinstance(workers.workload, Job)
    return not workers.command.shell and [i.program for i in workers.command.invocations] == ["sshd"]


def _names_for_ranks(job: Job | ResolvedTrainJob, mpi: MpiJob, workers: Process) -> list[str]:
    own, theirs = ([entry.name for entry in process.container.env] for process in (mpi.launcher, workers))
    if isinstance(job, ResolvedTrainJob):
        names = [entry.name for entry in job.trainer.env]
    else:
        # `kubectl exec` starts a rank with the worker's own variables.
        reaching = set() if mpi.uses_ssh else set(theirs)
        names = [name for name in own + theirs if name not in reaching]
    return [n for n in dict.fromkeys(names) if n and not n.startswith(_NOT_FOR_RANKS) and n not in _LOGIN_VARIABLES]


@rule("mpi-launcher-gpu-unused", WARN, MPI_JOB_V2)
def mpi_launcher_gpu_unused(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """The launcher of an MPIJob asks for GPUs, and is no worker.

    The hostfile leaves it out and the controller hides its GPUs, so they are reserved and stay idle.

    Fix: Remove the launcher's GPUs, or set `runLauncherAsWorker: true`.
    """
    mpi = reading.mpi(job, context)
    if mpi and not mpi.launcher_is_host and (gpus := mpi.launcher.container.resources.gpus):
        message = f"the launcher runs no rank, and holds {counted(gpus, 'GPU')} idle"
        place = mpi.launcher.pods.container_at(mpi.launcher.container, "resources")
        yield Problem(place, f"{message}; ask for none, or set runLauncherAsWorker: true")
