"""The variables and addresses through which a job's pods find each other."""

import re
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Problem, at
from trainguard.launchers.base import Setting
from trainguard.launchers.groups import nodes_of
from trainguard.launchers.processes import Process
from trainguard.launchers.pytorch import Torchrun
from trainguard.resources.jobs import Job
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import JOBSET, NODE, PYTORCH_JOB, TF_JOB, WORKER
from trainguard.resources.runtimes import Runtime
from trainguard.rules.registry import DENY, TRAINER_RUNTIMES, WARN, rule
from trainguard.text import counted, quote
from trainguard.workloads.trainjobs import ResolvedTrainJob

_OWN_RENDEZVOUS = ("rdzv", "--master-addr", "master-addr=", "standalone", "main-process-ip", "tcp://", "file://")


def has_own_rendezvous(process: Process, *variables: str) -> bool:
    """Whether the command or one of these variables may say where to meet."""
    if any(process.container.variable(name) is not None for name in ("PET_RDZV_ENDPOINT", *variables)):
        return True
    return process.command.mentions(*_OWN_RENDEZVOUS)


def is_read_by_torchrun(process: Process, flag: str, variable: str) -> bool:
    """Whether torchrun visibly takes this setting from the controller, in any of its releases."""
    launcher = process.command.launcher
    if not isinstance(launcher, Torchrun) or not launcher.reads_variables or variable not in process.appended:
        return False
    return launcher.setting(flag) == Setting(process.appended[variable], variable)


