"""What is read of Kueue's objects. Usage is left out, so that admitting a job changes no record."""

from collections.abc import Mapping
from sys import intern
from typing import NamedTuple

from trainguard.kube.affinity import LabelSelector
from trainguard.kube.pods import Toleration
from trainguard.kube.quantities import Quantity, amount
from trainguard.kube.requests import ZERO, as_scheduled
from trainguard.kube.views import Condition, Named, View
from trainguard.queries.base import Listed

# The reasons of a held queue and, oddly, of one whose cohorts form a cycle.
_SEEN_ELSEWHERE = ("Stopped", "Ready")


class LocalQueue(NamedTuple):
    cluster_queue: str
    is_held: bool
    # Up to 0.14, the last release without v1beta2, an annotation may name the queue.
    reads_annotation: bool


class _LocalQueueSpec(View, frozen=True):
    cluster_queue: str = ""
    stop_policy: str = "None"


class LocalQueueView(Listed, frozen=True):
    api_version: str = ""
    spec: _LocalQueueSpec = _LocalQueueSpec()

    def record(self) -> LocalQueue:
        is_held = self.spec.stop_policy != "None"
        return LocalQueue(intern(self.spec.cluster_queue), is_held, self.api_version.endswith("/v1beta1"))


def quota_key(flavor: str, resource: str) -> str:
    """A string, since thousands of tuples would each be hashed anew."""
    return intern(f"{flavor} {resource}")


class Share(NamedTuple):
    """What a ClusterQueue or a Cohort has and may exchange, in the scheduler's units."""

    # The cohort that it belongs to, or empty.
    parent: str = ""
    nominal: Mapping[str, int] = {}
    borrowing_limit: Mapping[str, int] = {}
    lending_limit: Mapping[str, int] = {}


class _ResourceQuota(View, frozen=True):
    name: str = ""
    nominal_quota: Quantity = 0
    borrowing_limit: Quantity | None = None
    lending_limit: Quantity | None = None


class _FlavorQuotas(View, frozen=True):
    name: str = ""
    resources: tuple[_ResourceQuota, ...] = ()


class _ResourceGroup(View, frozen=True):
    covered_resources: tuple[str, ...] = ()
    flavors: tuple[_FlavorQuotas, ...] = ()


def _share(parent: str, groups: tuple[_ResourceGroup, ...]) -> Share:
    quotas = [(flavor.name, quota) for group in groups for flavor in group.flavors for quota in flavor.resources]
    columns: tuple[dict[str, int], ...] = ({}, {}, {})
    for flavor, quota in quotas:
        key = quota_key(flavor, quota.name)
        for column, value in zip(
            columns, (quota.nominal_quota, quota.borrowing_limit, quota.lending_limit), strict=True
        ):
            if value is not None:
                column[key] = as_scheduled(quota.name, amount(value) or ZERO)
    return Share(intern(parent), *columns)


class _CohortSpec(View, frozen=True):
    parent_name: str = ""
    # Its name in v1alpha1.
    parent: str = ""
    resource_groups: tuple[_ResourceGroup, ...] = ()


class CohortView(Listed, frozen=True):
    spec: _CohortSpec = _CohortSpec()

    def record(self) -> Share:
        return _share(self.spec.parent_name or self.spec.parent, self.spec.resource_groups)


class ResourceGroup(NamedTuple):
    resources: tuple[str, ...]
    flavors: tuple[str, ...]


class ClusterQueue(NamedTuple):
    share: Share
    # The keys of its quota, and how much of each its cohort may use.
    keys: tuple[str, ...]
    lendable: tuple[int, ...]
    groups: tuple[ResourceGroup, ...]
    # None takes no namespace.
    namespace_selector: LabelSelector | None
    is_held: bool
    has_checks: bool
    # Kueue's own words, if it is inactive for any reason but a hold or a cycle.
    fault: str


class _Checks(View, frozen=True):
    admission_checks: tuple[Named, ...] = ()


class _ClusterQueueSpec(View, frozen=True):
    cohort_name: str = ""
    resource_groups: tuple[_ResourceGroup, ...] = ()
    namespace_selector: LabelSelector | None = None
    stop_policy: str = "None"
    admission_checks_strategy: _Checks = _Checks()
    # Only in v1beta1.
    cohort: str = ""
    admission_checks: tuple[str, ...] = ()


class _Condition(Condition, frozen=True):
    reason: str = ""
    message: str = ""


class _Status(View, frozen=True):
    conditions: tuple[_Condition, ...] = ()


class ClusterQueueView(Listed, frozen=True):
    spec: _ClusterQueueSpec = _ClusterQueueSpec()
    status: _Status = _Status()

    def record(self) -> ClusterQueue:
        spec = self.spec
        inactive = (c for c in self.status.conditions if (c.type, c.status) == ("Active", "False"))
        share = _share(spec.cohort_name or spec.cohort, spec.resource_groups)
        return ClusterQueue(
            share,
            tuple(share.nominal),
            tuple(min(value, share.lending_limit.get(key, value)) for key, value in share.nominal.items()),
            tuple(ResourceGroup(g.covered_resources, tuple(f.name for f in g.flavors)) for g in spec.resource_groups),
            spec.namespace_selector,
            spec.stop_policy != "None",
            bool(spec.admission_checks or spec.admission_checks_strategy.admission_checks),
            next((c.message.partition(": ")[2] or c.reason for c in inactive if c.reason not in _SEEN_ELSEWHERE), ""),
        )


class Flavor(View, frozen=True):
    node_labels: dict[str, str] = {}
    node_taints: tuple[Toleration, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology_name: str = ""


class FlavorView(Listed, frozen=True):
    spec: Flavor = Flavor()

    def record(self) -> Flavor:
        return self.spec


class _Level(View, frozen=True):
    node_label: str = ""


class _TopologySpec(View, frozen=True):
    levels: tuple[_Level, ...] = ()


class TopologyView(Listed, frozen=True):
    spec: _TopologySpec = _TopologySpec()

    def record(self) -> frozenset[str]:
        """The labels of its levels."""
        return frozenset(level.node_label for level in self.spec.levels)
