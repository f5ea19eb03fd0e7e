"""Containers that the controller cannot find, or that the API server will refuse."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Problem
from trainguard.kube.names import DNS_LABEL_FIX, is_dns_label
from trainguard.kube.pods import Container
from trainguard.resources.jobs import Job, Role, returned_roles
from trainguard.resources.jobsets import ReplicatedJob
from trainguard.resources.kinds import JOBS, JOBSET, RUNTIMES
from trainguard.resources.replicas import Replicas, Replicated
from trainguard.resources.runtimes import TRAINER, RuntimeStep
from trainguard.rules.pod.refusals import refusal_rule
from trainguard.rules.registry import DENY, WARN, WORKLOADS, Symptom, rule
from trainguard.rules.wording import case_fix, repeats, unknown_value
from trainguard.text import listing, masked, quote
from trainguard.workloads.base import PodSet
from trainguard.workloads.training_operator import INIT_PYTORCH

# A template may hold a part of such a sidecar, which its injector completes.
_INJECTED = ("istio-", "linkerd-", "vault-agent", "daprd", "gke-gcsfuse-")
_PULL_POLICIES = ("Always", "IfNotPresent", "Never")
# An address, a protocol and a number.
_HostPort = tuple[str, str, int]
_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc")
_PROTOCOLS = ("TCP", "UDP", "SCTP")
_is_port_name = re.compile(r"(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*").fullmatch
# An optional registry, a lower-case path, an optional tag and an optional digest.
_is_image = re.compile(
    r"(?:[-\w.\[\]:]++/)?[a-z0-9][-a-z0-9._/]*+(?<![-._/])(?::\w[-\w.]{0,127})?(?:@[a-z0-9]++:[0-9a-fA-F]{32,})?",
    re.ASCII,
).fullmatch
_has_blank = re.compile(r"<|^[A-Z_]{3,}(?:[/:]|$)").search


@rule("required-container", DENY, *JOBS, *RUNTIMES, JOBSET)
def required_container(workload: Replicated, context: Context[Replicated]) -> Iterator[Problem]:
    """A role or step has no containers, or lacks the one that its controller writes to.

    In a runtime, the step labelled `trainer` needs `node`, or every TrainJob's image, command, env and
    resources are silently ignored; each initializer step needs a container of the label's name. In a job,
    every role needs the framework's container, and a role with none at all crashes the operator. MPIJob
    and JobSet accept any name. An init container does not count.

    Fix: Rename the container, or add it.
    """
    for pods in workload.templates:
        required, names = pods.required_container, pods.pod.containers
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
            result = (
                "its Job is refused" if isinstance(pods, ReplicatedJob) else "the controller crashes or does nothing"
            )
            fault = f"the pod template needs {wanted} and has none, so {result}"
        fix = (Edit(pods.container_at(names[0], "name").path, required),) if _is_renamable(pods) else ()
        message = f"{fault}; {'rename it' if names else 'add one'}"
        yield Problem(pods.spec_at("containers"), message, fix=fix, harm=0 if names else 1)


def _is_renamable(pods: Replicas) -> bool:
    """Whether there is one candidate, and nothing else in its role or step names it."""
    if len(pods.pod.containers) != 1 or any(c.name == pods.required_container for c in pods.containers):
        return False
    name, annotations = pods.containers[0].name, pods.template.metadata.annotations or {}
    written = pods.written if isinstance(pods, ReplicatedJob) else pods.template
    is_in_a_field = b'"containerName":' + msgspec.json.encode(name) in msgspec.json.encode(written)
    return not is_in_a_field and name not in re.findall(r"[\w-]+", " ".join((*annotations, *annotations.values())))


def _was_removed(pods: Replicas, job: Replicated, old: Replicated | None) -> bool:
    return isinstance(job, Job) and isinstance(old, Job) and pods.count > 0 and pods in returned_roles(job, old)


def _has_default_template(workload: Replicated, pods: Replicas) -> bool:
    is_omitted = isinstance(pods, Role) and pods.written.template is None
    return is_omitted and isinstance(workload, Job) and pods.name in workload.kind.template_optional


@refusal_rule("container-name-invalid", node=PodSet)
def container_name_invalid(pods: PodSet) -> Iterator[Problem]:
    """A container's name is no DNS label, or is used twice in the pod.

    Every pod is refused, and the job sits with no status. Containers that the controller adds count too, but
    `init-pytorch` only warns, since the operator's administrator can replace it.

    Fix: Give each container and init container its own name, of lower-case letters, digits and hyphens.
    """
    added = {container.name for container in pods.pod.init_containers[len(pods.written.pod.init_containers) :]}
    seen = set()
    for container in pods.containers:
        name = container.name
        if not is_dns_label(name):
            message = f"{quote(name)} is not a valid container name, so the pod is refused"
            yield Problem(pods.container_at(container, "name"), f"{message}; {DNS_LABEL_FIX}")
        elif name in seen:
            yield Problem(
                pods.container_at(container, "name"),
                f"two containers are named {quote(name)}, so the pod is refused; rename one",
            )
        elif name in added:
            message = f"the controller adds its own {quote(name)}, so the pod is refused; rename this one"
            yield Problem(pods.container_at(container, "name"), message, only_warns=name == INIT_PYTORCH)
        seen.add(name)


@refusal_rule("image-missing", node=Container)
def image_missing(pods: PodSet, container: Container, context: Context[Any]) -> Iterator[Problem]:
    """A container has no image, or has white space around it.

    Every pod is refused. A runtime may leave the image of `node` to its TrainJobs. A sidecar that its injector may
    complete, such as `istio-proxy`, only warns, unless a batch Job's template holds it.

    Fix: Set `image`.
    """
    image = container.image
    if image != image.strip():
        message = f"the image {quote(image)} has white space around it, so the pod is refused; remove that"
        place = pods.container_at(container, "image")
        yield Problem(place, message, fix=(Edit(place.path, image.strip()),) if image.strip() else ())
    elif not image and not pods.may_be_overridden(container):
        message = f"container {quote(container.name)} has no image, so the pod is refused; set one"
        may_run = container.name.startswith(_INJECTED) and not pods.made_by_batch_job
        if not (may_run and context.is_settled(pods)):
            yield Problem(pods.container_at(container, "image"), message, only_warns=may_run)


@rule("image-invalid", WARN, *WORKLOADS, node=Container, symptom=Symptom.PODS_PENDING)
def image_invalid(pods: PodSet, container: Container, context: Context[Any]) -> Iterator[Problem]:
    """An image is not a valid reference: it has capitals in its path, say, or a placeholder.

    The pod stays Pending with InvalidImageName, unless a Pod webhook rewrites the image, which a rehearsal shows.
    A file with no namespace and a placeholder such as `REGISTRY/` is taken for a template, until it is submitted.

    Fix: Write `[registry/]path[:tag][@digest]`, with the path in lower case.
    """
    image = container.image.strip()
    if not image or _is_image(image) or _is_rewritten(pods, container, context):
        return
    if not (is_blank := _has_blank(image)) or context.namespace:
        advice = "fill in its placeholder" if is_blank else "use lower-case-path:tag"
        advice = "move its login to imagePullSecrets" if masked(image) != image else advice
        message = f"{quote(image)} is no image reference, so it cannot be pulled; {advice}"
        yield Problem(pods.container_at(container, "image"), message)


def _is_rewritten(pods: PodSet, container: Container, context: Context[Any]) -> bool:
    return pods in context.rehearsals and (pods, container.name) in context.derived(_pullable)


def _pullable(context: Context[Any]) -> set[tuple[PodSet, str]]:
    return {(pods, c.name) for pods, pod in context.pods.items() for c in pod.containers if _is_image(c.image.strip())}


@refusal_rule("pull-policy-unknown", node=Container)
def pull_policy_unknown(pods: PodSet, container: Container) -> Iterator[Problem]:
    """`imagePullPolicy` has an unknown value.

    Every pod is refused.

    Fix: Use Always, IfNotPresent or Never.
    """
    if (policy := container.image_pull_policy) and policy not in _PULL_POLICIES:
        place = pods.container_at(container, "imagePullPolicy")
        yield unknown_value(place, policy, _PULL_POLICIES, "the pod is refused")


@refusal_rule("env-invalid", node=Container)
def env_invalid(pods: PodSet, container: Container) -> Iterator[Problem]:
    """A variable has no name, has `=` in its name, or has both `value` and `valueFrom`.

    Every pod is refused.

    Fix: Give it a name and one source.
    """
    for i, entry in enumerate(container.env):
        if not entry.name or "=" in entry.name:
            # The name is not shown, since what follows `=` may be a secret.
            message = 'an env name is empty or has "=" in it, so the pod is refused; use name and value'
            yield Problem(pods.container_at(container, "env", i, "name"), message)
        elif entry.value_from and entry.value:
            message = f"{quote(entry.name)} has both value and valueFrom, so the pod is refused; keep one"
            yield Problem(pods.container_at(container, "env", i), message)


@refusal_rule("port-invalid", node=PodSet)
def port_invalid(pods: PodSet) -> Iterator[Problem]:
    """A container port has a bad number, name or protocol, or repeats a name or a `hostPort`.

    Every pod is refused. Under `hostNetwork`, each port of a regular container is the `hostPort` of that number.

    Fix: Use a number from 1 to 65535, and a name of its own of at most 15 lower-case characters.
    """
    # Regular containers run together. Each init container is checked on its own.
    shared: set[_HostPort] = set()
    for position, container in enumerate(pods.containers):
        if pods.written.containers[position].ports:
            is_regular = position < len(pods.pod.containers)
            yield from _port_faults(pods, container, is_regular, shared if is_regular else set())


def _port_faults(pods: PodSet, container: Container, is_regular: bool, taken: set[_HostPort]) -> Iterator[Problem]:
    repeated = {i for i, name in repeats([port.name for port in container.ports]) if name}
    on_host = pods.pod.host_network
    # The controller's own port is judged with the Service.
    for i, port in enumerate(container.ports[: len(pods.as_written(container).ports)]):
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


@refusal_rule("probe-invalid", node=Container)
def probe_invalid(pods: PodSet, container: Container) -> Iterator[Problem]:
    """A probe has no handler, or several.

    Every pod is refused.

    Fix: Give it one of `exec`, `httpGet`, `tcpSocket` and `grpc`.
    """
    for name, probe in (
        ("livenessProbe", container.liveness_probe),
        ("readinessProbe", container.readiness_probe),
        ("startupProbe", container.startup_probe),
    ):
        if probe is not None and sum(probe.get(handler) is not None for handler in _HANDLERS) != 1:
            message = f"the pod is refused unless {name} has one handler; set exec, httpGet, tcpSocket or grpc"
            yield Problem(pods.container_at(container, name), message)
