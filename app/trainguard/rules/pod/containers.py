"""Containers that the controller cannot find, or that the API server will refuse."""

import re
from collections.abc import Iterator

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Problem
from trainguard.resources.cluster.rehearsals import image_of
from trainguard.resources.jobset.jobsets import Step
from trainguard.resources.kinds import JOBS, JOBSET, RUNTIMES
from trainguard.resources.kube.pod_spec import Container
from trainguard.resources.operator.jobs import Job, Role
from trainguard.resources.operator.zero_roles import returned_roles
from trainguard.resources.trainer.runtimes import TRAINER, RuntimeStep
from trainguard.resources.workloads import PodSet, Workload
from trainguard.rules.conditions import has_container_options
from trainguard.rules.formats import DNS_LABEL_FIX, case_fix, is_dns_label, repeats, unknown_value
from trainguard.rules.registry import DENY, WARN, WORKLOADS, rule
from trainguard.text import listing, quote

_PULL_POLICIES = ("Always", "IfNotPresent", "Never")
# An address, a protocol and a number.
_HostPort = tuple[str, str, int]
_PROTOCOLS = ("TCP", "UDP", "SCTP")
_is_port_name = re.compile(r"(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*").fullmatch
# An optional registry, a lower-case path, an optional tag and an optional digest.
_is_image = re.compile(
    r"(?:[-\w.\[\]:]++/)?[a-z0-9][-a-z0-9._/]*+(?<![-._/])(?::\w[-\w.]{0,127})?(?:@[a-z0-9]++:[0-9a-fA-F]{32,})?",
    re.ASCII,
).fullmatch


@rule("required-container", DENY, *JOBS, *RUNTIMES, JOBSET)
def required_container(workload: Workload, context: Context[Workload]) -> Iterator[Problem]:
    """A role or step has no containers, or lacks the one that its controller writes to.

    In a runtime, the step labelled `trainer` needs `node`, or every TrainJob's image, command, env and
    resources are silently ignored; each initializer step needs a container of the label's name. In a job,
    every role needs the framework's container, and a role with none at all crashes the operator. MPIJob
    and JobSet accept any name. An init container does not count.

    Fix: Rename the container, or add it.
    """
    for pods in workload.pod_sets:
        required, names = pods.required_container, pods.spec.containers
        if (pods.main if required else names) or _has_default_template(workload, pods):
            continue
        if not names and _was_removed(pods, workload, context.old):
            continue  # removed-role-returned says why
        wanted = f"a container named {quote(required)}" if required else "a container"
        found = listing([container.name for container in names])
        if isinstance(pods, RuntimeStep) and required:
            lost = "image and command" if pods.label == TRAINER else "initializer settings"
            fault = f"the {pods.label} step needs {wanted} (found {found}), or every TrainJob's {lost} are ignored"
        elif names:
            fault = f"the role needs {wanted} (found {found}), or the controller creates no pods"
        else:
            result = "its Job is refused" if isinstance(pods, Step) else "the controller crashes or does nothing"
            fault = f"the pod template needs {wanted} and has none, so {result}"
        is_renamable = len(names) == 1 and all(container.name != required for container in pods.containers)
        fix = (Edit(pods.container_at(names[0], "name").path, required),) if is_renamable else ()
        message = f"{fault}; {'rename it' if names else 'add one'}"
        yield Problem(pods.spec_at("containers"), message, fix=fix, harm=0 if names else 1)


def _was_removed(pods: PodSet, job: Workload, old: Workload | None) -> bool:
    return isinstance(job, Job) and isinstance(old, Job) and pods.count > 0 and pods in returned_roles(job, old)


def _has_default_template(workload: Workload, pods: PodSet) -> bool:
    is_omitted = isinstance(pods, Role) and pods.written.template is None
    return is_omitted and isinstance(workload, Job) and pods.name in workload.kind.template_optional


@rule("container-name-invalid", DENY, *WORKLOADS, per_template=True)
def container_name_invalid(workload: Workload) -> Iterator[Problem]:
    """A container's name is no DNS label, or is used twice in the pod.

    Every pod is refused, and the job sits with no status.

    Fix: Give each container and init container its own name, of lower-case letters, digits and hyphens.
    """
    for pods in workload.pod_sets:
        seen = set()
        for container in pods.containers:
            if not is_dns_label(container.name):
                message = f"{quote(container.name)} is not a valid container name, so the pod is refused"
                yield Problem(pods.container_at(container, "name"), f"{message}; {DNS_LABEL_FIX}")
            elif container.name in seen:
                message = f"two containers are named {quote(container.name)}, so the pod is refused; rename one"
                yield Problem(pods.container_at(container, "name"), message)
            seen.add(container.name)


@rule("image-missing", DENY, *WORKLOADS, per_template=True)
def image_missing(workload: Workload) -> Iterator[Problem]:
    """A container has no image, or has white space around it.

    Every pod is refused. A runtime may leave the image of `node` to its TrainJobs.

    Fix: Set `image`.
    """
    for pods, container in workload.containers:
        image = container.image
        if image != image.strip():
            message = f"the image {quote(image)} has white space around it, so the pod is refused; remove that"
            place = pods.container_at(container, "image")
            yield Problem(place, message, fix=(Edit(place.path, image.strip()),) if image.strip() else ())
        elif not image and not pods.may_be_overridden(container):
            message = f"container {quote(container.name)} has no image, so the pod is refused; set one"
            yield Problem(pods.container_at(container, "image"), message)


