"""The one table of the kinds that rules read: the few fields that are read of each, and the record that is kept."""

from collections.abc import Mapping
from dataclasses import replace
from sys import intern
from typing import Any, NamedTuple

from trainguard.kube.affinity import Requirement
from trainguard.kube.pods import PodSpec, PodTemplate, Toleration
from trainguard.kube.quantities import Quantity
from trainguard.kube.requests import Amounts, Pod, amounts, as_scheduled
from trainguard.kube.views import Metadata, View
from trainguard.queries import kueue
from trainguard.queries.base import Identity, Listed, Readable

_PROVISIONER = "volume.kubernetes.io/storage-provisioner"


class Namespace(NamedTuple):
    labels: Mapping[str, str]


class NamespaceView(Listed, frozen=True):
    def record(self) -> Namespace:
        return Namespace(_interned(self.metadata.labels))


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


# The scheduler treats `spec.unschedulable` as this taint, whether or not the Node has it.
CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")


class Node(NamedTuple):
    name: str
    labels: Mapping[str, str]
    # Only those that keep pods out.
    taints: frozenset[Taint]
    # In the scheduler's units.
    allocatable: Mapping[str, int]


class _NodeSpec(View, frozen=True):
    taints: tuple[Toleration, ...] = ()
    unschedulable: bool = False


class _NodeStatus(View, frozen=True):
    allocatable: dict[str, Quantity] = {}


class NodeView(Listed, frozen=True):
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()

    def record(self) -> Node:
        taints = {Taint(t.key, t.value, t.effect) for t in self.spec.taints if t.effect != "PreferNoSchedule"}
        taints |= {CORDON} if self.spec.unschedulable else set()
        allocatable = {intern(name): as_scheduled(name, v) for name, v in amounts(self.status.allocatable).items()}
        return Node(self.metadata.name, _interned(self.metadata.labels), frozenset(taints), allocatable)


class Quota(NamedTuple):
    name: str
    # Only the keys that are enforced.
    hard: Amounts
    used: Amounts
    # Each has its scope's name as its key.
    scopes: tuple[Requirement, ...] = ()


class _Scope(View, frozen=True):
    scope_name: str
    operator: str = "Exists"
    values: tuple[str, ...] = ()


class _ScopeSelector(View, frozen=True):
    match_expressions: tuple[_Scope, ...] = ()


class _QuotaSpec(View, frozen=True):
    hard: dict[str, Quantity] = {}
    scopes: tuple[str, ...] = ()
    scope_selector: _ScopeSelector = _ScopeSelector()


class _QuotaStatus(View, frozen=True):
    hard: dict[str, Quantity] = {}
    used: dict[str, Quantity] = {}


class QuotaView(Listed, frozen=True):
    spec: _QuotaSpec = _QuotaSpec()
    status: _QuotaStatus = _QuotaStatus()

    def record(self) -> Quota:
        wanted, enforced, used = map(amounts, (self.spec.hard, self.status.hard, self.status.used))
        # The status follows the spec within moments, and a quota that was just raised must not deny.
        hard = {key: max(limit, wanted[key]) for key, limit in enforced.items() if key in used and key in wanted}
        scopes = (*map(_Scope, self.spec.scopes), *self.spec.scope_selector.match_expressions)
        return Quota(
            self.metadata.name, hard, used, tuple(Requirement(s.scope_name, s.operator, s.values) for s in scopes)
        )


class Claim(NamedTuple):
    access_modes: frozenset[str]
    provisioner: str
    is_being_deleted: bool


class _ClaimIdentity(Identity, frozen=True):
    annotations: dict[str, str] = {}
    deletion_timestamp: str | None = None


class _Modes(View, frozen=True):
    access_modes: tuple[str, ...] = ()


class ClaimView(Listed, frozen=True):
    metadata: _ClaimIdentity
    spec: _Modes = _Modes()
    status: _Modes = _Modes()

    def record(self) -> Claim:
        # The status has the volume's modes, which may be more than the claim asked for.
        modes = frozenset(map(intern, self.spec.access_modes + self.status.access_modes))
        provisioner = intern(self.metadata.annotations.get(_PROVISIONER, ""))
        return Claim(modes, provisioner, self.metadata.deletion_timestamp is not None)


class RunningPodView(Listed, frozen=True):
    spec: PodSpec = PodSpec()

    def record(self) -> Pod:
        return Pod(PodTemplate(Metadata(labels=self.metadata.labels), self.spec), is_admitted=True)


class _Limit(View, frozen=True):
    type: str = ""
    default_request: dict[str, Quantity] = {}


