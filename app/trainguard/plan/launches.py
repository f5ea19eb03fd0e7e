"""What a job's commands start: with which launcher, how many processes on how many pods, and where they meet."""

from collections.abc import Iterator
from typing import NamedTuple

from trainguard.launchers.base import Launcher
from trainguard.launchers.groups import MpiJob, mpi_job
from trainguard.launchers.mpirun import Mpirun
from trainguard.launchers.processes import Process, Processes
from trainguard.launchers.pytorch import Accelerate, DeepSpeed
from trainguard.launchers.values import Variables, is_known
from trainguard.workloads.base import Workload
from trainguard.workloads.variables import HOSTFILE

# Each pod has a group of its own.
ALONE = "alone"
# The variables through which a framework finds its first process, with that of the port if it is apart.
_ADDRESSES = (
    ("MASTER_ADDR", "MASTER_PORT"),
    ("COORDINATOR_ADDRESS", "COORDINATOR_PORT"),
    ("JAX_COORDINATOR_ADDRESS", ""),
    ("DMLC_TRACKER_URI", "DMLC_TRACKER_PORT"),
    ("DMLC_PS_ROOT_URI", "DMLC_PS_ROOT_PORT"),
)


class Meeting(NamedTuple):
    # torchrun's backend, `env`, `TF_CONFIG`, `hostfile`, or ALONE. None if unknown, as the address may be.
    rendezvous: str | None = None
    address: str | None = None


class Launch(NamedTuple):
    """The roles that start the same thing. A count is None if it is unknown."""

    roles: tuple[str, ...]
    launcher: str
    pods: int | None
    processes: int | None
    meeting: Meeting


def launches_of(workload: Workload) -> list[Launch]:
    processes = Processes(workload)
    if mpi := mpi_job(processes):
        return list(_mpi_launch(mpi))
    alike: dict[tuple[str, int | None, Meeting], list[Process]] = {}
    for pods in workload.pod_sets:
        if pods.gets_pods and pods.count > 0 and (started := _started_by(process := processes.main(pods))):
            alike.setdefault(started, []).append(process)
    launches = []
    for (launcher, per_pod, meeting), members in alike.items():
        count = sum(member.pods.count for member in members)
        roles = tuple(member.pods.name for member in members)
        launches.append(Launch(roles, launcher, count, per_pod and per_pod * count, meeting))
    return launches


def _started_by(process: Process) -> tuple[str, int | None, Meeting] | None:
    """The launcher, its processes in each pod, and where they meet."""
    launcher, python = process.command.launcher, process.command.python
    if python:
        return "python", 1, _meeting_in(python.invocation.variables)
    return (launcher.name, _per_pod(launcher), _meeting_of(launcher)) if launcher else None


def _per_pod(launcher: Launcher) -> int | None:
    setting = launcher.processes_per_pod
    count = launcher.gpus if setting.value in ("auto", "gpu") else setting.number or 0
    return count if count > 0 else None


def _meeting_in(variables: Variables) -> Meeting:
    if variables.values.get("TF_CONFIG") is not None:
        return Meeting("TF_CONFIG")
    for host_name, port_name in _ADDRESSES:
        if host := variables.values.get(host_name):
            port = variables.values.get(port_name)
            return Meeting("env", _if_known(f"{host}:{port}" if port else host))
    return Meeting()


def _meeting_of(launcher: Launcher) -> Meeting:
    if isinstance(launcher, DeepSpeed):
        if not launcher.is_complete:
            return Meeting()
        return Meeting("hostfile", _if_known(launcher.hostfile.value)) if launcher.hostfile.source else Meeting(ALONE)
    if isinstance(launcher, Accelerate) and launcher.starts_torchrun is False:
        return Meeting(ALONE)
    if isinstance(launcher, Accelerate) and launcher.starts_deepspeed:
        hostfile = launcher.setting("deepspeed-hostfile")
        return Meeting("hostfile", _if_known(hostfile.value)) if hostfile.source else Meeting(ALONE)
    if (settings := launcher.rendezvous) is None:
        return Meeting()
    if settings.is_standalone or (settings.node_range or (0, 0))[1] == 1:
        return Meeting(ALONE)
    if not settings.is_shared:
        return Meeting()
    return Meeting(_if_known(settings.backend.value), _if_known(settings.endpoint.value))


def _mpi_launch(mpi: MpiJob) -> Iterator[Launch]:
    roles, launcher = (mpi.launcher.pods.name,), mpi.launcher.command.launcher
    given = Meeting("hostfile", HOSTFILE)
    if isinstance(launcher, Mpirun):
        ranks = mpi.ranks if (mpi.ranks or 0) > 0 else None
        hosts = mpi.layout[0] if mpi.layout else None
        yield Launch(roles, launcher.name, hosts, ranks, given if launcher.uses_given_hosts else Meeting())
    elif isinstance(launcher, DeepSpeed) and launcher.hostfile.value == HOSTFILE:
        nodes = launcher.setting("num-nodes", str(mpi.hosts)).number
        per_node = launcher.setting("num-gpus", str(mpi.slots_per_host)).number
        is_plain = nodes and per_node and min(nodes, per_node) > 0 and not launcher.may_have("include", "exclude")
        pods = min(nodes, mpi.hosts) if nodes and is_plain else None
        yield Launch(roles, launcher.name, pods, pods and per_node and pods * per_node, given)
    elif started := _started_by(mpi.launcher):
        yield Launch(roles, started[0], 1, started[1], started[2])


def _if_known(text: str) -> str | None:
    return text if is_known(text) else None
