"""GPUs and process counts. PyTorch needs a process for each GPU, where TensorFlow and JAX need one a pod."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Evidence, Location, Problem, at
from trainguard.launchers.base import Setting
from trainguard.launchers.command import is_launcher
from trainguard.launchers.groups import MpiJob
from trainguard.launchers.mpirun import Mpirun
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import is_python
from trainguard.launchers.pytorch import Accelerate, Torchrun
from trainguard.launchers.values import UNKNOWN, integer, is_known
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import MPI_JOB_V1, MPI_JOB_V2, PYTORCH_JOB
from trainguard.resources.replicas import Replicas, Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.rules.launch.mpi import with_ranks
from trainguard.rules.launch.rendezvous import read_by_torchrun
from trainguard.rules.registry import DENY, TORCH_JOBS, TRAINER_RUNTIMES, WARN, rule
from trainguard.text import counted, quote, suggest, whole_number
from trainguard.workloads.trainjobs import ResolvedTrainJob

_AUTOMATIC = ("auto", "cpu", "gpu")
# Some builds of torchrun count these too. Trainer never passes them on.
_NEWER_DEVICES = ("xpu", "npu", "mlu", "musa")
_VARIABLE = "PET_NPROC_PER_NODE"
_VISIBLE = "CUDA_VISIBLE_DEVICES"
_SHARED_MEMORY = "/dev/shm"
# A script's argument that says how many GPUs it uses, or which.
_DEVICE_ARGUMENT = re.compile(
    r"(?:proc|processes|gpu|device|parallel|parallelism|\btp|world)(?:s|[-_](?:per|node|size|ids?|count|num|map|degree)){0,4}"
    r"[= ](\S+)|multi.?(?:processing|gpu)|data.?parallel|spawn"
)


class _GpuPod(NamedTuple):
    process: Process
    gpus: int
    # No number if the launcher decides, or it is unknown.
    processes: Setting


def _process_setting(subject: Job | Runtime) -> tuple[int | str, Location]:
    if isinstance(subject, Job):
        if subject.torch_elastic and subject.torch_elastic.n_proc_per_node is not None:
            return subject.torch_elastic.n_proc_per_node, at("spec", "elasticPolicy", "nProcPerNode")
        value = subject.spec.nproc_per_node
        return "auto" if value is None else value, at("spec", "nprocPerNode")
    if isinstance(subject, ResolvedTrainJob) and subject.trainer.num_proc_per_node is not None:
        return subject.trainer.num_proc_per_node, at("spec", "trainer", "numProcPerNode")
    default = subject.framework_policy.num_proc_per_node
    place = at("spec", "mlPolicy", subject.framework or "", "numProcPerNode")
    return "auto" if default is None else default, place


def _gpu_pods(context: Context[Any]) -> list[_GpuPod]:
    """The pods that are meant to run PyTorch, or that visibly run one of its launchers."""
    workload, found = context.resource, []
    meant: list[Replicas] = []
    if isinstance(workload, Job):
        if workload.kind is not PYTORCH_JOB:
            return []
        meant += workload.known_roles.values()
    elif isinstance(workload, ResolvedTrainJob) and workload.framework == "torch" and workload.trainer_step:
        meant.append(workload.trainer_step)
    for pods in workload.templates:
        if pods.main and (gpus := pods.main.resources.gpus):
            process = context.processes.main(pods)
            launcher = process.command.launcher
            if launcher and not isinstance(launcher, Mpirun):
                found.append(_GpuPod(process, gpus, launcher.processes_per_pod))
            elif pods in meant:
                found.append(_GpuPod(process, gpus, _without_visible_launcher(process)))
    return found


def _without_visible_launcher(process: Process) -> Setting:
    """The field's count stands, unless the command may have its own."""
    if process.command.mentions("nproc", "num-processes", "num-gpus"):
        return Setting(UNKNOWN)
    return Setting(process.appended.get(_VARIABLE, "1"), _VARIABLE)


@rule("nproc-invalid", DENY, PYTORCH_JOB, *TRAINER_RUNTIMES)
def nproc_invalid(subject: Job | Runtime, context: Context[Any]) -> Iterator[Problem]:
    """The number of processes for each node is not a positive number, or for PyTorch `auto`, `cpu` or `gpu`.

    The launcher fails at start-up, or Trainer refuses the TrainJob. It only warns unless the launcher visibly
    reads the count. A runtime with no framework ignores the field, whatever its value, which warns too.

    Fix: Set a positive number, or remove the field.
    """
    value, place = _process_setting(subject)
    count = whole_number(str(value))
    framework = "torch" if isinstance(subject, Job) else subject.framework
    is_on_trainjob = place.path[1] == "trainer"
    is_valid = (framework == "torch" and value in _AUTOMATIC) or (count is not None and count > 0)
    if is_on_trainjob and (framework is None or (framework in ("jax", "xgboost") and not is_valid)):
        runtime = f"a runtime for {framework}" if framework else "a runtime with no framework"
        yield Problem(place, f"{runtime} ignores numProcPerNode; remove it", True, (Edit(place.path),))
        return
    if is_valid or (value == "auto" and not is_on_trainjob):
        return
    if isinstance(subject, Job) and (value in _NEWER_DEVICES or "$(" in str(value)):
        return
    fix = suggest(str(value), _AUTOMATIC) if framework == "torch" and count is None else "set a number above 0"
    # Trainer checks the words, and the schemas of torch and Flux runtimes check the numbers too.
    is_refused = not isinstance(subject, Job) and (
        isinstance(value, str) or (not is_on_trainjob and framework in ("torch", "flux"))
    )
    message = f"{quote(str(value))} is no number of processes, so the launcher fails; {fix}"
    readers = () if is_refused else _reading_the_count(context)
    yield Problem(place, message, only_warns=not (is_refused or readers), rests_on=readers)


