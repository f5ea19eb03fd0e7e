"""GPUs and process counts. PyTorch needs a process for each GPU, where TensorFlow and JAX need one a pod."""

from collections.abc import Iterator
from typing import NamedTuple

from trainguard.findings import Place, Problem, at
from trainguard.resources.kinds import PYTORCH_JOB
from trainguard.resources.kube.pod_spec import Container
from trainguard.resources.operator.jobs import Job
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.runtimes import Runtime
from trainguard.resources.workloads import PodSet
from trainguard.rules.registry import DENY, TRAINER_RUNTIMES, WARN, rule
from trainguard.text import counted, quote, suggest, whole_number

_AUTOMATIC = ("auto", "cpu", "gpu")
# Some builds of torchrun count these too. Trainer never passes them on.
_NEWER_DEVICES = ("xpu", "npu")


class _GpuPod(NamedTuple):
    pods: PodSet
    container: Container
    gpus: int
    # None: torchrun decides.
    processes: int | None


def _process_setting(subject: Job | Runtime) -> tuple[int | str, Place]:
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


def _gpu_pods(job: Job | ResolvedTrainJob) -> Iterator[_GpuPod]:
    if isinstance(job, Job):
        trainers: list[PodSet] = list(job.known_roles.values())
    else:
        trainers = [job.trainer_step] if job.framework == "torch" and job.trainer_step else []
    for pods in trainers:
        if pods.main and (gpus := pods.main.resources.gpus):
            setting = job.processes_per_node if isinstance(job, ResolvedTrainJob) else _process_setting(job)[0]
            own = pods.command.options().get("nproc-per-node") if pods.command.is_torchrun else None
            yield _GpuPod(pods, pods.main, gpus, whole_number(str(setting) if own is None else own))


@rule("nproc-invalid", DENY, PYTORCH_JOB, *TRAINER_RUNTIMES)
def nproc_invalid(subject: Job | Runtime) -> Iterator[Problem]:
    """The number of processes for each node is not a positive number, or for PyTorch `auto`, `cpu` or `gpu`.

    The launcher fails at start-up, or Trainer refuses the TrainJob. A PyTorchJob that does not visibly leave
    the count to torchrun may never read it, so there this only warns.

    Fix: Set a positive number, or remove the field.
    """
    value, place = _process_setting(subject)
    count = whole_number(str(value))
    is_torch = isinstance(subject, Job) or subject.framework == "torch"
    is_default = value == "auto" and place.path[1] != "trainer"
    if is_default or (is_torch and value in _AUTOMATIC) or (count is not None and count > 0):
        return
    if isinstance(subject, Job) and (value in _NEWER_DEVICES or "$(" in str(value)):
        return
    fix = suggest(str(value), _AUTOMATIC) if is_torch and count is None else "set a number above 0"
    may_be_unread = isinstance(subject, Job) and not any(
        role.command.is_torchrun and "nproc-per-node" not in role.command.options()
        for role in subject.known_roles.values()
    )
    message = f"{quote(str(value))} is no number of processes, so the launcher fails; {fix}"
    yield Problem(place, message, only_warns=may_be_unread)


@rule("nproc-twice", DENY, PYTORCH_JOB)
def nproc_twice(job: Job) -> Iterator[Problem]:
    """The deprecated `elasticPolicy.nProcPerNode` is set.

    Beside `nprocPerNode` it silently wins, and is denied. On its own it only warns.

    Fix: Set `spec.nprocPerNode` alone.
    """
    if job.torch_elastic and job.torch_elastic.n_proc_per_node is not None:
        is_alone = job.spec.nproc_per_node is None
        fault = "is deprecated" if is_alone else "silently overrides spec.nprocPerNode"
        message = f"this field {fault}; set spec.nprocPerNode alone"
        yield Problem(at("spec", "elasticPolicy", "nProcPerNode"), message, only_warns=is_alone)


@rule("nproc-above-gpus", WARN, PYTORCH_JOB, ResolvedTrainJob)
def nproc_above_gpus(job: Job | ResolvedTrainJob) -> Iterator[Problem]:
    """torchrun starts more processes in a pod than it has GPUs.

    The higher local ranks have no device of their own.

    Fix: Match the counts, or use `auto`.
    """
    for pods, container, gpus, processes in _gpu_pods(job):
        if processes is not None and processes > gpus and not pods.command.is_plain_python:
            setting = _process_setting(job)[1].path[-1]
            source = "--nproc-per-node" if "nproc-per-node" in pods.command.options() else setting
            message = f"{source} starts {processes} processes on {counted(gpus, 'GPU')}, so some have none"
            yield Problem(pods.container_at(container, "resources"), f"{message}; match the counts")


@rule("gpus-without-launcher", WARN, PYTORCH_JOB, ResolvedTrainJob)
def gpus_without_launcher(job: Job | ResolvedTrainJob) -> Iterator[Problem]:
    """A PyTorch pod with several GPUs visibly runs plain `python`.

    One process starts, and the other GPUs stay idle unless the script spawns its own.

    Fix: Start the script with `torchrun`.
    """
    for pods, container, gpus, _ in _gpu_pods(job):
        if gpus > 1 and pods.command.is_plain_python:
            message = f"plain python starts one process, so {gpus - 1} of {gpus} GPUs may stay idle; use torchrun"
            yield Problem(pods.container_at(container, "command"), message)


@rule("shm-missing", WARN, PYTORCH_JOB, ResolvedTrainJob)
def shm_missing(job: Job | ResolvedTrainJob) -> Iterator[Problem]:
    """Several PyTorch GPU processes share a pod's default `/dev/shm` of 64 MiB.

    NCCL or the data loader fails for lack of space. `hostIPC` and `NCCL_SHM_DISABLE=1` avoid it too.

    Fix: Mount an `emptyDir` with `medium: Memory` at `/dev/shm`.
    """
    for pods, container, gpus, processes in _gpu_pods(job):
        if gpus < 2 or (processes or (1 if pods.command.is_plain_python else gpus)) < 2:
            continue
        is_mounted = any(m.mount_path.rstrip("/") in ("/dev/shm", "/dev") for m in container.volume_mounts)
        is_disabled = container.variable("NCCL_SHM_DISABLE") == "1" or pods.command.mentions("nccl-shm-disable=1")
        if not (is_mounted or is_disabled or pods.spec.host_ipc):
            message = f"{gpus} GPUs share a 64 MiB /dev/shm, so NCCL may fail; mount a Memory emptyDir there"
            yield Problem(pods.container_at(container), message)
