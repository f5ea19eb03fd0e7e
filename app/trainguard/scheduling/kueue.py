"""Whether Kueue could admit a job, were every queue empty. Usage, preemption and fair sharing do not matter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from trainguard.kube.affinity import Requirement
from trainguard.kube.pods import Container, PodSpec, PodTemplate
from trainguard.kube.quantities import Quantity
from trainguard.kube.requests import Pod, as_scheduled
from trainguard.kube.selectors import equalities, required_node_terms
from trainguard.queries.kinds import Node, Taint
from trainguard.queries.kueue import ClusterQueue, Flavor, ResourceGroup, Share, quota_key
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import JAX_JOB, MPI_JOB_V2, PADDLE_JOB, PYTORCH_JOB, TF_JOB, XGBOOST_JOB
from trainguard.scheduling.nodes import NodeIndex, tolerates
from trainguard.workloads.base import PodSet, Workload

# Kueue's shipped config leaves these out. It also manages MPIJob v2beta1, JobSet and TrainJob.
OPTIONAL_KINDS = (TF_JOB, PYTORCH_JOB, XGBOOST_JOB, PADDLE_JOB, JAX_JOB)
JOB_KINDS = (*OPTIONAL_KINDS, MPI_JOB_V2)
MAX_POD_SETS = 18
# Choosing flavors is bin packing, so after this many tries the job gets the benefit of the doubt.
_MAX_TRIES = 128
_PODSET = "kueue.x-k8s.io/podset-"
_LEVEL_ANNOTATIONS = (f"{_PODSET}required-topology", f"{_PODSET}preferred-topology")
_SLICE = f"{_PODSET}slice-required-topology"
_TOPOLOGY_ANNOTATIONS = (*_LEVEL_ANNOTATIONS, f"{_PODSET}unconstrained-topology", _SLICE, f"{_SLICE}-constraints")


def pod_sets_of(workload: Workload) -> Sequence[PodSet]:
    """Those of Kueue's Workload, in its order. It knows a role only by its exact name."""
    job = workload.resource
    if not isinstance(job, Job):
        return workload.pod_sets
    known = [role for role in job.roles if role.key in job.kind.roles]
    return [workload.pods_of(role) for role in sorted(known, key=lambda role: _rank(role.key))]


def _rank(role: str) -> int:
    return ("Chief", "Master", "Launcher", "PS", "Worker", "Evaluator").index(role)


class Claim(NamedTuple):
    """What a pod set asks of its queue."""

    pods: PodSet
    spec: PodSpec
    # Of all its pods together, in the scheduler's units.
    requests: Mapping[str, int]


