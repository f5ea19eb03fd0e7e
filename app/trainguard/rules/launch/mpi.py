"""What mpirun is asked to do, and whether it can reach its workers."""

import re
from collections.abc import Iterator
from math import ceil
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.kube.pods import PodSpec
from trainguard.launchers.command import LAUNCHERS
from trainguard.launchers.groups import MpiJob
from trainguard.launchers.processes import Process
from trainguard.launchers.programs import is_python
from trainguard.launchers.pytorch import Torchrun
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import MPI_JOB_V1, MPI_JOB_V2
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.text import counted, plain
from trainguard.workloads.mpi_operator import ROOT_KEYS
from trainguard.workloads.trainjobs import ResolvedTrainJob
from trainguard.workloads.variables import HOSTFILE

# Open MPI forwards the first by itself. The rest are for mpirun, the container runtime or a login.
_NOT_FOR_RANKS = ("OMPI_", "PMIX_", "PRTE_", "OPAL_", "MPIEXEC_", "I_MPI_", "HYDRA_", "K_MPI_", "NVIDIA_", "SSH_")
_LOGIN_VARIABLES = ("PATH", "HOME", "USER")
_COMMUNICATION = ("NCCL_", "RCCL_", "UCX_", "FI_", "GLOO_", "HOROVOD_")
_LOCAL_TRANSPORT = re.compile(r"self|sm|shm|mm|posix|sysv|cma|knem|xpmem|gdr_copy|(cuda|rocm|ze)(_copy|_ipc)?")


def with_ranks(mpi: MpiJob, each: int) -> str:
    """The advice that puts this many ranks on each host."""
    field = "slotsPerWorker" if isinstance(mpi.launcher.workload.resource, Job) else "numProcPerNode"
    changes = [f"{field} to {each}"] * (mpi.slots_per_host != each)
    if mpi.mpirun and mpi.mpirun.ranks_per_host not in (None, each):
        changes.append(f"the ranks per host to {each}")
    if mpi.mpirun and mpi.mpirun.ranks not in (None, each * mpi.hosts):
        changes.append(f"-np to {each * mpi.hosts}")
    return f"set {' and '.join(changes)}"