def _reading_the_count(context: Context[Any]) -> tuple[Evidence, ...]:
    if mpi := context.mpi:
        return (mpi.mpirun, mpi.mpirun.variables) if mpi.mpirun and mpi.mpirun.keeps_to_slots else ()
    members = (process for group in context.groups for process, _ in group.members)
    return tuple(filter(None, (read_by_torchrun(process, "nproc-per-node", _VARIABLE) for process in members)))


@rule("nproc-twice", DENY, PYTORCH_JOB)
def nproc_twice(job: Job) -> Iterator[Problem]:
    """The deprecated `elasticPolicy.nProcPerNode` is set.

    Beside `nprocPerNode` the controller refuses the job, so that is denied. On its own it only warns.

    Fix: Set `spec.nprocPerNode` alone.
    """
    if job.torch_elastic and job.torch_elastic.n_proc_per_node is not None:
        is_alone = job.spec.nproc_per_node is None
        fault = "is deprecated" if is_alone else "is refused beside spec.nprocPerNode"
        message = f"this field {fault}; set spec.nprocPerNode alone"
        yield Problem(at("spec", "elasticPolicy", "nProcPerNode"), message, only_warns=is_alone)


def drives_several(words: Sequence[str], gpus: int) -> bool:
    """Whether a script's arguments suggest that one process uses this many GPUs, or starts one for each."""
    for value in _DEVICE_ARGUMENT.findall(" ".join(words).lower()):
        count = value.count(",") + 1 if "," in value else integer(value)
        if value in ("", "auto", "all", "balanced", "-1") or not is_known(value) or (count or 0) >= gpus:
            return True
    return False


def _visible_devices(process: Process) -> int | None:
    main = process.command.main
    devices = (main.variables if main else process.variables).get(_VISIBLE) or ""
    return devices.count(",") + 1 if re.fullmatch(r"[0-9][0-9,]*", devices) else None


def _gpus_of_ranks(mpi: MpiJob) -> tuple[int, Sequence[str]] | None:
    """The GPUs that each rank uses, and its words, if its program is of a kind that has GPUs of its own."""
    if mpi.mpirun is None or mpi.mpirun.script is None or not mpi.mpirun.is_complete:
        return None
    program = mpi.mpirun.invocation.after(mpi.mpirun.script_position)
    words = program.words
    if program.program.endswith("_perf"):  # NCCL's tests
        counts = [integer(value) for flag, value in pairwise(words) if flag in ("-g", "--ngpus", "-t", "--nthreads")]
        return (prod(filter(None, counts)), ()) if all(counts) and len(counts) < 3 else None
    return (1, words) if is_python(program.program) and not is_launcher(program) else None