@rule("workers-without-master", WARN, PYTORCH_JOB)
def workers_without_master(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """A PyTorchJob has several Workers, no Master and no `elasticPolicy`.

    The pods get no rank or master address, so they never form a group, unless the command arranges its own.

    Fix: Add a Master, or an `elasticPolicy`.
    """
    if job.lacks_torch_master:
        workers = job.known_roles[WORKER]
        if not has_own_rendezvous(context.processes.main(workers), "MASTER_ADDR", "PET_MASTER_ADDR"):
            message = f"with no Master, the {workers.count} workers get no MASTER_ADDR or RANK and never meet"
            yield Problem(workers.at(), f"{message}; add a Master or elasticPolicy")


@rule("elastic-range", DENY, PYTORCH_JOB)
def elastic_range_invalid(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """`elasticPolicy.minReplicas` is below 1 or above `maxReplicas`.

    torchrun refuses the range at start-up. Unless the command is visibly torchrun with no `--nnodes` of its
    own, the value may go unread, so this only warns.

    Fix: Keep 1 <= minReplicas <= maxReplicas.
    """
    if job.torch_elastic and job.count(WORKER):
        least, most = job.elastic_range
        if not 0 < least <= most:
            workers = context.processes.main(job.known_roles[WORKER])
            is_read = is_read_by_torchrun(workers, "nnodes", "PET_NNODES")
            message = f"torchrun refuses the range {least}:{most}; keep 1 <= minReplicas <= maxReplicas"
            yield Problem(at("spec", "elasticPolicy", "minReplicas"), message, only_warns=not is_read)


@rule("elastic-too-few-pods", WARN, PYTORCH_JOB)
def elastic_too_few_pods(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """An elastic job has fewer pods than `minReplicas`, and no `metrics` by which to add more.

    torchrun waits for the missing nodes until it times out.

    Fix: Add Workers, or lower `minReplicas`.
    """
    if job.torch_elastic and job.count(WORKER) and not job.torch_elastic.metrics:
        least, most = job.elastic_range
        workers = job.known_roles[WORKER]
        if job.pod_count < least <= most and not _may_set_own_nodes(context.processes.main(workers)):
            message = f"torchrun waits for {least} nodes but the job has {counted(job.pod_count, 'pod')}"
            yield Problem(workers.at("replicas"), f"{message}; add workers, or lower minReplicas")


def _may_set_own_nodes(process: Process) -> bool:
    launcher = process.command.launcher
    if launcher and launcher.rendezvous:
        return launcher.rendezvous.nnodes != Setting(process.appended.get("PET_NNODES", ""), "PET_NNODES")
    return process.command.mentions("--nnodes", "pet-nnodes=", "num-machines")


@rule("elastic-standalone", DENY, PYTORCH_JOB)
def elastic_standalone(job: Job, context: Context[Any]) -> Iterator[Problem]:
    """`elasticPolicy.standalone` is true.

    The controller sets `PET_STANDALONE` to an empty string, on which torchrun crashes before it reads any flag,
    even in one pod. Unless the command is visibly torchrun, this only warns.

    Fix: Remove the field. One pod needs no such setting.
    """
    if not (job.torch_elastic and job.torch_elastic.standalone):
        return
    commands = [process.command for group in context.groups for process, _ in group.members]
    crashes = any(
        isinstance(launcher := command.launcher, Torchrun)
        and launcher.reads_variables
        and launcher.variables.get("PET_STANDALONE") == ""
        for command in commands
    )
    if crashes or not all(command.mentions("pet-standalone") for command in commands):
        place = at("spec", "elasticPolicy", "standalone")
        message = "the controller sets an empty PET_STANDALONE, on which torchrun crashes; remove the field"
        yield Problem(place, message, only_warns=not crashes, fix=(Edit(place.path),))


@rule("dynamic-worker-with-chief", WARN, TF_JOB)
def dynamic_worker_with_chief(job: Job) -> Iterator[Problem]:
    """A TFJob with `enableDynamicWorker` has a Chief or Master.

    The sparse `TF_CONFIG` lists only parameter servers and Workers. The Chief's has no host, not even its own,
    and no other pod hears of the Chief, unless the script builds its own cluster.

    Fix: Remove the role, so that Worker 0 leads, or remove `enableDynamicWorker`.
    """
    if job.spec.enable_dynamic_worker and job.pod_count > 1:
        for name in filter(job.count, job.kind.leaders):
            message = f"with enableDynamicWorker no TF_CONFIG lists the {name}, not even its own; remove one of the two"
            yield Problem(job.known_roles[name].at(), message)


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


@rule("trainjob-without-trainer", WARN, ResolvedTrainJob)
def trainjob_without_trainer(resolved: ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """A TrainJob with no `spec.trainer` uses a torch or JAX runtime of several nodes.

    Trainer then sets no rendezvous variables, so each pod trains alone and the job still succeeds.

    Fix: Set `spec.trainer.numNodes` (`num_nodes=` in the SDK, which drops an empty `trainer`).
    """
    step = resolved.trainer_step
    if resolved.job.spec.trainer or resolved.framework not in ("torch", "jax") or not step or step.count < 2:
        return
    own_variables = ("PET_NNODES", "PET_MASTER_ADDR", "MASTER_ADDR", "JAX_COORDINATOR_ADDRESS")
    process = context.processes.main(step)
    if not has_own_rendezvous(process, *own_variables) and not process.command.mentions("nnodes", "coordinator"):
        message = f"without spec.trainer the {step.count} pods get no rendezvous variables and each trains alone"
        yield Problem(at("spec"), f"{message}; set spec.trainer.numNodes (num_nodes=)")


_ADDRESS = re.compile(
    r"(?:[a-z]{1,9}://)?(?P<pod>(?P<job>[a-z0-9-]{1,63})-(?P<i>[0-9]{1,9})-(?P<j>[0-9]{1,9}))"
    r"(?P<subdomain>\.[a-z0-9-]{1,63})?(?P<rest>\.[a-z0-9.-]{1,200})?(?P<port>:.{1,99})?"
)
# Under any other name, the value may be a file's.
_ADDRESS_VARIABLE = re.compile(r"ADDR|HOST|ENDPOINT|MASTER|COORDINATOR|LEADER|SERVER|URL|URI")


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
