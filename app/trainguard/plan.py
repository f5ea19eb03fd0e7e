"""What a controller will make of a job: its pods, launches, ending and Services."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from trainguard.kube.pods import PodSpec
from trainguard.kube.requests import as_scheduled, reserved_gpus, reserved_request
from trainguard.launchers.base import Launcher
from trainguard.launchers.groups import MpiJob, mpi_job
from trainguard.launchers.mpirun import Mpirun
from trainguard.launchers.processes import Process, Processes
from trainguard.launchers.pytorch import Accelerate, DeepSpeed
from trainguard.launchers.values import Variables, is_known
from trainguard.resources.jobs import Job
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import NODE
from trainguard.resources.replicas import Replicated
from trainguard.workloads import workload_of
from trainguard.workloads.base import PodSet, Workload
from trainguard.workloads.trainjobs import ResolvedTrainJob
from trainguard.workloads.variables import HOSTFILE, is_distributed, stale_roles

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

_RETRIES = {
    "Never": "none",
    "OnFailure": "any exit but 0",
    "Always": "every exit, 0 too",
    "ExitCode": "exits of 128 or more, in a new pod",
}
_CLEAN_UP = {
    "None": "No pod is deleted when the job ends, so any that still run keep their resources.",
    "Running": "Pods that still run when the job ends are deleted, with their logs.",
    "All": "All pods are deleted when the job ends, with their logs.",
}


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


class Run(NamedTuple):
    """Some of a set's pods."""

    pods: PodSet
    numbers: range

    def names(self) -> Iterator[str]:
        return map(self.pods.pod_name, self.numbers)


class Changes(NamedTuple):
    added: list[Run]
    deleted: list[Run]
    # With the names of the variables that they keep.
    stale: list[tuple[Run, list[str]]]


class Totals(NamedTuple):
    cpus: Decimal
    memory: Decimal
    gpus: int


@dataclass
class Plan:
    pod_sets: Sequence[PodSet]
    totals: Totals
    distributed: bool
    termination: dict[str, object] | None
    ending: str
    clean_up: str
    launches: list[Launch]
    has_service_per_pod: bool = False
    shared_services: list[str] = field(default_factory=list)
    changes: Changes | None = None

    @property
    def pod_count(self) -> int:
        return sum(max(pods.count, 0) for pods in self.pod_sets)


def plan_of(resource: Replicated, cluster_domain: str = "", old: Job | None = None) -> Plan:
    workload = workload_of(resource, cluster_domain=cluster_domain)
    if isinstance(resource, Job):
        return _plan_of_job(resource, workload, workload_of(old) if old else None)
    assert isinstance(resource, JobSet)
    return _plan_of_steps(resource, workload)


def _plan_of_job(job: Job, workload: Workload, old: Workload | None) -> Plan:
    return Plan(
        list(_by_name(workload).values()),
        _totals(workload),
        distributed=is_distributed(job),
        termination=job.ending.as_policy() if job.ending else None,
        ending=_ending(job),
        clean_up=_clean_up(job),
        launches=launches_of(workload),
        has_service_per_pod=job.kind.service_per_pod,
        shared_services=[job.name] if job.kind.shared_service else [],
        changes=_changes(old, workload) if old else None,
    )


def _plan_of_steps(jobset: JobSet, workload: Workload) -> Plan:
    policy, network = jobset.jobset_spec.success_policy, jobset.jobset_spec.network
    targets = list(policy.target_replicated_jobs or jobset.steps_by_name)
    quorum = "any" if policy.operator == "Any" else "all"
    ending = f"The job succeeds when {'any' if quorum == 'any' else 'every'} Job of {', '.join(targets)} completes."
    kind, pods = "JobSet", workload.peak(lambda pods: max(pods.count, 0))
    if isinstance(jobset, ResolvedTrainJob):
        kind, pods = "TrainJob", sum(s.count for s in jobset.steps if s is jobset.trainer_step or s.name == NODE)
        if deadline := jobset.job.spec.active_deadline_seconds:
            ending += f" It fails after {deadline} s."
    return Plan(
        workload.pod_sets,
        _totals(workload),
        distributed=pods > 1,
        termination={quorum: ",".join(targets)},
        ending=ending,
        clean_up=f"Jobs that still run when the {kind} ends are deleted. Finished pods stay.",
        launches=launches_of(workload),
        shared_services=[network.subdomain or jobset.name] if network.enable_dns_hostnames else [],
    )


def _totals(workload: Workload) -> Totals:
    """The most that the scheduler reserves at once."""

    def peak(per_pod: Callable[[PodSpec], int]) -> int:
        return workload.peak(lambda pods: max(pods.count, 0) * max(per_pod(pods.pod), 0))

    thousandths = peak(lambda pod: as_scheduled("cpu", reserved_request(pod, "cpu")))
    memory = peak(lambda pod: as_scheduled("memory", reserved_request(pod, "memory")))
    return Totals(Decimal(thousandths) / 1000, Decimal(memory), peak(reserved_gpus))


def _by_name(workload: Workload) -> dict[str, PodSet]:
    return {pods.name: pods for pods in sorted(workload.pod_sets, key=lambda pods: pods.name.lower()) if pods.gets_pods}


def _changes(old: Workload, new: Workload) -> Changes:
    before, after, stale = _by_name(old), _by_name(new), []
    if (
        isinstance(old.resource, Job)
        and isinstance(new.resource, Job)
        and old.resource.is_live
        and new.resource.is_live
    ):
        for role, names in stale_roles(old.resource, new.resource).items():
            stale.append((Run(after[role.name], range(min(role.count, before[role.name].count))), names))
    return Changes(_beyond(after, before), _beyond(before, after), stale)


def _beyond(pod_sets: dict[str, PodSet], others: dict[str, PodSet]) -> list[Run]:
    runs = (Run(p, range(max(others[name].count, 0) if name in others else 0, p.count)) for name, p in pod_sets.items())
    return [run for run in runs if run.numbers]


def retried_exits(pods: PodSet) -> str:
    if pods.made_by_batch_job and pods.restart_policy == "Never":
        return "any exit but 0, in a new pod"
    return _RETRIES.get(pods.restart_policy, "unknown")


def _ending(job: Job) -> str:
    if job.ending is None:
        return "No role can end the job."
    role, quorum, index = job.ending
    who = (
        job.pod_name(role.name, index) if quorum == "chief" else f"{'every' if quorum == 'all' else 'any'} {role.name}"
    )
    limits = job.run_policy
    sentences = [f"The job succeeds when {who} exits with 0."]
    if limits.backoff_limit is not None:
        sentences.append(f"Its backoffLimit is {limits.backoff_limit}.")
    if limits.active_deadline_seconds is not None:
        sentences.append(f"It fails after {limits.active_deadline_seconds} s.")
    return " ".join(sentences)


def _clean_up(job: Job) -> str:
    if job.kind.legacy:
        return "Legacy jobs have no clean-up setting."
    text = _CLEAN_UP.get(job.clean_pod_policy or "None", _CLEAN_UP["All"])
    ttl = job.run_policy.ttl_seconds_after_finished
    return text if ttl is None else f"{text} The job itself is deleted {ttl} s later."