@rule("nproc-above-gpus", WARN, MPI_JOB_V1, MPI_JOB_V2, *TORCH_JOBS)
def nproc_above_gpus(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """The launcher starts more processes in a pod than it has GPUs, or than `CUDA_VISIBLE_DEVICES` shows.

    The higher local ranks have no device of their own, and NCCL refuses two ranks on one.

    Fix: Match the counts, or use `auto`.
    """
    mpi = context.mpi
    if mpi and mpi.layout and mpi.layout[1] > mpi.gpus_per_host > 0 and (use := _gpus_of_ranks(mpi)) and use[0] == 1:
        message = f"{mpi.layout[1]} ranks share a worker's {counted(mpi.gpus_per_host, 'GPU')}, which NCCL refuses"
        advice = with_ranks(mpi, mpi.gpus_per_host)
        yield Problem(mpi.launcher.word_at(0), f"{message}; {advice}", extent=("spec",))
    for pod in context.lasting(_gpu_pods):
        process, gpus, processes = pod
        visible, count = min(_visible_devices(process) or gpus, gpus), processes.number or 0
        if count > visible and not process.command.python:
            message = f"{_source(workload, process, processes)} starts {count} processes on {counted(visible, 'GPU')}"
            if count <= gpus:
                place = process.variable_at(_VISIBLE) or process.word_at(len(process.written))
                yield Problem(place, f"{message}, as {_VISIBLE} hides the rest; remove that variable")
            else:
                place = process.pods.container_at(process.container, "resources")
                yield Problem(place, f"{message}, so some have none; {_to_match(workload, pod)}")


def _source(workload: Replicated, process: Process, processes: Setting) -> str:
    if processes.source in process.appended and isinstance(workload, Job | Runtime):
        return str(_process_setting(workload)[1].path[-1])
    return processes.source


def _to_match(workload: Replicated, pod: _GpuPod) -> str:
    if isinstance(launcher := pod.process.command.launcher, Accelerate):
        return f"set --num_processes, the total, to {pod.gpus * (launcher.machines.number or 1)}"
    return f"set {_source(workload, pod.process, pod.processes) or '--nproc_per_node'} to {pod.gpus}"


@rule("gpus-idle", WARN, MPI_JOB_V1, MPI_JOB_V2, *TORCH_JOBS)
def gpus_idle(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """A launcher starts fewer processes than the job has GPUs.

    The rest are held and stay idle, unless each process drives several. It is quiet where the script's arguments
    say so, as `--tensor-parallel-size 8` does, and where mpirun is given no count and a worker has just two.

    Fix: Start a process for each GPU, or ask for fewer. accelerate's `--num_processes` counts those of all pods.
    """
    mpi = context.mpi
    if mpi and mpi.layout and mpi.ranks and (use := _gpus_of_ranks(mpi)):
        used, gpus = mpi.ranks * use[0], mpi.hosts * mpi.gpus_per_host
        is_one_for_two = mpi.gpus_per_host == 2 and mpi.mpirun and not mpi.mpirun.may_have("np")
        if used < gpus and not is_one_for_two and not drives_several(use[1], gpus // mpi.ranks):
            message = f"mpirun starts {counted(mpi.ranks, 'rank')} for {gpus} GPUs, so {gpus - used} may stay idle"
            advice = with_ranks(mpi, max(mpi.gpus_per_host // use[0], 1))
            yield Problem(mpi.launcher.word_at(0), f"{message}; {advice}", extent=("spec",))
    for pod in context.lasting(_gpu_pods):
        process, gpus, processes = pod
        launcher, count = process.command.launcher, processes.number or 0
        if launcher is None or not 0 < count < gpus or drives_several(launcher.script_arguments, max(gpus // count, 2)):
            continue
        if isinstance(launcher, Torchrun):
            # A TrainJob may yet give the count, and a program that is no script may start more.
            is_default = not processes.source and (processes.is_inferred or isinstance(workload, Runtime))
            if is_default or not launcher.adds_python:
                continue
        message = f"{gpus - count} of a pod's {gpus} GPUs get no process, and idle unless one drives several"
        advice = _to_match(workload, pod)
        yield Problem(process.invocation_at(launcher.invocation), f"{message}; {advice}", extent=("spec",))


@rule("gpus-without-launcher", WARN, PYTORCH_JOB, ResolvedTrainJob)
def gpus_without_launcher(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """A PyTorch pod with several GPUs visibly runs plain `python`.

    One process starts, and the other GPUs stay idle unless the script spawns its own or drives them all. It is quiet
    where the arguments say so, as `--devices 8` does.

    Fix: Start the script with `torchrun`.
    """
    for process, gpus, _ in context.lasting(_gpu_pods):
        python = process.command.python
        if gpus > 1 and python and not drives_several(python.invocation.words, gpus):
            message = f"plain python starts one process, so {gpus - 1} of {gpus} GPUs may stay idle; use torchrun"
            yield Problem(process.invocation_at(python.invocation), message)


@rule("shm-missing", WARN, *TORCH_JOBS)
def shm_missing(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """Several PyTorch GPU processes share a pod's default `/dev/shm` of 64 MiB.

    NCCL or the data loader fails for lack of space. `hostIPC` and `NCCL_SHM_DISABLE=1` avoid it too.

    Fix: Mount an `emptyDir` with `medium: Memory` at `/dev/shm`.
    """
    for process, gpus, processes in context.lasting(_gpu_pods):
        container, command = process.container, process.command
        if gpus < 2 or (processes.number or (1 if command.python else gpus)) < 2:
            continue
        is_mounted = any(m.mount_path.rstrip("/") in (_SHARED_MEMORY, "/dev") for m in container.volume_mounts)
        disabled = process.variables.get("NCCL_SHM_DISABLE") or ""
        may_be_disabled = disabled == "1" or not is_known(disabled) or command.mentions("nccl-shm-disable=1")
        if not (is_mounted or may_be_disabled or process.pods.pod.host_ipc):
            message = f"{gpus} GPUs share a 64 MiB /dev/shm, so NCCL may fail; mount a Memory emptyDir there"
            yield Problem(process.pods.container_at(container), message, fix=_with_shared_memory(process))


def _with_shared_memory(process: Process) -> tuple[Edit, ...]:
    pods, container = process.pods, process.container
    taken = {volume.name for volume in pods.pod.volumes}
    name = next((name for name in ("shm", "dev-shm", "shared-memory") if name not in taken), None)
    if name is None:
        return ()
    mount = pods.container_at(container, "volumeMounts", len(pods.as_written(container).volume_mounts))
    return (
        Edit(mount.path, {"name": name, "mountPath": _SHARED_MEMORY}),
        Edit(
            pods.spec_at("volumes", len(pods.written.pod.volumes)).path,
            {"name": name, "emptyDir": {"medium": "Memory"}},
        ),
    )
