"""Whether an MPI launcher can reach its workers over ssh."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.resources.commands.command import LAUNCHERS
from trainguard.resources.commands.programs import is_python
from trainguard.resources.kinds import MPI_JOB_V2
from trainguard.resources.kube.pod_spec import PodSpec
from trainguard.resources.operator.jobs import Job
from trainguard.resources.processes.containers import Process
from trainguard.resources.processes.mpi import MpiJob
from trainguard.resources.trainer.resolved import ResolvedStep, ResolvedTrainJob
from trainguard.resources.trainer.runtimes import TRAINER
from trainguard.rules.launch import reading
from trainguard.rules.registry import DENY, WARN, rule

_ROOT_KEYS = "/root/.ssh"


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
    mpi = reading.mpi(job, context)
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
        is_certain = mpi.has_remote_ranks and _has_several_nodes(job) and len(workers.pods.spec.containers) == 1
        advice = "use a runtime that labels only its launcher trainer"
        yield Problem(at("spec", "trainer", setting), f"{message}; {advice}", only_warns=not is_certain)
    else:
        advice = "remove command and args" if isinstance(job, Job) else "run /usr/sbin/sshd -De"
        yield Problem(workers.word_at(0), f"these workers start no sshd, so mpirun cannot reach them; {advice}", True)


def _has_several_nodes(job: Job | ResolvedTrainJob) -> bool:
    return isinstance(job, ResolvedTrainJob) and (job.trainer.num_nodes or 1) > 1


def _setting_that_reaches(job: Job | ResolvedTrainJob, workers: Process) -> str | None:
    """The field of spec.trainer that replaces the workers' own."""
    if isinstance(job, Job) or not isinstance(workers.pods, ResolvedStep) or workers.pods.label != TRAINER:
        return None
    return "command" if job.trainer.command else "args" if job.trainer.args else None


def _visibly_lacks_sshd(workers: Process) -> bool:
    command = workers.command
    has_sidecar = any(
        "ssh" in " ".join((c.name, c.image, *c.command, *c.args)) for c in workers.pods.spec.containers[1:]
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
    mpi = reading.mpi(job, context)
    pods = mpi.workers.pods if mpi and mpi.workers else None
    if pods and pods.count > 1 and pods.spec.host_network and not _may_be_kept_apart(pods.spec):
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
    mpi = reading.mpi(job, context)
    if not (mpi and mpi.workers) or (job.spec.ssh_auth_mount_path or _ROOT_KEYS) != _ROOT_KEYS:
        return
    launcher = mpi.launcher
    pod, own = launcher.pods.spec.security_context, launcher.container.security_context
    user = pod.run_as_user if own.run_as_user is None else own.run_as_user
    if pod.fs_group is None or user or _may_use_other_agent(mpi) or launcher.command.mentions(".ssh", "identityfile"):
        return
    message = "fsGroup makes root's ssh key group-readable, so ssh refuses it; remove fsGroup, or run as another user"
    yield Problem(launcher.pods.spec_at("securityContext", "fsGroup"), message)