@rule(
    "mpi-np-above-slots", WARN, MPI_JOB_V1, MPI_JOB_V2, ResolvedTrainJob, supersedes=("nproc-above-gpus", "gpus-idle")
)
def mpi_np_above_slots(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """mpirun asks for more ranks than the generated hostfile has slots.

    Open MPI refuses to start, unless it may oversubscribe or is given other hosts.

    Fix: Set `slotsPerWorker`, or a TrainJob's `numProcPerNode`, to a worker's GPUs, and `-np` to those of all.
    """
    mpi = context.mpi
    if not (mpi and mpi.may_be_open_mpi and mpi.mpirun and mpi.slots > 0):
        return
    if (ranks := mpi.mpirun.ranks or 0) > mpi.slots and mpi.mpirun.keeps_to_slots:
        message = f"mpirun refuses {ranks} ranks on {counted(mpi.slots, 'slot')}"
        advice = with_ranks(mpi, mpi.gpus_per_host or ceil(ranks / mpi.hosts))
        yield Problem(mpi.launcher.word_at(0), f"{message}; {advice}")


@rule("mpi-workers-unused", WARN, MPI_JOB_V1, MPI_JOB_V2, ResolvedTrainJob, supersedes=("gpus-idle",))
def mpi_workers_unused(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """The launcher of an MPI job runs torchrun rather than mpirun, or an Open MPI 5 that is given no hostfile.

    Every process starts in the launcher's pod, the workers stay idle, and the job may still succeed. Open MPI 5 does
    not read the variable in which the controllers name their hostfile. Only its `--prtemca` shows that release.

    Fix: Start the script with `mpirun --hostfile /etc/mpi/hostfile`, or use a kind or runtime for PyTorch.
    """
    mpi = context.mpi
    if not (mpi and mpi.workers and (launcher := mpi.launcher.command.launcher)):
        return
    place, settings = mpi.launcher.invocation_at(launcher.invocation), launcher.rendezvous
    if mpi.mpirun and mpi.mpirun.ignores_given_hostfile:
        message = f"Open MPI 5 finds no hosts, so every rank starts in the launcher; add --hostfile {HOSTFILE}"
        yield Problem(
            place, message, fix=mpi.launcher.replacing_in(launcher.invocation, range(0), ["--hostfile", HOSTFILE])
        )
    elif isinstance(launcher, Torchrun) and settings and settings.node_range == (1, 1):
        # Trainer makes a worker even for a job of one node.
        if mpi.workers.command.training or not (isinstance(job, Job) or mpi.hosts > 2 or _has_several_nodes(job)):
            return
        other = "a PyTorchJob" if isinstance(job, Job) else "a torch runtime"
        yield Problem(place, f"torchrun trains in the launcher alone, while the workers idle; use mpirun, or {other}")


@rule("mpi-env-not-forwarded", WARN, MPI_JOB_V1, MPI_JOB_V2, ResolvedTrainJob)
def mpi_env_not_forwarded(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """An MPI job sets a variable that mpirun does not pass on to ranks in other pods.

    Open MPI hands a remote rank only the variables named with `-x`. A worker's own `env` does not help either,
    since sshd starts each rank with a clean one. An author who already uses `-x` has chosen what to pass, so there
    only the settings of NCCL and its like count.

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
    if "x" in mpi.mpirun.flags:
        lost = [name for name in lost if name.startswith(_COMMUNICATION)]
    lost = [name for name in lost[:100] if not mpi.launcher.command.expands(name)]
    if not lost:
        return
    name = plain(lost[0][:32])
    others = f" or {counted(len(lost) - 1, 'other')}" if len(lost) > 1 else ""
    advice = f"add -x {name}" if lost[0] in on_launcher else "set it on the launcher, and pass it with -x"
    message = f"ranks in other pods do not get {name}{others}; {advice}"
    yield Problem(mpi.launcher.invocation_at(mpi.mpirun.invocation), message)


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
    # With no transport between hosts, the job works only because the ranks do not get it.
    transports = mpi.launcher.variables.get("UCX_TLS") or workers.variables.get("UCX_TLS") or ""
    if all(map(_LOCAL_TRANSPORT.fullmatch, transports.split(","))):
        names = [name for name in names if name != "UCX_TLS"]
    return [n for n in dict.fromkeys(names) if n and not n.startswith(_NOT_FOR_RANKS) and n not in _LOGIN_VARIABLES]


@rule("mpi-launcher-gpu-unused", WARN, MPI_JOB_V2)
def mpi_launcher_gpu_unused(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """The launcher of an MPIJob asks for GPUs, and is no worker.

    The hostfile leaves it out and the controller hides its GPUs, so they are reserved and stay idle.

    Fix: Remove the launcher's GPUs, or set `runLauncherAsWorker: true` and count its slots in `-np`.
    """
    mpi = context.mpi
    if mpi and not mpi.launcher_is_host and (gpus := mpi.launcher.container.resources.gpus):
        message = f"the launcher runs no rank, and holds {counted(gpus, 'GPU')} idle"
        place = mpi.launcher.pods.container_at(mpi.launcher.container, "resources")
        yield Problem(place, f"{message}; ask for none, or set runLauncherAsWorker: true and raise any -np")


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
    if not (mpi and mpi.workers and mpi.workers.pods.main) or _may_use_other_agent(mpi):
        return
    workers = mpi.workers
    setting = _setting_that_reaches(workers) if isinstance(job, ResolvedTrainJob) else None
    if setting == "args" and [i.program for i in workers.command.invocations] == ["sshd"]:
        message = "these args also replace those of the workers' sshd; use a runtime that labels only its launcher"
        yield Problem(at("spec", "trainer", "args"), message, only_warns=True)
    elif not _visibly_lacks_sshd(workers):
        return
    elif setting:
        message = "this also replaces the workers' sshd, so the launcher reaches none"
        # A job of one node may do without its workers, and a sidecar or a hook may run sshd.
        is_alone = len(workers.pods.pod.containers) == 1 and not workers.container.lifecycle
        fails = mpi.has_remote_ranks and _has_several_nodes(job) and is_alone
        rests_on = (mpi.mpirun, mpi.mpirun.variables) if mpi.mpirun else ()
        advice = "use a runtime that labels only its launcher trainer"
        yield Problem(at("spec", "trainer", setting), f"{message}; {advice}", not fails, rests_on=rests_on)
    else:
        advice = "remove command and args" if isinstance(job, Job) else "run /usr/sbin/sshd -De"
        yield Problem(workers.word_at(0), f"these workers start no sshd, so mpirun cannot reach them; {advice}", True)


def _has_several_nodes(job: Job | ResolvedTrainJob) -> bool:
    return isinstance(job, ResolvedTrainJob) and (job.trainer.num_nodes or 1) > 1


def _setting_that_reaches(workers: Process) -> str | None:
    """The field of spec.trainer that replaces the workers' own."""
    for name in ("command", "args"):
        path = workers.pods.container_at(workers.container, name).path
        if workers.workload.origin(path).path == ("spec", "trainer", name):
            return name
    return None


def _visibly_lacks_sshd(workers: Process) -> bool:
    command = workers.command
    has_sidecar = any(
        "ssh" in " ".join((c.name, c.image, *c.command, *c.args)) for c in workers.pods.pod.containers[1:]
    )
    is_visible = command.invocations and all(i.program in LAUNCHERS or is_python(i.program) for i in command.work)
    return bool(is_visible) and not has_sidecar and not command.mentions("sshd", "dropbear")


@rule("mpi-host-network-port", WARN, MPI_JOB_V2, ResolvedTrainJob)
def mpi_host_network_port(job: Job | ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """MPI workers use `hostNetwork`, and their sshd's port may be taken on the node.

    Port 22 usually belongs to the node's own sshd. On any port, the second worker on a node cannot start, though
    workers that fill a node are kept apart anyway.

    Fix: Give sshd a port such as 2222, and list it under `ports`, which makes the scheduler keep workers apart.
    """
    mpi = context.mpi
    pods = mpi.workers.pods if mpi and mpi.workers else None
    if not (mpi and mpi.workers and pods and pods.pod.host_network):
        return
    if _listens_on_port_22(mpi.workers):
        message = "under hostNetwork, the node's own sshd has port 22; give sshd and the launcher's ssh another"
        yield Problem(pods.spec_at("hostNetwork"), message)
    elif pods.count > 1 and not _may_be_kept_apart(pods.pod):
        message = "under hostNetwork, two workers on one node clash over sshd's port; list it in the container's ports"
        yield Problem(pods.spec_at("hostNetwork"), message)


def _listens_on_port_22(workers: Process) -> bool:
    """Where the manifest shows no port, the image decides."""
    servers = (" ".join(it.words) for it in workers.command.invocations if it.program == "sshd")
    ports = [port for words in servers for port in re.findall(r" -\w{0,4}p ?(\S+)", words)]
    return (ports or [str(port.container_port) for port in workers.container.ports]) == ["22"]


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