@rule("image-invalid", WARN, *WORKLOADS, per_template=True)
def image_invalid(workload: Workload, context: Context[Workload]) -> Iterator[Problem]:
    """An image is not a valid reference: it has capitals in its path, say, or a placeholder.

    The pod stays Pending with InvalidImageName, unless a Pod webhook rewrites the image, which a rehearsal shows.

    Fix: Write `[registry/]path[:tag][@digest]`, with the path in lower case.
    """
    for pods, container in workload.containers:
        image = container.image.strip()
        if image and not _is_image(image) and not _is_image(image_of(workload, pods, container, context).strip()):
            message = f"{quote(image)} is no image reference, so it cannot be pulled; use lower-case-path:tag"
            yield Problem(pods.container_at(container, "image"), message)


@rule("pull-policy-unknown", DENY, *WORKLOADS, per_template=True, when=has_container_options)
def pull_policy_unknown(workload: Workload) -> Iterator[Problem]:
    """`imagePullPolicy` has an unknown value.

    Every pod is refused.

    Fix: Use Always, IfNotPresent or Never.
    """
    for pods, container in workload.containers:
        if (policy := container.image_pull_policy) and policy not in _PULL_POLICIES:
            place = pods.container_at(container, "imagePullPolicy")
            yield unknown_value(place, policy, _PULL_POLICIES, "the pod is refused")


@rule("env-invalid", DENY, *WORKLOADS, per_template=True)
def env_invalid(workload: Workload) -> Iterator[Problem]:
    """A variable has no name, has `=` in its name, or has both `value` and `valueFrom`.

    Every pod is refused.

    Fix: Give it a name and one source.
    """
    for pods, container in workload.containers:
        for i, entry in enumerate(container.env):
            if not entry.name or "=" in entry.name:
                # The name is not shown, since what follows `=` may be a secret.
                message = 'an env name is empty or has "=" in it, so the pod is refused; use name and value'
                yield Problem(pods.container_at(container, "env", i, "name"), message)
            elif entry.value_from and entry.value:
                message = f"{quote(entry.name)} has both value and valueFrom, so the pod is refused; keep one"
                yield Problem(pods.container_at(container, "env", i), message)


@rule("port-invalid", DENY, *WORKLOADS, per_template=True, when=has_container_options)
def port_invalid(workload: Workload) -> Iterator[Problem]:
    """A container port has a bad number, name or protocol, or repeats a name or a `hostPort`.

    Every pod is refused. Under `hostNetwork`, each port of a regular container is the `hostPort` of that number.

    Fix: Use a number from 1 to 65535, and a name of its own of at most 15 lower-case characters.
    """
    for pods in workload.pod_sets:
        # Regular containers run together. Each init container is checked on its own.
        shared: set[_HostPort] = set()
        for position, container in enumerate(pods.containers):
            if container.ports:
                is_regular = position < len(pods.spec.containers)
                yield from _port_faults(pods, container, is_regular, shared if is_regular else set())


def _port_faults(pods: PodSet, container: Container, is_regular: bool, taken: set[_HostPort]) -> Iterator[Problem]:
    repeated = {i for i, name in repeats([port.name for port in container.ports]) if name}
    on_host = pods.spec.host_network
    for i, port in enumerate(container.ports):
        edits: tuple[Edit, ...] = ()
        host_port = port.host_port or (port.container_port if on_host else 0)
        claim = (port.host_ip, port.protocol or "TCP", host_port)
        is_taken = host_port > 0 and claim in taken
        taken.add(claim)
        if not 0 < port.container_port < 2**16 or not 0 <= port.host_port < 2**16:
            fault, fix = "a port number is out of range", "use 1 to 65535"
        elif port.name and not _is_port_name(port.name):
            fault = f"{quote(port.name)} is not a valid port name"
            fix = "use at most 15 lower-case letters, digits and hyphens"
        elif i in repeated:
            fault, fix = f"two ports are named {quote(port.name)}", "rename one"
        elif port.protocol and port.protocol not in _PROTOCOLS:
            fault, fix = f"{quote(port.protocol)} is not a port protocol", f"use {listing(_PROTOCOLS)}"
            edits = case_fix(pods.container_at(container, "ports", i, "protocol").path, port.protocol, _PROTOCOLS)
        elif on_host and is_regular and host_port != port.container_port:
            fault, fix = "hostPort differs from containerPort under hostNetwork", "remove hostPort"
        elif is_taken:
            fault, fix = f"the host's port {host_port} is claimed twice", "give each its own"
        else:
            continue
        yield Problem(pods.container_at(container, "ports", i), f"{fault}, so the pod is refused; {fix}", fix=edits)


@rule("probe-invalid", DENY, *WORKLOADS, per_template=True, when=has_container_options)
def probe_invalid(workload: Workload) -> Iterator[Problem]:
    """A probe has no handler, or several.

    Every pod is refused.

    Fix: Give it one of `exec`, `httpGet`, `tcpSocket` and `grpc`.
    """
    for pods, container in workload.containers:
        if not (container.liveness_probe or container.readiness_probe or container.startup_probe):
            continue
        for name, probe in (
            ("livenessProbe", container.liveness_probe),
            ("readinessProbe", container.readiness_probe),
            ("startupProbe", container.startup_probe),
        ):
            if probe and sum(map(bool, (probe.exec, probe.http_get, probe.tcp_socket, probe.grpc))) != 1:
                message = f"the pod is refused unless {name} has one handler; set exec, httpGet, tcpSocket or grpc"
                yield Problem(pods.container_at(container, name), message)
