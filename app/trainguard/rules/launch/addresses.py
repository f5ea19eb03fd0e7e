"""Host names at which a job's pods will not find each other."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Location, Problem, at
from trainguard.launchers.groups import nodes_of
from trainguard.launchers.mpirun import Mpirun
from trainguard.launchers.processes import Process
from trainguard.launchers.pytorch import Torchrun
from trainguard.resources.jobs import Job
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import JOBSET, MPI_JOB_V1, MPI_JOB_V2, NODE, WORKER
from trainguard.resources.replicas import Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.rules.launch.rendezvous import has_own_rendezvous
from trainguard.rules.registry import TORCH_JOBS, TRAINER_RUNTIMES, WARN, rule
from trainguard.text import quote
from trainguard.workloads.trainjobs import ResolvedTrainJob

_ADDRESS = re.compile(
    r"(?:[a-z]{1,9}://)?(?P<pod>(?P<job>[a-z0-9-]{1,63})-(?P<i>[0-9]{1,9})-(?P<j>[0-9]{1,9}))"
    r"(?P<subdomain>\.[a-z0-9-]{1,63})?(?P<rest>\.[a-z0-9.-]{1,200})?(?P<port>:.{1,99})?"
)
# Under any other name, the value may be a file's.
_ADDRESS_VARIABLE = re.compile(r"ADDR|HOST|ENDPOINT|MASTER|COORDINATOR|LEADER|SERVER|URL|URI")
# Flags and variables that say where a job's own processes meet.
_MEETING_PLACE = re.compile(
    r"(?:master.(?:addr|host)|rdzv.endpoint|coordinator.address|main.process.ip|init.method|dist.url)[= ]"
    r"(?:tcp://)?([a-z0-9.-]{1,253})(?![^:/ ])",
    re.IGNORECASE,
)
_POD_OF_A_JOB = re.compile(r"(?P<job>[a-z0-9-]+)-(?P<role>master|worker)-(?P<index>[0-9]{1,9})(?:\.(?P<domain>.+))?")


@rule("master-address-unreachable", WARN, *TRAINER_RUNTIMES)
def master_address_unreachable(runtime: Runtime, context: Context[Any]) -> Iterator[Problem]:
    """A torch, JAX or XGBoost runtime changes something that the first node's address depends on.

    Trainer always hands out `<job>-node-0-0.<job>`. With another name for the trainer step, a custom
    `network.subdomain` or `enableDNSHostnames: false`, the nodes wait for a host that does not exist.

    Fix: Name the step `node` and leave `network` alone, or give the command its own endpoint.
    """
    step, network = runtime.trainer_step, runtime.jobset_spec.network
    if runtime.framework not in ("torch", "jax", "xgboost") or step is None:
        return
    job_name = runtime.name if isinstance(runtime, ResolvedTrainJob) else ""
    if step.name != NODE:
        place, fix = step.at("name"), 'name the step "node"'
    elif network.subdomain not in ("", job_name):
        place, fix = runtime.jobset_at("network", "subdomain"), "remove network.subdomain"
    elif not network.enable_dns_hostnames:
        place, fix = runtime.jobset_at("network", "enableDNSHostnames"), "remove enableDNSHostnames"
    else:
        return
    process = context.processes.main(step)
    is_torchrun = isinstance(process.command.launcher, Torchrun)
    never_dials = isinstance(runtime, ResolvedTrainJob) and step.count < 2 and not is_torchrun
    if not never_dials and not has_own_rendezvous(process):
        yield Problem(place, f"the nodes wait for <job>-node-0-0.<job>, which will not exist; {fix}")


@rule("pod-address-wrong", WARN, JOBSET, ResolvedTrainJob)
def pod_address_wrong(jobset: JobSet, context: Context[Any]) -> Iterator[Problem]:
    """A variable or a launcher's endpoint names one of a JobSet's pods by a host name that will not exist.

    A pod is `<jobset>-<replicatedJob>-<job index>-<pod index>.<subdomain>`. The subdomain is the JobSet's name,
    unless `network.subdomain` sets another.

    Fix: Use that name.
    """
    if not jobset.metadata.name or not jobset.jobset_spec.network.enable_dns_hostnames:
        return
    for pods, container in jobset.containers:
        for i, entry in enumerate(container.env):
            if jobset.name not in entry.value or not (address := _ADDRESS.fullmatch(entry.value)):
                continue
            # A script may add the subdomain to a bare name.
            is_whole = address["subdomain"] or address["port"] or entry.name.endswith("MASTER_ADDR")
            is_address = address["port"] or address["rest"] or _ADDRESS_VARIABLE.search(entry.name)
            if is_whole and is_address and (fault := _fault(jobset, address)):
                place = pods.container_at(container, "env", i)
                yield Problem(place, fault[0], fix=(Edit((*place.path, "value"), fault[1]),) if fault[1] else ())
    for _, node in nodes_of(context.groups):
        host = node.settings.host
        is_in_env = any(host in entry.value for entry in node.process.container.env)
        is_own = node.settings.endpoint.is_flag and host not in node.process.appended.values()
        if is_own and not is_in_env and (address := _ADDRESS.fullmatch(host)) and (fault := _fault(jobset, address)):
            yield Problem(node.process.invocation_at(node.launcher.invocation), fault[0])


def _fault(jobset: JobSet, address: re.Match[str]) -> tuple[str, str] | None:
    """The message, and the right address if there is one. The message has only the JobSet's own names."""
    prefix = f"{jobset.name}-"
    step = jobset.steps_by_name.get(address["job"].removeprefix(prefix)) if address["job"].startswith(prefix) else None
    if step is None or jobset.pod_count < 2:
        return None
    if int(address["i"]) >= step.replicas or int(address["j"]) >= max(step.parallelism, step.completions or 0):
        last = f"{max(step.replicas - 1, 0)}-{max(step.parallelism - 1, 0)}"
        return f"no pod has this host name, since the indexes of {quote(step.name)} go from 0-0 to {last}; use one", ""
    subdomain = jobset.jobset_spec.network.subdomain or jobset.name
    if address["subdomain"] == f".{subdomain}":
        return None
    before, after = address.string[: address.end("pod")], (address["rest"] or "") + (address["port"] or "")
    # In `pod.namespace.svc` the subdomain is missing rather than wrong.
    kept = address["subdomain"] if after.startswith(".svc") else ""
    message = f"this host name will not resolve; follow the pod's name with the subdomain {quote(subdomain)}"
    return message, f"{before}.{subdomain}{kept}{after}"


