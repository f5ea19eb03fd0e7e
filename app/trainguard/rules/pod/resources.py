"""Requests and limits."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Problem
from trainguard.kube.decoding import as_quantity
from trainguard.kube.pods import NO_RESOURCES, Container, Resources
from trainguard.kube.quantities import Quantity, is_whole_quantity, stored_amount
from trainguard.rules.pod.refusals import may_not_reach_a_pod, refusal_rule
from trainguard.rules.registry import DENY, WORKLOADS, rule
from trainguard.text import nearest, plain, quote
from trainguard.workloads.base import PodSet

_STANDARD = ("cpu", "memory", "ephemeral-storage")
# No container runtime starts a process in less.
_LEAST_MEMORY = 2**17
# More than nearly any node has, and a usual number of thousandths.
_TOO_MANY_CPUS = 500
_is_bare_or_milli = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,3})?)(m?)").fullmatch
_is_in_cpu_units = re.compile(r"[0-9.]{1,2}|[0-9]+m").fullmatch


@refusal_rule("resource-invalid", node=Container, supersedes=("no-node-fits", "field-wrong-type", "roles-disagree"))
def resource_invalid(pods: PodSet, container: Container) -> Iterator[Problem]:
    """A resource has an unknown name, or an amount that is negative, no quantity, or a fraction of a device.

    Every pod is refused.

    Fix: Write devices in full and whole, as in `nvidia.com/gpu: 1`, and amounts as in `500m` or `16Gi`.
    """
    resources = container.resources
    for section, quantities in (("limits", resources.limits), ("requests", resources.requests)):
        for name, quantity in quantities.items():
            is_ordinary = (name in _STANDARD or "/" in name) and is_whole_quantity(str(quantity))
            if not is_ordinary and (fault := _resource_fault(name, quantity)):
                place = pods.container_at(container, "resources", section, name)
                respelt = as_quantity(name, quantity) if stored_amount(quantity) is None else None
                fix = (Edit(place.path, respelt),) if respelt else ()
                yield Problem(place, f"the pod is refused, since {fault}", fix=fix)


def _resource_fault(name: str, quantity: str | float) -> str | None:
    if name not in _STANDARD and "/" not in name and not name.startswith("hugepages-"):
        meant = "nvidia.com/gpu" if "gpu" in name.lower() else nearest(name, _STANDARD)
        fix = f"did you mean {quote(meant)}?" if meant else "use cpu, memory or vendor.example/device"
        return f"there is no resource {quote(name)}; {fix}"
    value = stored_amount(quantity)
    if value is None or value < 0:
        return f"{quote(str(quantity))} is not an amount of {plain(name)}; write it like 2, 500m or 16Gi"
    if _is_device(name) and value != value.to_integral_value():
        return f"{plain(name)} cannot be split; ask for a whole number"
    return None


@rule("resource-unit", DENY, *WORKLOADS, node=Container, supersedes=("request-above-limit", "no-node-fits"))
def resource_unit(pods: PodSet, container: Container, context: Context[Any]) -> Iterator[Problem]:
    """An amount is valid but in the wrong unit, as in `memory: 64`, `memory: 512m` or `cpu: 500`.

    Memory and storage are in bytes, and `m` is a thousandth. No container starts under a memory limit of less than
    128 KiB, which is denied unless the rehearsed pod has another. The rest only warns: a request that reserves
    nothing, or more CPUs than a node has.

    Fix: Write it like `64Gi`, `512Mi` or `500m`.
    """
    resources = container.resources
    for section, quantities in (("limits", resources.limits), ("requests", resources.requests)):
        for name, quantity in quantities.items():
            if name == "cpu":
                meant = _with_cpu_unit(quantity) if section == "requests" or name not in resources.requests else None
            else:
                meant = with_byte_unit(quantity) if name in _STANDARD else None
            if not meant:
                continue
            place, value = pods.container_at(container, "resources", section, name), stored_amount(quantity) or 0
            is_fatal = (section, name) == ("limits", "memory") and value < _LEAST_MEMORY
            unit, result = ("CPUs", "hardly a node has room") if name == "cpu" else ("bytes", "it reserves nothing")
            result = "the container cannot run" if section == "limits" and name != "cpu" else result
            problem = Problem(place, f"{quantity} means {value:,f} {unit}, so {result}; did you mean {meant}?")
            may_run = may_not_reach_a_pod(pods, problem) or not is_fatal or _is_resized(pods, container, context)
            yield problem._replace(only_warns=may_run)


def with_byte_unit(quantity: Quantity) -> str | None:
    """What was probably meant by a size that is too small for anything."""
    match = _is_bare_or_milli(str(quantity))
    if match is None or not (number := float(match[1])):
        return None
    return f"{match[1]}{'Mi' if match[2] or number > 2048 else 'Gi'}"


def _with_cpu_unit(quantity: Quantity) -> str | None:
    if _is_in_cpu_units(written := str(quantity)) or (stored_amount(written) or 0) < _TOO_MANY_CPUS:
        return None
    number = written.rstrip("kKMGTi")
    return f"{number}m" if (stored_amount(number) or 0) >= 100 else number


def _is_resized(pods: PodSet, container: Container, context: Context[Any]) -> bool:
    limit = stored_amount(container.resources.limits["memory"])
    known = context.pods[pods].containers if pods in context.rehearsals else ()
    return any(c.name == container.name and stored_amount(c.resources.limits.get("memory", 0)) != limit for c in known)


@refusal_rule("request-above-limit", node=Container)
def request_above_limit(pods: PodSet, container: Container) -> Iterator[Problem]:
    """A request is above its limit, or a GPU request differs from its limit.

    Every pod is refused. Trainer 2.3 merges `resourcesPerNode` into the runtime's resources and earlier releases
    replace them, so a TrainJob that fails under only some releases draws a warning.

    Fix: Lower the request or raise the limit. For GPUs, set the limit alone.
    """
    return _in_each_release(pods, container, _mismatch)


def _mismatch(resources: Resources) -> str | None:
    for name, quantity in resources.requests.items():
        if resources.limits.get(name, quantity) == quantity:
            continue
        request, limit = stored_amount(quantity), stored_amount(resources.limits[name])
        if request is None or limit is None:
            continue
        if request > limit or (request != limit and _is_device(name)):
            relation = "is above" if request > limit else "differs from"
            return f"the {plain(name)} request {relation} its limit, so the pod is refused; make them equal"
    return None


@refusal_rule("gpu-request-without-limit", node=Container)
def gpu_request_without_limit(pods: PodSet, container: Container, context: Context[Any]) -> Iterator[Problem]:
    """A GPU or other device is requested with no limit.

    A batch Job with such a template is refused, so no pod appears. This only warns where the limit may still
    arrive: from a LimitRange, for pods that a controller creates itself, or from a TrainJob, for a runtime. A
    rehearsal settles the first.

    Fix: Put the device under `limits`.
    """
    for problem in _in_each_release(pods, container, _unlimited_device):
        may_run = problem.only_warns or not pods.made_by_batch_job
        if not (may_run and context.is_settled(pods)):
            limits, resources = (*problem.location.path, "limits"), container.resources
            fix = tuple(
                Edit((*limits, n), resources.requests[n]) for n in resources.requests if _lacks_limit(resources, n)
            )
            # A pod that is accepted has this very limit already.
            yield problem._replace(only_warns=may_run, fix=fix, fix_is_safe=True)


def _lacks_limit(resources: Resources, name: str) -> bool:
    return (_is_device(name) or name.startswith("hugepages-")) and name not in resources.limits


def _unlimited_device(resources: Resources) -> str | None:
    for name in resources.requests:
        if _lacks_limit(resources, name):
            return f"{plain(name)} has a request but no limit, so the pod is refused; put it under limits"
    return None


@refusal_rule("pod-resources-invalid", node=PodSet)
def pod_resources_invalid(pods: PodSet, context: Context[Any]) -> Iterator[Problem]:
    """The pod's own `resources` name something other than cpu, memory and hugepages, or have a bad amount.

    From Kubernetes 1.34 every pod is refused. Earlier releases drop the field, so without a rehearsal this only warns,
    unless the amount is unreadable, or the pod would then run without a device that no container asks for.

    Fix: Move the resource to a container, and keep each request within its limit.
    """
    resources = pods.pod.resources
    if resources is NO_RESOURCES:
        return
    asked = {name for c in pods.containers for name in (*c.resources.limits, *c.resources.requests)}
    for section, quantities in (("limits", resources.limits), ("requests", resources.requests)):
        for name, quantity in quantities.items():
            fault = _resource_fault(name, quantity)
            if name not in ("cpu", "memory") and not name.startswith("hugepages-"):
                fault = f"{plain(name)} cannot be set for a whole pod; move it to a container"
            place = pods.spec_at("resources", section, name)
            is_lost = _is_device(name) and name not in asked
            if is_lost or stored_amount(quantity) is None:
                yield Problem(place, f"the pod is refused, since {fault}")
            elif fault and not context.is_settled(pods):
                yield Problem(place, f"from Kubernetes 1.34 the pod is refused, since {fault}", only_warns=True)
    if (fault := _mismatch(resources)) and not context.is_settled(pods):
        yield Problem(pods.spec_at("resources"), f"from Kubernetes 1.34, {fault}", only_warns=True)


def _in_each_release(
    pods: PodSet, container: Container, find_fault: Callable[[Resources], str | None]
) -> Iterator[Problem]:
    usual = find_fault(container.resources)
    for variant in pods.variants if container is pods.main else ():
        other = find_fault(variant.pod.containers[pods.position_of(container)].resources)
        if bool(usual) != bool(other):
            message = f"{variant.otherwise}, {usual}" if usual else f"{variant.when}, {other}"
            yield Problem(pods.container_at(container, "resources"), message, only_warns=True)
            return
    if usual:
        yield Problem(pods.container_at(container, "resources"), usual)


def _is_device(name: str) -> bool:
    return "/" in name and "kubernetes.io/" not in name
