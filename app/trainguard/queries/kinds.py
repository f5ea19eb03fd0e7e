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


def _interned(labels: dict[str, str]) -> dict[str, str]:
    """Thousands of objects have the same labels."""
    return {intern(key): intern(value) for key, value in labels.items()}


NAMESPACES: Readable[Namespace] = Readable(name="Namespace", namespaced=False, view=NamespaceView)
NODES: Readable[Node] = Readable(name="Node", namespaced=False, view=NodeView)
QUOTAS: Readable[Quota] = Readable(name="ResourceQuota", view=QuotaView)
CLAIMS: Readable[Claim] = Readable(name="PersistentVolumeClaim", view=ClaimView)
LOCAL_QUEUES: Readable[bool] = Readable(
    group="kueue.x-k8s.io", version="v1beta2", older_versions=("v1beta1",), name="LocalQueue"
)
SECRETS: Readable[bool] = Readable(name="Secret", is_watched=False, only_metadata=True)
CONFIG_MAPS = replace(SECRETS, name="ConfigMap")
RUNNING_PODS: Readable[Pod] = Readable(
    name="Pod", view=RunningPodView, is_watched=False, field_selector="status.phase!=Succeeded,status.phase!=Failed"
)

READABLE: tuple[Readable[Any], ...] = (
    NAMESPACES,
    NODES,
    QUOTAS,
    CLAIMS,
    LOCAL_QUEUES,
    SECRETS,
    CONFIG_MAPS,
    RUNNING_PODS,
)
