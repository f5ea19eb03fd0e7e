"""Requests and limits."""

from collections.abc import Callable, Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.findings import Location, Problem
from trainguard.kube.decoding import as_quantity
from trainguard.kube.pods import Container, Resources
from trainguard.kube.quantities import is_whole_quantity, stored_amount
from trainguard.rules.registry import DENY, WORKLOADS, rule
from trainguard.text import nearest, plain, quote
from trainguard.workloads.base import PodSet

_STANDARD = ("cpu", "memory", "ephemeral-storage")


@rule("resource-invalid", DENY, *WORKLOADS, node=Container, supersedes=("no-node-fits", "field-wrong-type"))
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


@rule("request-above-limit", DENY, *WORKLOADS, node=Container)
def request_above_limit(pods: PodSet, container: Container) -> Iterator[Problem]:
    """A request is above its limit, or a GPU request differs from its limit.

    Every pod is refused. Trainer 2.3 merges `resourcesPerNode` into the runtime's resources and earlier releases
    replace them, so a TrainJob that fails under only some releases draws a warning.

    Fix: Lower the request or raise the limit. For GPUs, set the limit alone.
    """
    if container.resources.requests or pods.variants:
        yield from _in_each_release(pods, container, _mismatch, may_run=False)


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


@rule("gpu-request-without-limit", DENY, *WORKLOADS, node=Container)
def gpu_request_without_limit(pods: PodSet, container: Container, context: Context[Any]) -> Iterator[Problem]:
    """A GPU or other device is requested with no limit.

    A batch Job with such a template is refused, so no pod appears. This only warns where the limit may still
    arrive: from a LimitRange, for pods that a controller creates itself, or from a TrainJob, for a runtime. A
    rehearsal settles the first.

    Fix: Put the device under `limits`.
    """
    if container.resources.requests or pods.variants:
        may_run = not pods.made_by_batch_job or pods.may_be_overridden(container)
        for problem in _in_each_release(pods, container, _unlimited_device, may_run):
            if not (problem.only_warns and context.is_settled(pods)):
                yield problem._replace(fix=_limits_for_requests(container.resources, problem.location))


def _limits_for_requests(resources: Resources, place: Location) -> tuple[Edit, ...]:
    return tuple(Edit((*place.path, "limits", name), resources.requests[name]) for name in _unlimited(resources))


def _unlimited(resources: Resources) -> Iterator[str]:
    for name in resources.requests:
        if (_is_device(name) or name.startswith("hugepages-")) and name not in resources.limits:
            yield name


def _unlimited_device(resources: Resources) -> str | None:
    name = next(_unlimited(resources), None)
    return name and f"{plain(name)} has a request but no limit, so the pod is refused; put it under limits"


@rule("pod-resources-invalid", DENY, *WORKLOADS, node=PodSet)
def pod_resources_invalid(pods: PodSet) -> Iterator[Problem]:
    """The pod's own `resources` name something other than cpu, memory and hugepages, or have a bad amount.

    Every pod is refused. GPUs belong to a container.

    Fix: Move the resource to a container, and keep each request within its limit.
    """
    resources = pods.pod.resources
    for section, quantities in (("limits", resources.limits), ("requests", resources.requests)):
        for name, quantity in quantities.items():
            fault = _resource_fault(name, quantity)
            if name not in ("cpu", "memory") and not name.startswith("hugepages-"):
                fault = f"{plain(name)} cannot be set for a whole pod; move it to a container"
            if fault:
                yield Problem(pods.spec_at("resources", section, name), f"the pod is refused, since {fault}")
    if resources.requests and (fault := _mismatch(resources)):
        yield Problem(pods.spec_at("resources"), fault)


def _in_each_release(
    pods: PodSet, container: Container, find_fault: Callable[[Resources], str | None], may_run: bool
) -> Iterator[Problem]:
    usual, place = find_fault(container.resources), pods.container_at(container, "resources")
    for variant in pods.variants if container is pods.main else ():
        other = find_fault(variant.pod.containers[pods.position_of(container)].resources)
        if bool(usual) != bool(other):
            yield Problem(place, f"{variant.otherwise}, {usual}" if usual else f"{variant.when}, {other}", True)
            return
    if usual:
        yield Problem(place, usual, may_run)


def _is_device(name: str) -> bool:
    return "/" in name and "kubernetes.io/" not in name