def claim_of(
    pods: PodSet, spec: PodSpec, defaults: Mapping[str, Quantity], overhead: Mapping[str, Quantity], uncounted: Set[str]
) -> Claim:
    """Unlike in a real pod, a LimitRange's default request comes before the container's own limit."""

    def defaulted(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(
            replace(c, resources=replace(c.resources, requests={**defaults, **c.resources.requests}))
            for c in containers
        )

    if defaults:
        spec = replace(spec, containers=defaulted(spec.containers), init_containers=defaulted(spec.init_containers))
    pod = Pod(PodTemplate(spec=replace(spec, overhead=spec.overhead or dict(overhead))), is_admitted=False)
    counted = (name for name in pod.requests if name not in uncounted)
    return Claim(pods, spec, {name: as_scheduled(name, pod.requests[name]) * pods.count for name in counted})


class CohortTree:
    """A cohort that has no object has no quota or parent of its own."""

    def __init__(self, cohorts: Mapping[str, Share]) -> None:
        self.cohorts = cohorts
        self._children: dict[str, list[str]] = defaultdict(list)
        for name, share in cohorts.items():
            self._children[share.parent].append(name)

    def ancestors(self, share: Share) -> list[str] | None:
        """Nearest first, or None if they form a cycle."""
        names: dict[str, None] = {}
        while share.parent:
            if share.parent in names:
                return None
            names[share.parent] = None
            share = self.cohorts.get(share.parent, Share())
        return list(names)

    def upwards(self, root: str) -> list[tuple[str, Share]]:
        """It and every cohort below it, each before its parent."""
        names = [root]
        for name in names:
            names += self._children.get(name, ())
        return [(name, self.cohorts.get(name, Share())) for name in reversed(names)]

    def with_queues(self, queues: Mapping[str, ClusterQueue]) -> "Lending":
        return Lending(self, queues)


class Lending:
    """What queues can borrow. Nothing is summed until a job needs to."""

    def __init__(self, tree: CohortTree, queues: Mapping[str, ClusterQueue]) -> None:
        self._tree = tree
        self._queues = queues
        self._totals: dict[tuple[str, tuple[str, ...]], dict[str, list[int]]] = {}

    def maxima(self, queue: ClusterQueue) -> dict[str, int]:
        """By each key of the queue's quota."""
        ancestors = self._tree.ancestors(queue.share) or []
        totals = self._totals_up_to(ancestors[-1], queue.keys) if ancestors else {}
        path = [(self._tree.cohorts.get(name, Share()), totals[name]) for name in reversed(ancestors)]
        (_, at_root), *below = [*path, (queue.share, list(queue.share.nominal.values()))]
        maxima = dict(zip(queue.keys, at_root, strict=True))
        for member, row in below:
            for key, total in zip(queue.keys, row, strict=True):
                maxima[key] += max(total - member.lending_limit.get(key, total), 0)
                if key in member.borrowing_limit:
                    maxima[key] = min(maxima[key], total + member.borrowing_limit[key])
        return maxima

    def _totals_up_to(self, root: str, keys: tuple[str, ...]) -> dict[str, list[int]]:
        """By cohort, its own quota and all that its members lend. Most queues share their keys, so rows are summed."""
        if (root, keys) in self._totals:
            return self._totals[root, keys]
        totals, zeros, wanted = {}, (0,) * len(keys), set(keys)
        lent: dict[str, list[Iterable[int]]] = defaultdict(list)
        for queue in self._queues.values():
            if queue.keys == keys:
                lent[queue.share.parent].append(queue.lendable)
            elif not wanted.isdisjoint(queue.keys):
                own = tuple(map(queue.share.nominal.get, keys, zeros))
                lent[queue.share.parent].append(_lendable(queue.share, keys, own))
        for name, share in self._tree.upwards(root):
            own = tuple(map(share.nominal.get, keys, zeros)) if share.nominal else zeros
            total = totals[name] = list(map(sum, zip(own, *lent[name], strict=True)))
            lent[share.parent].append(_lendable(share, keys, total))
        return self._totals.setdefault((root, keys), totals)


def _lendable(share: Share, keys: Sequence[str], totals: Sequence[int]) -> Iterable[int]:
    return map(min, totals, map(share.lending_limit.get, keys, totals)) if share.lending_limit else totals


class Mismatch(NamedTuple):
    """Why a pod set cannot have a flavor."""

    pods: PodSet
    flavor: str
    # A taint that it does not tolerate, a label that it requires, or else the topology level that it asks for:
    # empty for any level, and None if it asks for no topology and the flavor needs that.
    cause: Taint | Requirement | str | None


class Shortage(NamedTuple):
    pods: PodSet
    resource: str
    needed: int
    maximum: int
    flavors: Sequence[str]
    # Whether the flavors have enough between them, and the pod sets cannot be shared out.
    is_split: bool = False


class _Unit(NamedTuple):
    """Pod sets that take one flavor together, with what they ask of one resource group."""

    pods: PodSet
    requests: Mapping[str, int]
    flavors: Sequence[str]


class Assigner:
    """One queue's flavors. `topologies` has the levels of each that they name."""

    def __init__(
        self,
        queue: ClusterQueue,
        flavors: Mapping[str, Flavor],
        topologies: Mapping[str, frozenset[str]],
        lending: Lending | None,
    ) -> None:
        self._queue = queue
        self._flavors = flavors
        self._topologies = topologies
        self._lending = lending
        self._known_maxima: dict[tuple[str, str], int] = {}
        self._all_have_topology = all(flavors[name].topology_name for g in queue.groups for name in g.flavors)

    def obstacles(self, claims: Sequence[Claim]) -> Iterator[Mismatch | Shortage]:
        """At most one for each resource group. They share no flavor, so each is decided alone."""
        together: dict[object, list[Claim]] = defaultdict(list)
        for claim in claims:
            metadata = claim.pods.template.metadata
            group_name = any(map(metadata.annotation, _LEVEL_ANNOTATIONS)) and metadata.annotation(
                f"{_PODSET}group-name"
            )
            together[group_name or claim.pods].append(claim)
        for group in self._queue.groups:
            if obstacle := self._obstacle(list(together.values()), group):
                yield obstacle

    def _obstacle(self, together: Sequence[Sequence[Claim]], group: ResourceGroup) -> Mismatch | Shortage | None:
        units = []
        for claims in together:
            totals = ((name, sum([claim.requests.get(name, 0) for claim in claims])) for name in group.resources)
            requests = {name: total for name, total in totals if total}
            if requests and group.flavors:
                mismatches = [m for c in claims for name in group.flavors if (m := self._mismatch(c, name, group))]
                barred = {mismatch.flavor for mismatch in mismatches}
                if barred.issuperset(group.flavors):
                    # A flavor that the pod's own selector passes over is the least likely to be meant.
                    return min(mismatches, key=lambda mismatch: isinstance(mismatch.cause, Requirement))
                units.append(_Unit(claims[0].pods, requests, [name for name in group.flavors if name not in barred]))
        if self._queue.share.parent and self._lending is None:
            return None
        return self._too_little(units) or self._dead_end(units)

    def _mismatch(self, claim: Claim, name: str, group: ResourceGroup) -> Mismatch | None:
        flavor, pods = self._flavors[name], claim.pods
        if flavor.node_labels and (requirement := _unmet(claim.spec, flavor.node_labels)):
            return Mismatch(pods, name, requirement)
        for each in flavor.node_taints:
            taint, tolerations = Taint(each.key, each.value, each.effect), claim.spec.tolerations + flavor.tolerations
            if taint.effect != "PreferNoSchedule" and not any(tolerates(own, taint) for own in tolerations):
                return Mismatch(pods, name, taint)
        annotations = pods.template.metadata.annotations or {}
        if annotations.keys().isdisjoint(_TOPOLOGY_ANNOTATIONS):
            return Mismatch(pods, name, None) if flavor.topology_name and not self._all_have_topology else None
        levels = [annotations[key] for key in _LEVEL_ANNOTATIONS if key in annotations][:1]
        levels += [annotations[_SLICE]] if _SLICE in annotations else []
        if flavor.topology_name:
            lacking = (level for level in levels if level not in self._topologies[flavor.topology_name])
            return next((Mismatch(pods, name, level) for level in lacking), None)
        is_used = any(resource in group.resources for resource in claim.requests if resource != "pods")
        return Mismatch(pods, name, levels[0] if levels else "") if is_used else None

    def _maximum(self, flavor: str, resource: str, needed: int) -> int:
        """It is only as exact as it must be to tell whether there is enough, since most jobs need not borrow."""
        if (flavor, resource) in self._known_maxima:
            return self._known_maxima[flavor, resource]
        key = quota_key(flavor, resource)
        if (nominal := self._queue.share.nominal.get(key, 0)) >= needed:
            return nominal
        return self._known_maxima.setdefault((flavor, resource), self._maxima.get(key, 0))

    @cached_property
    def _maxima(self) -> Mapping[str, int]:
        return self._lending.maxima(self._queue) if self._lending else self._queue.share.nominal

    def _too_little(self, units: Sequence[_Unit]) -> Shortage | None:
        """Some flavors have less between them than the pod sets need that can have no other."""
        for flavors in sorted(dict.fromkeys(tuple(unit.flavors) for unit in units), key=len, reverse=True):
            confined = [unit for unit in units if set(unit.flavors).issubset(flavors)]
            for resource in dict.fromkeys(name for unit in confined for name in unit.requests):
                needed, maximum = sum([unit.requests.get(resource, 0) for unit in confined]), 0
                for flavor in flavors:
                    maximum += self._maximum(flavor, resource, needed - maximum)
                if needed > maximum:
                    largest = max(confined, key=lambda unit: unit.requests.get(resource, 0))
                    return Shortage(largest.pods, resource, needed, maximum, flavors)
        return None

    def _dead_end(self, units: Sequence[_Unit]) -> Shortage | None:
        """The nearest miss, if no combination fits."""
        misses: list[tuple[int, float, str, str, int]] = []
        tries = count(1)

        def may_fit(placed: int, used: Mapping[str, Mapping[str, int]]) -> bool:
            if placed == len(units):
                return True
            for flavor in units[placed].flavors:
                if next(tries) > _MAX_TRIES:
                    return True
                needs = dict(used.get(flavor, ()))
                for resource, wanted in units[placed].requests.items():
                    needed = needs[resource] = needs.get(resource, 0) + wanted
                    if needed > (maximum := self._maximum(flavor, resource, needed)):
                        misses.append((placed, maximum / needed, flavor, resource, needed))
                        break
                else:
                    if may_fit(placed + 1, {**used, flavor: needs}):
                        return True
            return False

        if may_fit(0, {}):
            return None
        placed, _, flavor, resource, needed = max(misses)
        return Shortage(units[placed].pods, resource, needed, self._maximum(flavor, resource, needed), [flavor], True)


def _unmet(spec: PodSpec, labels: Mapping[str, str]) -> Requirement | None:
    """Only the keys that the flavor has are judged, and a term with none of them is met."""
    for requirement in equalities(spec.node_selector):
        if requirement.key in labels and labels[requirement.key] not in requirement.values:
            return requirement
    if not (terms := required_node_terms(spec)):
        return None
    index = NodeIndex({"": Node("", labels, frozenset(), {})})
    unmet = [[r for r in term.match_expressions if r.key in labels and not index.meeting(r)] for term in terms]
    return unmet[0][0] if all(unmet) else None
