"""The Service and the variables that the controller gives each pod."""

from collections.abc import Iterator

from trainguard.edits import Edit
from trainguard.findings import Problem, at
from trainguard.kube.environment import HostList
from trainguard.kube.pods import Container, EnvVar
from trainguard.resources.jobs import Job, Role
from trainguard.resources.kinds import JOBS, PYTORCH_JOB, jobs_where
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.rules.wording import repeats
from trainguard.text import quote
from trainguard.workloads.variables import Replica, controller_prefixes

# Linux's limit on "NAME=value" and its terminating zero byte.
_MAX_VARIABLE_LENGTH = 131_072
# Even with the longest valid names, a list of so few hosts fits.
_SAFE_POD_COUNT = 200


@rule("service-port-invalid", DENY, *jobs_where(lambda kind: kind.port))
def service_port_invalid(job: Job) -> Iterator[Problem]:
    """The framework's container has a port with no name, or with the number of another.

    Each pod's Service gets these ports and the kind's own. It is refused unless all have names and numbers of
    their own, and the job stalls.

    Fix: Name the port. To move the framework's port, use the kind's name for it, such as `tfjob-port`.
    """
    own_name, own_number = job.kind.port or ("", 0)
    for role in job.roles:
        if role.main is None or not (ports := role.main.ports):
            continue
        added = [] if any(port.name == own_name for port in ports) else [str(own_number)]
        clashes = {i - len(added) for i, _ in repeats([*added, *(str(port.container_port) for port in ports)])}
        for i, port in enumerate(ports):
            if not port.name:
                fault, fix = "has no name", f"name it, as {quote(own_name)} if the framework listens on it"
            elif i in clashes:
                fault, fix = ("is in the Service twice", f"list it once, as {quote(own_name)} if it is {own_number}")
            else:
                continue
            message = f"port {port.container_port} {fault}, so the Service is refused and the job stalls; {fix}"
            yield Problem(role.container_at(role.main, "ports", i), message)


@rule("rdzv-conf-empty", DENY, PYTORCH_JOB)
def rdzv_conf_empty(job: Job) -> Iterator[Problem]:
    """`elasticPolicy.rdzvConf` is an empty list.

    The controller panics on every attempt to create a pod.

    Fix: Remove the field.
    """
    if job.torch_elastic and job.torch_elastic.rdzv_conf == ():
        message = "an empty list makes the controller panic; remove the field"
        place = at("spec", "elasticPolicy", "rdzvConf")
        yield Problem(place, message, fix=(Edit(place.path),))


@rule("reserved-env", WARN, *JOBS)
def reserved_env(job: Job) -> Iterator[Problem]:
    """A container sets a variable that the controller sets to something else.

    The controller's comes later in the list, so the job's own value is silently lost.

    Fix: Remove it. To change a port, name it as the kind's own, such as `pytorchjob-port`.
    """
    prefixes, clean = controller_prefixes(job), None
    for role in job.known_roles.values():
        containers = role.pod.containers if job.kind.env_in_sidecars else (role.main,) if role.main else ()
        for container in containers:
            if container is not clean and [entry for entry in container.env if entry.name.startswith(prefixes)]:
                yield from _overridden(job, role, container)
            else:
                clean = container


def _overridden(job: Job, role: Role, container: Container) -> Iterator[Problem]:
    first, last = (Replica(job, role, number).environment() for number in (0, max(role.count - 1, 0)))
    for i, entry in enumerate(container.env):
        name = entry.name
        if name in first and not (_is_same(entry, first[name]) and _is_same(entry, last.get(name))):
            port = job.kind.port if name.endswith("_PORT") else None
            fix = f'name a port "{port[0]}" instead' if port else "remove it"
            fix = "set spec.nprocPerNode instead" if name == "PET_NPROC_PER_NODE" else fix
            message = f"the controller overrides {name}, so this value is lost; {fix}"
            yield Problem(role.container_at(container, "env", i), message)


def _is_same(entry: EnvVar, value: object) -> bool:
    # torchrun reads a number of nodes N as the range N:N.
    is_range = entry.name == "PET_NNODES" and (
        value == f"{entry.value}:{entry.value}" or entry.value == f"{value}:{value}"
    )
    return is_range or entry.value == value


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
        for name, value in Replica(job, role, max(role.count - 1, 0)).environment().items()
        if isinstance(value, HostList)
    }
    size, name = max(sizes, default=(0, ""))
    if size > (limit := _MAX_VARIABLE_LENGTH - len(f"{name}=\0")):
        message = f"{name} would have {size:,} bytes and Linux passes {limit:,}, so no container starts"
        dynamic = ", or set enableDynamicWorker" if "enableDynamicWorker" in job.kind.spec_fields else ""
        yield Problem(job.roles_at(), f"{message}; use fewer replicas or a shorter name{dynamic}")
