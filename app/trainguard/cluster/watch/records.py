"""The few fields that are read of each kind, and the small record that is kept of them."""

from sys import intern

from trainguard.resources.cluster.lookups import Claim, Namespace, Present
from trainguard.resources.cluster.needs import Pod, PodView, ScheduledSpec, amounts, as_scheduled
from trainguard.resources.cluster.nodes import CORDON, Node, Taint
from trainguard.resources.cluster.quotas import Quota
from trainguard.resources.kube.affinity import Requirement
from trainguard.resources.kube.pod_spec import Toleration
from trainguard.resources.kube.quantities import Quantity
from trainguard.resources.kube.views import Metadata, View

_PROVISIONER = "volume.kubernetes.io/storage-provisioner"


class Identity(View, frozen=True):
    name: str = ""
    namespace: str = ""
    labels: dict[str, str] = {}


class Listed(View, frozen=True):
    metadata: Identity

    def record(self) -> object:
        return Present()


class NamespaceView(Listed, frozen=True):
    def record(self) -> Namespace:
        return Namespace(_interned(self.metadata.labels))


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
    spec: ScheduledSpec = ScheduledSpec()

    def record(self) -> Pod:
        return Pod(PodView(Metadata(labels=self.metadata.labels), self.spec), is_admitted=True)


def _interned(labels: dict[str, str]) -> dict[str, str]:
    """Thousands of objects have the same labels."""
    return {intern(key): intern(value) for key, value in labels.items()}
