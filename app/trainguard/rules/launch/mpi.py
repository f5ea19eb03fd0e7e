"""What mpirun is asked to do, beside the hosts that it gets."""

from collections.abc import Iterator

from trainguard.findings import Problem
from trainguard.resources.commands.mpi_environment import HOSTFILE
from trainguard.resources.kinds import MPI_JOB_V1, MPI_JOB_V2, WORKER
from trainguard.resources.operator.jobs import Job
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.runtimes import LAUNCHER, NODE
from trainguard.resources.workloads import PodSet
from trainguard.rules.registry import WARN, rule
from trainguard.text import whole_number

# Options that name other hosts, or that only another MPI implementation has.
_OWN_SLOTS = ("H", "host", "hosts", "f", "ppn", "perhost", "genv", "rankfile", "rf", "use-hwthread-cpus")


@rule("mpi-np-above-slots", WARN, MPI_JOB_V1, MPI_JOB_V2, ResolvedTrainJob)
def mpi_np_above_slots(job: Job | ResolvedTrainJob) -> Iterator[Problem]:
    """mpirun asks for more ranks than the generated hostfile has slots.

    Open MPI refuses to start, unless it may oversubscribe or is given other hosts.

    Fix: Lower `-np`, or add workers or slots.
    """
    launcher, slots = _job_slots(job) if isinstance(job, Job) else _trainjob_slots(job)
    if not (launcher and launcher.main and slots > 0 and launcher.command.is_mpirun):
        return
    options = launcher.command.options()
    ranks = whole_number(options.get("np") or options.get("n") or options.get("c") or "") or 0
    has_own_slots = (
        any(name in options for name in _OWN_SLOTS)
        or any(options.get(name, HOSTFILE) != HOSTFILE for name in ("hostfile", "machinefile"))
        or launcher.command.mentions("oversubscribe")
        or any("oversubscribe" in f"{entry.name}{entry.value}".lower() for entry in launcher.main.env)
    )
    if ranks > slots and not has_own_slots:
        message = f"mpirun asks for {ranks} ranks but the hosts' slots total {slots}, so it refuses to start"
        yield Problem(launcher.container_at(launcher.main, "command"), f"{message}; lower -np")


def _job_slots(job: Job) -> tuple[PodSet | None, int]:
    launcher = job.known_roles.get("Launcher")
    if launcher is None or job.spec.mpi_implementation not in ("", "OpenMPI"):
        return None, 0
    # Version 1 has no setting for it: a launcher with GPUs counts as a worker.
    has_gpus = launcher.main and launcher.main.resources.gpus
    launcher_works = job.spec.run_launcher_as_worker if "runLauncherAsWorker" in job.kind.spec_fields else has_gpus
    return launcher, (job.count(WORKER) + bool(launcher_works)) * job.spec.slots_per_worker


def _trainjob_slots(resolved: ResolvedTrainJob) -> tuple[PodSet | None, int]:
    if resolved.framework != "mpi":
        return None, 0
    hosts = (NODE, LAUNCHER) if resolved.framework_policy.run_launcher_as_node else (NODE,)
    nodes = sum(step.count for step in resolved.steps if step.name in hosts)
    return resolved.steps_by_name.get(LAUNCHER), nodes * resolved.mpi_slots_per_node
