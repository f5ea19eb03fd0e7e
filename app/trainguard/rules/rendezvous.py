"""The variables through which a job's pods find each other."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.environment import Pod, controller_prefixes, elastic_range
from trainguard.resources.host_lists import HostList
from trainguard.resources.jobs import Job, Role
from trainguard.resources.kinds import JOBS, PYTORCH_JOB, WORKER
from trainguard.resources.pod_spec import Container
from trainguard.resources.workloads import PodSet
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.text import counted

# Linux's limit on "NAME=value" and its terminating zero byte.
_LONGEST_VARIABLE = 131_072
# Even with the longest valid names, a list of so few hosts fits.
_SAFE_POD_COUNT = 200
_OWN_RENDEZVOUS = ("rdzv", "--master-addr", "master-addr=", "standalone", "main-process-ip", "tcp://", "file://")


def has_own_rendezvous(pods: PodSet, *variables: str) -> bool:
    """Whether the command or one of these variables says where to meet."""
    if pods.main and any(pods.main.variable(name) is not None for name in ("PET_RDZV_ENDPOINT", *variables)):
        return True
    return pods.command.mentions(*_OWN_RENDEZVOUS)


@rule("workers-without-master", WARN, PYTORCH_JOB)
def workers_without_master(job: Job) -> Iterator[Problem]:
    """A PyTorchJob has several Workers, no Master and no `elasticPolicy`.

    The pods get no rank or master address, so they never form a group, unless the command arranges its own.

    Fix: Add a Master, or an `elasticPolicy`.
    """
    if job.lacks_torch_master:
        workers = job.known_roles[WORKER]
        if not has_own_rendezvous(workers, "MASTER_ADDR", "PET_MASTER_ADDR"):
            message = f"with no Master, the {workers.count} workers get no MASTER_ADDR or RANK and never meet"
            yield Problem(workers.at(), f"{message}; add a Master or elasticPolicy")


@rule("elastic-range", DENY, PYTORCH_JOB)
def elastic_range_invalid(job: Job) -> Iterator[Problem]:
    """`elasticPolicy.minReplicas` is below 1 or above `maxReplicas`.

    torchrun refuses the range at start-up. Unless the command is visibly torchrun with no `--nnodes` of its
    own, the value may go unread, so this only warns.

    Fix: Keep 1 <= minReplicas <= maxReplicas.
    """
    if job.torch_elastic and job.count(WORKER):
        least, most = elastic_range(job, job.torch_elastic)
        if not 0 < least <= most:
            command = job.known_roles[WORKER].command
            is_read = command.is_torchrun and "nnodes" not in command.options()
            message = f"torchrun refuses the range {least}:{most}; keep 1 <= minReplicas <= maxReplicas"
            yield Problem(at("spec", "elasticPolicy", "minReplicas"), message, only_warns=not is_read)


@rule("elastic-too-few-pods", WARN, PYTORCH_JOB)
def elastic_too_few_pods(job: Job) -> Iterator[Problem]:
    """An elastic job has fewer pods than `minReplicas`, and no `metrics` by which to add more.

    torchrun waits for the missing nodes until it times out.

    Fix: Add Workers, or lower `minReplicas`.
    """
    if job.torch_elastic and job.count(WORKER) and not job.torch_elastic.metrics:
        least, most = elastic_range(job, job.torch_elastic)
        workers = job.known_roles[WORKER]
        if job.pod_count < least <= most and "nnodes" not in workers.command.options():
            message = f"torchrun waits for {least} nodes but the job has {counted(job.pod_count, 'pod')}"
            yield Problem(workers.at("replicas"), f"{message}; add workers, or lower minReplicas")


@rule("rdzv-conf-empty", DENY, PYTORCH_JOB)
def rdzv_conf_empty(job: Job) -> Iterator[Problem]:
    """`elasticPolicy.rdzvConf` is an empty list.

    The controller panics on every attempt to create a pod.

    Fix: Remove the field.
    """
    if job.torch_elastic and job.torch_elastic.rdzv_conf == ():
        message = "an empty list makes the controller panic; remove the field"
        yield Problem(at("spec", "elasticPolicy", "rdzvConf"), message)


@rule("reserved-env", WARN, *JOBS)
def reserved_env(job: Job) -> Iterator[Problem]:
    """A container sets a variable that the controller sets to something else.

    The controller's comes later in the list, so the job's own value is silently lost.

    Fix: Remove it. To change a port, name it as the kind's own, such as `pytorchjob-port`.
    """
    prefixes = controller_prefixes(job)
    for role in job.known_roles.values():
        for container in role.spec.containers:
            for entry in container.env:
                if entry.name.startswith(prefixes):
                    yield from _overridden(job, role, container, prefixes)
                    break


def _overridden(job: Job, role: Role, container: Container, prefixes: tuple[str, ...]) -> Iterator[Problem]:
    if container is not role.main and not job.kind.env_in_sidecars:
        return
    first, last = (Pod(job, role, number).environment() for number in (0, max(role.count - 1, 0)))
    for i, entry in enumerate(container.env):
        name = entry.name
        if name.startswith(prefixes) and name in first and not entry.value == first[name] == last.get(name):
            port = job.kind.port if name.endswith("_PORT") else None
            fix = f'name a port "{port[0]}" instead' if port else "remove it"
            message = f"the controller overrides {name}, so this value is lost; {fix}"
            yield Problem(role.container_at(container, "env", i), message)


@rule("host-list-too-large", DENY, *JOBS)
def host_list_too_large(job: Job) -> Iterator[Problem]:
    """The variable that lists the job's hosts (TF_CONFIG, MX_CONFIG or WORKER_ADDRS) is too large.

    Linux passes at most 128 KiB in one variable, so no container starts. A custom cluster domain adds to
    TF_CONFIG, and is not counted.

    Fix: Use fewer replicas or a shorter name. A TFJob can set `enableDynamicWorker`.
    """
    if job.pod_count <= _SAFE_POD_COUNT:
        return
    sizes = {
        (value.size, name)
        for role in job.known_roles.values()
        for name, value in Pod(job, role, max(role.count - 1, 0)).environment().items()
        if isinstance(value, HostList)
    }
    size, name = max(sizes, default=(0, ""))
    if size > (limit := _LONGEST_VARIABLE - len(f"{name}=\0")):
        message = f"{name} would have {size:,} bytes and Linux passes {limit:,}, so no container starts"
        dynamic = ", or set enableDynamicWorker" if "enableDynamicWorker" in job.kind.spec_fields else ""
        yield Problem(job.roles_at(), f"{message}; use fewer replicas or a shorter name{dynamic}")
