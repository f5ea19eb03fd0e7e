"""Commands that start processes which never learn of each other."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.kube.pods import is_gpu
from trainguard.launchers.processes import Process
from trainguard.launchers.pytorch import DEFAULT_HOSTFILE, Accelerate, DeepSpeed
from trainguard.launchers.values import integer
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import MPI_JOB_V1, MPI_JOB_V2, PYTORCH_JOB
from trainguard.resources.replicas import Replicated
from trainguard.rules.launch.gpus import drives_several
from trainguard.rules.launch.rendezvous import has_own_rendezvous
from trainguard.rules.registry import TORCH_JOBS, WARN, rule
from trainguard.workloads.trainjobs import ResolvedTrainJob
from trainguard.workloads.variables import HOSTFILE


@rule("python-without-ranks", WARN, PYTORCH_JOB, ResolvedTrainJob, supersedes=("gpus-without-launcher",))
def python_without_ranks(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """Several pods run plain `python`, and the controller sets only variables for torchrun.

    Unlike a PyTorchJob with a Master, a TrainJob or an elastic job has no `RANK`, `WORLD_SIZE` or `MASTER_ADDR`.
    The script fails on joining a group, or each pod trains alone, unless it reads the `PET_` variables itself.

    Fix: Start the script with `torchrun`.
    """
    for group in context.groups:
        for process, _ in group.members:
            python = process.command.python
            if group.size < 2 or python is None or python.is_inline or "PET_NNODES" not in process.appended:
                continue
            variables = python.invocation.variables
            has_ranks = any(map(variables.may_have, ("RANK", "WORLD_SIZE", "MASTER_ADDR")))
            is_told_elsewhere = isinstance(job, Job) and job.lacks_torch_master
            if not (has_ranks or is_told_elsewhere or process.command.mentions("pet-") or has_own_rendezvous(process)):
                message = f"plain python gets no RANK or MASTER_ADDR here, so the {group.size} pods never meet"
                yield Problem(process.invocation_at(python.invocation), f"{message}; use torchrun")


@rule("nproc-without-launcher", WARN, PYTORCH_JOB, supersedes=("gpus-without-launcher",))
def nproc_without_launcher(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """A PyTorchJob sets `nprocPerNode` above 1 and runs plain `python`.

    The controller multiplies `WORLD_SIZE` by it, but one process starts in each pod. They wait for the rest until
    they time out, unless the script spawns its own.

    Fix: Start the script with `torchrun`, or remove `nprocPerNode`.
    """
    if (count := integer(job.spec.nproc_per_node or "") or 1) < 2:
        return
    for group in context.groups:
        for process, _ in group.members:
            python, world = process.command.python, process.appended.get("WORLD_SIZE")
            if python and drives_several(python.invocation.words, count):
                continue
            if python and not python.is_inline and world and python.invocation.variables.get("WORLD_SIZE") == world:
                message = f"nprocPerNode makes WORLD_SIZE {world}, but plain python starts one process in each pod"
                yield Problem(process.invocation_at(python.invocation), f"{message}; use torchrun")


@rule("accelerate-trains-alone", WARN, *TORCH_JOBS)
def accelerate_trains_alone(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """Several pods with at most one GPU each run `accelerate launch` with no distributed mode.

    accelerate then starts plain python, and each pod trains a model of its own, even where `RANK` and
    `WORLD_SIZE` are set. A config file in the image may say otherwise.

    Fix: Start the script with `torchrun`. Or add `--multi_gpu`, `--num_processes` for all pods together,
    `--num_machines`, `--machine_rank` and `--main_process_ip`.
    """
    for group in context.groups:
        for process, _ in group.members:
            launcher = process.command.launcher
            if group.size < 2 or not isinstance(launcher, Accelerate) or launcher.starts_torchrun is not False:
                continue
            variables = launcher.variables
            is_set_up = variables.may_have("LOCAL_RANK") or any(n.startswith("ACCELERATE_") for n in variables.values)
            if not (is_set_up or _may_have_other_devices(process) or process.command.mentions("default-config")):
                message = f"accelerate starts plain python, so the {group.size} pods each train alone"
                advice = "use torchrun, or add --multi_gpu, --num_processes and --num_machines"
                yield Problem(process.invocation_at(launcher.invocation), f"{message}; {advice}")


def _may_have_other_devices(process: Process) -> bool:
    return any("/" in name and not is_gpu(name) for name in process.container.resources.limits)


@rule("deepspeed-without-hostfile", WARN, MPI_JOB_V1, MPI_JOB_V2, *TORCH_JOBS)
def deepspeed_without_hostfile(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """A job of several pods runs the `deepspeed` launcher with no hostfile.

    It looks for `/job/hostfile`. Unless the image has one, it trains in its own pod alone, and still exits with 0.
    With `--no_ssh` or `--num_nodes` it fails instead. `accelerate launch --use_deepspeed` runs it for several machines.

    Fix: In an MPI job, add `--hostfile=/etc/mpi/hostfile`. Elsewhere start the script with `torchrun`, or give
    accelerate `--deepspeed_multinode_launcher=standard`.
    """
    if mpi := context.mpi:
        starters = [mpi.launcher] if mpi.workers else []
    else:
        starters = [p for group in context.groups if group.size > 1 for p, _ in group.members]
    for process in starters:
        launcher = process.command.launcher
        if (
            isinstance(launcher, Accelerate)
            and launcher.starts_deepspeed
            and not launcher.may_have("deepspeed-hostfile")
        ):
            advice = f"--deepspeed_hostfile={HOSTFILE}" if mpi else "--deepspeed_multinode_launcher=standard"
            message = f"accelerate runs deepspeed with no hostfile, so it trains in one pod alone; add {advice}"
            yield Problem(process.invocation_at(launcher.invocation), message)
        if not isinstance(launcher, DeepSpeed) or launcher.may_have("hostfile"):
            continue
        mounts = (mount.mount_path.rstrip("/") for mount in process.container.volume_mounts)
        if any(path in ("/job", DEFAULT_HOSTFILE) for path in mounts) or process.command.mentions(" /job", ">/job"):
            continue
        flag = f"--hostfile={HOSTFILE}"
        # It reads only Open MPI's form of the file, and starts its nodes over ssh.
        is_fixable = mpi and mpi.uses_ssh and mpi.may_be_open_mpi
        fix = process.replacing_in(launcher.invocation, range(0), [flag]) if is_fixable else ()
        fails = "no-ssh" in launcher.flags or (launcher.setting("num-nodes").number or 0) > 1
        result = "knows no other pod, and fails" if fails else "trains in one pod alone"
        message = f"deepspeed has no hostfile, so it {result}; {f'add {flag}' if mpi else 'use torchrun'}"
        yield Problem(process.invocation_at(launcher.invocation), message, fix=fix)