class _LimitRangeSpec(View, frozen=True):
    limits: tuple[_Limit, ...] = ()


class LimitRangeView(Listed, frozen=True):
    spec: _LimitRangeSpec = _LimitRangeSpec()

    def record(self) -> Mapping[str, Quantity]:
        """A container's default requests, which the API server has filled in from `default` and `max`."""
        return next((limit.default_request for limit in self.spec.limits if limit.type == "Container"), {})


class _Overhead(View, frozen=True):
    pod_fixed: dict[str, Quantity] = {}


class RuntimeClassView(Listed, frozen=True):
    overhead: _Overhead = _Overhead()

    def record(self) -> Mapping[str, Quantity]:
        return self.overhead.pod_fixed


class _DeviceClassSpec(View, frozen=True):
    extended_resource_name: str = ""


class DeviceClassView(Listed, frozen=True):
    spec: _DeviceClassSpec = _DeviceClassSpec()

    def record(self) -> str:
        """The extended resource that it serves in place of the Nodes, or empty."""
        return self.spec.extended_resource_name


def _interned(labels: dict[str, str]) -> dict[str, str]:
    """Thousands of objects have the same labels."""
    return {intern(key): intern(value) for key, value in labels.items()}


NAMESPACES: Readable[Namespace] = Readable(name="Namespace", namespaced=False, view=NamespaceView)
NODES: Readable[Node] = Readable(name="Node", namespaced=False, view=NodeView)
QUOTAS: Readable[Quota] = Readable(name="ResourceQuota", view=QuotaView)
CLAIMS: Readable[Claim] = Readable(name="PersistentVolumeClaim", view=ClaimView)
SECRETS: Readable[bool] = Readable(name="Secret", is_watched=False, only_metadata=True)
CONFIG_MAPS = replace(SECRETS, name="ConfigMap")
RUNNING_PODS: Readable[Pod] = Readable(
    name="Pod", view=RunningPodView, is_watched=False, field_selector="status.phase!=Succeeded,status.phase!=Failed"
)

LIMIT_RANGES: Readable[Mapping[str, Quantity]] = Readable(name="LimitRange", view=LimitRangeView)
RUNTIME_CLASSES: Readable[Mapping[str, Quantity]] = Readable(
    group="node.k8s.io", name="RuntimeClass", namespaced=False, view=RuntimeClassView
)
PRIORITY_CLASSES: Readable[bool] = Readable(group="scheduling.k8s.io", name="PriorityClass", namespaced=False)
DEVICE_CLASSES: Readable[str] = Readable(
    group="resource.k8s.io", name="DeviceClass", namespaced=False, view=DeviceClassView
)


def _of_kueue(name: str, view: type[Listed], *oldest: str) -> Readable[Any]:
    versions = ("v1beta1", *oldest)
    return Readable(
        group="kueue.x-k8s.io", version="v1beta2", older_versions=versions, name=name, namespaced=False, view=view
    )


LOCAL_QUEUES: Readable[kueue.LocalQueue] = replace(_of_kueue("LocalQueue", kueue.LocalQueueView), namespaced=True)
CLUSTER_QUEUES: Readable[kueue.ClusterQueue] = _of_kueue("ClusterQueue", kueue.ClusterQueueView)
COHORTS: Readable[kueue.Share] = _of_kueue("Cohort", kueue.CohortView, "v1alpha1")
FLAVORS: Readable[kueue.Flavor] = _of_kueue("ResourceFlavor", kueue.FlavorView)
TOPOLOGIES: Readable[frozenset[str]] = _of_kueue("Topology", kueue.TopologyView, "v1alpha1")
WORKLOAD_PRIORITY_CLASSES: Readable[bool] = _of_kueue("WorkloadPriorityClass", Listed)
KUEUE_WEBHOOKS: Readable[bool] = Readable(
    group="admissionregistration.k8s.io",
    name="MutatingWebhookConfiguration",
    namespaced=False,
    field_selector="metadata.name=kueue-mutating-webhook-configuration",
)

READABLE: tuple[Readable[Any], ...] = (
    *(NAMESPACES, NODES, QUOTAS, CLAIMS, SECRETS, CONFIG_MAPS, RUNNING_PODS),
    *(LIMIT_RANGES, RUNTIME_CLASSES, PRIORITY_CLASSES, DEVICE_CLASSES),
    *(LOCAL_QUEUES, CLUSTER_QUEUES, COHORTS, FLAVORS, TOPOLOGIES, WORKLOAD_PRIORITY_CLASSES, KUEUE_WEBHOOKS),
)