@rule("address-of-another-job", WARN, MPI_JOB_V1, MPI_JOB_V2, *TORCH_JOBS)
def address_of_another_job(workload: Replicated, context: Context[Any]) -> Iterator[Problem]:
    """The pods are told to meet at a pod that this job does not have, as when a job is copied and renamed.

    They wait until they time out, or join the other job. Only names of the controllers' own shape count, since any
    other host may be a rendezvous server.

    Fix: Remove the setting where the controller gives an address. Otherwise name this job's first pod.
    """
    # A job that waits for more nodes than it has is meant to join others.
    if not workload.metadata.name or any(
        (n.settings.node_range or (0,))[0] > g.most_pods for g, n in nodes_of(context.groups)
    ):
        return
    members = [context.mpi.launcher] if context.mpi else [p for group in context.groups for p, _ in group.members]
    found = {}
    for process in (member for member in members if member.pods.main):
        for host, place in _meeting_places(process):
            if not process.pods.pod.host_aliases and (own := _in_place_of(host, workload)):
                message = "{} is no pod of this job, so its processes never meet; use {}"
                shown = message.format(
                    quote(host.partition(".")[0][:44]), quote(own) if len(own) < 44 else "its own first pod"
                )
                found[place] = Problem(place, shown, redacted=message.format("the address", "its own first pod"))
    yield from found.values()


def _meeting_places(process: Process) -> Iterator[tuple[str, Location]]:
    command, container = process.command, process.container
    invocation = command.main or command.training
    words: Sequence[str] = invocation.words if invocation else process.written if not command.shell else ()
    place = process.invocation_at(invocation) if invocation else process.word_at(len(container.command))
    for host in _MEETING_PLACE.findall(" ".join(words))[:8]:
        yield host, place
    if isinstance(command.launcher, Mpirun):
        for host in command.launcher.setting("host").value.split(",")[:8]:
            yield host.partition(":")[0][:253], place
    for name, value in (invocation.variables if invocation else process.variables).values.items():
        if value and "-" in value and (match := _MEETING_PLACE.search(f"{name}={value}")):
            if value != process.appended.get(name):
                yield match[1], process.variable_at(name) or place
            elif name == "PET_RDZV_ENDPOINT":
                yield match[1], at("spec", "elasticPolicy", "rdzvHost")


def _in_place_of(host: str, workload: Replicated) -> str | None:
    """The job's own pod, if the host is another of the same shape."""
    if isinstance(workload, JobSet):
        address = _ADDRESS.fullmatch(host)
        if (
            address is None
            or not address["subdomain"]
            or workload.jobset_spec.network.subdomain not in ("", workload.name)
        ):
            return None
        pod, subdomain = address["job"], address["subdomain"][1:]
        splits = [(pod[:i], pod[i + 1 :]) for i, character in enumerate(pod) if character == "-"]
        steps = {
            job: step for job, step in splits if step in workload.steps_by_name and subdomain in (job, workload.name)
        }
        if not steps or any(job == workload.name for job, _ in splits):
            return None
        return f"{workload.name}-{next(iter(steps.values()))}-0-0.{workload.name}"
    match = _POD_OF_A_JOB.fullmatch(host)
    if match is None or not isinstance(workload, Job):
        return None
    # Under any other domain it is a StatefulSet's pod, or a machine.
    first, _, rest = (match["domain"] or match["job"]).partition(".")
    is_of_controller = first in (match["job"], f"{match['job']}-worker") or rest.startswith("svc")
    role = workload.known_roles.get(match["role"].title())
    # An autoscaler may add workers.
    is_own = match["job"] == workload.name and role and (int(match["index"]) < role.count or workload.torch_elastic)
    if is_own or not is_of_controller:
        return None
    return workload.pod_name("Master" if workload.count("Master") else WORKER, 0)
