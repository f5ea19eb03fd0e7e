"""What mpirun is asked to do, and whether it can reach its workers."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.kube.pods import PodSpec
from trainguard.launchers.command import LAUNCHERS
from trainguard.launchers.groups import MpiJob
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import is_python
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import MPI_JOB_V1, MPI_JOB_V2
from trainguard.resources.runtimes import TRAINER
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.text import counted, plain
from trainguard.workloads.mpi_operator import ROOT_KEYS
from trainguard.workloads.trainjobs import ResolvedStep, ResolvedTrainJob

# Open MPI forwards the first by itself. The rest are for mpirun, the container runtime or a login.
_NOT_FOR_RANKS = ("OMPI_", "PMIX_", "PRTE_", "OPAL_", "MPIEXEC_", "I_MPI_", "HYDRA_", "K_MPI_", "NVIDIA_", "SSH_")
_LOGIN_VARIABLES = ("PATH", "HOME", "USER")


@rule("mpi-np-above-slots", WARN, MPI_JOB_V1, MPI_JOB_V2, ResolvedTrainJob)
def mpi_np_above_slots(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """mpirun asks for more ranks than the generated hostfile has slots.

    Open MPI refuses to start, unless it may oversubscribe or is given other hosts.

    Fix: Lower `-np`, or add workers or slots.
    """
    mpi = context.mpi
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
    mpi = context.mpi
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
    mpi = context.mpi
    if mpi and not mpi.launcher_is_host and (gpus := mpi.launcher.container.resources.gpus):
        message = f"the launcher runs no rank, and holds {counted(gpus, 'GPU')} idle"
        place = mpi.launcher.pods.container_at(mpi.launcher.container, "resources")
        yield Problem(place, f"{message}; ask for none, or set runLauncherAsWorker: true")


def _may_use_other_agent(mpi: MpiJob) -> bool:
    return bool(mpi.mpirun and mpi.mpirun.is_complete and not mpi.mpirun.uses_ssh) or mpi.launcher.command.mentions(
        "rsh-agent", "ssh-agent", "kubectl", "bootstrap"
    )


@rule("mpi-worker-without-sshd", DENY, MPI_JOB_V2, ResolvedTrainJob)
def mpi_worker_without_sshd(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """An MPI job's workers visibly run something other than sshd.

    The launcher reaches none of them. An MPIJob starts sshd only in a worker with neither `command` nor `args`.
    A TrainJob's command goes to every step labelled `trainer`: it is denied if that puts mpirun in place of the
    workers' sshd. The rest only warns, since a hook may start sshd.

    Fix: Remove the worker's `command` and `args`, or end them with `exec /usr/sbin/sshd -De`. For a TrainJob with
    a command, use a runtime that labels only its launcher `trainer`.
    """
    mpi = context.mpi
    if not (mpi and mpi.workers) or _may_use_other_agent(mpi):
        return
    workers = mpi.workers
    setting = _setting_that_reaches(job, workers)
    if setting == "args" and [i.program for i in workers.command.invocations] == ["sshd"]:
        message = "these args also replace those of the workers' sshd; use a runtime that labels only its launcher"
        yield Problem(at("spec", "trainer", "args"), message, only_warns=True)
    elif not _visibly_lacks_sshd(workers):
        return
    elif setting:
        message = "this also replaces the workers' sshd, so the launcher reaches none"
        # A job of one node may do without its workers, and a sidecar may run sshd.
        is_certain = mpi.has_remote_ranks and _has_several_nodes(job) and len(workers.pods.pod.containers) == 1
        advice = "use a runtime that labels only its launcher trainer"
        yield Problem(at("spec", "trainer", setting), f"{message}; {advice}", only_warns=not is_certain)
    else:
        advice = "remove command and args" if isinstance(job, Job) else "run /usr/sbin/sshd -De"
        yield Problem(workers.word_at(0), f"these workers start no sshd, so mpirun cannot reach them; {advice}", True)


def _has_several_nodes(job: Job | ResolvedTrainJob) -> bool:
    return isinstance(job, ResolvedTrainJob) and (job.trainer.num_nodes or 1) > 1


def _setting_that_reaches(job: Job | ResolvedTrainJob, workers: Process) -> str | None:
    """The field of spec.trainer that replaces the workers' own."""
    step = workers.pods.written
    if isinstance(job, Job) or not isinstance(step, ResolvedStep) or step.label != TRAINER:
        return None
    return "command" if job.trainer.command else "args" if job.trainer.args else None


def _visibly_lacks_sshd(workers: Process) -> bool:
    command = workers.command
    has_sidecar = any(
        "ssh" in " ".join((c.name, c.image, *c.command, *c.args)) for c in workers.pods.pod.containers[1:]
    )
    is_visible = command.invocations and all(i.program in LAUNCHERS or is_python(i.program) for i in command.work)
    return bool(is_visible) and not has_sidecar and not command.mentions("sshd", "dropbear")


@rule("mpi-host-network-port", WARN, MPI_JOB_V2, ResolvedTrainJob)
def mpi_host_network_port(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """Several MPI workers use `hostNetwork`, and nothing keeps them on different nodes.

    Each one's sshd binds the same port of the node, so the second on a node cannot start. Workers that fill a node
    are kept apart anyway.

    Fix: List sshd's port under the container's `ports`, which makes the scheduler keep them apart.
    """
    mpi = context.mpi
    pods = mpi.workers.pods if mpi and mpi.workers else None
    if pods and pods.count > 1 and pods.pod.host_network and not _may_be_kept_apart(pods.pod):
        message = "under hostNetwork, two workers on one node clash over sshd's port; list it in the container's ports"
        yield Problem(pods.spec_at("hostNetwork"), message)


def _may_be_kept_apart(pod: PodSpec) -> bool:
    apart = pod.affinity.pod_anti_affinity if pod.affinity else None
    is_spread = any(constraint.when_unsatisfiable == "DoNotSchedule" for constraint in pod.topology_spread_constraints)
    return bool(apart and apart.required) or is_spread or any(container.ports for container in pod.containers)


@rule("mpi-ssh-key-readable", WARN, MPI_JOB_V2)
def mpi_ssh_key_readable(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """The launcher of an MPIJob runs as root and has an `fsGroup`.

    That makes the mounted ssh key readable by the group. ssh refuses such a key from its owner, so no worker is
    reached, unless the launcher copies the key first.

    Fix: Remove `fsGroup` from the launcher, or run as another user and set `sshAuthMountPath`.
    """
    mpi = context.mpi
    if not (mpi and mpi.workers) or (job.spec.ssh_auth_mount_path or ROOT_KEYS) != ROOT_KEYS:
        return
    launcher = mpi.launcher
    pod, own = launcher.pods.pod.security_context, launcher.container.security_context
    user = ((pod or {}) | (own or {})).get("runAsUser")
    if (
        (pod or {}).get("fsGroup") is None
        or user
        or _may_use_other_agent(mpi)
        or launcher.command.mentions(".ssh", "identityfile")
    ):
        return
    message = "fsGroup makes root's ssh key group-readable, so ssh refuses it; remove fsGroup, or run as another user"
    yield Problem(launcher.pods.spec_at("securityContext", "fsGroup"), message)
