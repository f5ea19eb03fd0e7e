"""Proofs that a job's pods cannot all be placed at once, even on empty Nodes.

Packing is NP-hard, so these are bounds. Each is exact for identical pods, and none accuses a job that would fit.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from trainguard.kube.affinity import PodAffinityTerm
from trainguard.kube.requests import Pod
from trainguard.kube.selectors import accepts, looks_at_other_namespaces, pod_anti_affinity, requirements_of
from trainguard.scheduling.nodes import NodeIndex, NodeSet, Placement, union
from trainguard.workloads.base import PodSet

# Each bound is tried from the side of this many pod sets, and for this many ports or terms of each.
_MAX_TRIED = 8


class Member(NamedTuple):
    pods: PodSet
    placement: Placement
    size: int


class TooLittle(NamedTuple):
    """The Nodes have less of a resource in all than the pods need."""

    pods: PodSet
    resource: str
    needed: int
    available: int


class TooFewSlots(NamedTuple):
    """Whole pods leave room unused. `resource` is the scarcest."""

    pods: PodSet
    resource: str
    needed: int
    available: int


class TooFewPlaces(NamedTuple):
    """The pods keep each other away, by a host port or else by anti-affinity over `topology_key`."""

    pods: PodSet
    port: int | None
    topology_key: str
    needed: int
    available: int


Shortage = TooLittle | TooFewSlots | TooFewPlaces


def shortages(members: Sequence[Member], index: NodeIndex, namespace: str) -> Iterator[Shortage]:
    largest = sorted(members, key=lambda member: -member.size)[:_MAX_TRIED]
    for nodes in dict.fromkeys([*(member.placement.fitting for member in largest), _nodes_of(members)]):
        yield from _too_little([member for member in members if not member.placement.fitting & ~nodes], nodes, index)
    for member in largest:
        yield from _too_few_slots(member, members, index)
        yield from _port_clashes(member, members)
        yield from _anti_affinities(member, members, index, namespace)


def _nodes_of(members: Sequence[Member]) -> NodeSet:
    return union(member.placement.fitting for member in members)


def _size_of(members: Sequence[Member]) -> int:
    return sum(member.size for member in members)


def _too_little(confined: Sequence[Member], nodes: NodeSet, index: NodeIndex) -> Iterator[TooLittle]:
    for resource in dict.fromkeys(name for member in confined for name in member.placement.requests):
        costs = {member.pods: member.placement.requests.get(resource, 0) * member.size for member in confined}
        needed, available = sum(costs.values()), 0
        for value, those in index.by_amount(resource).items():
            available += value * (those & nodes).bit_count()
            if available >= needed:
                break
        else:
            yield TooLittle(max(costs, key=costs.__getitem__), resource, needed, available)


def _too_few_slots(unit: Member, members: Sequence[Member], index: NodeIndex) -> Iterator[TooFewSlots]:
    """Any pod that is as large as `unit`, and has no other Nodes, takes at least one of its slots."""
    requests, nodes = unit.placement.requests, unit.placement.fitting
    needed = _size_of([m for m in members if not m.placement.fitting & ~nodes and _is_as_large(m, requests)])
    available, scarcest = 0, "pods"
    for allocatable, those in index.shapes:
        if available >= needed:
            return
        if count := (those & nodes).bit_count():
            slots = {resource: allocatable[resource] // wanted for resource, wanted in requests.items()}
            scarcest = min(slots, key=slots.__getitem__)
            available += slots[scarcest] * count
    if available < needed:
        yield TooFewSlots(unit.pods, scarcest, needed, available)


def _is_as_large(member: Member, requests: Mapping[str, int]) -> bool:
    return all(member.placement.requests.get(resource, 0) >= wanted for resource, wanted in requests.items())


def _port_clashes(member: Member, members: Sequence[Member]) -> Iterator[TooFewPlaces]:
    for port in sorted(member.placement.pod.host_ports)[:_MAX_TRIED]:
        rivals = [other for other in members if port in other.placement.pod.host_ports]
        for group in (rivals, [member]):
            if (needed := _size_of(group)) > (available := _nodes_of(group).bit_count()):
                yield TooFewPlaces(member.pods, port[0], "", needed, available)


def _anti_affinities(
    member: Member, members: Sequence[Member], index: NodeIndex, namespace: str
) -> Iterator[TooFewPlaces]:
    for term in _repelling_terms(member.placement.pod)[:_MAX_TRIED]:
        if not _selects(term, member.placement.pod, namespace):
            continue
        selected = [other for other in members if _selects(term, other.placement.pod, namespace)]
        rivals = [other for other in selected if term in _repelling_terms(other.placement.pod)]
        # Pods without the term may share a place with each other, so together they count once.
        rivals += [other._replace(size=1) for other in selected if other not in rivals][:1]
        domains = index.by_label(term.topology_key).values()
        for group in (rivals, [member]):
            nodes = _nodes_of(group)
            # A Node without the label is in no domain, and takes any number of pods.
            if not nodes & ~union(domains):
                available = sum(1 for those in domains if those & nodes)
                if (needed := _size_of(group)) > available:
                    yield TooFewPlaces(member.pods, None, term.topology_key, needed, available)


def _repelling_terms(pod: Pod) -> tuple[PodAffinityTerm, ...]:
    return pod_anti_affinity(pod.spec).required


def _selects(term: PodAffinityTerm, pod: Pod, namespace: str) -> bool:
    """Whether it surely selects every pod of the set, of which `pod` is only the first."""
    selector = term.label_selector
    if selector is None or term.match_label_keys or term.mismatch_label_keys:
        return False
    in_all_namespaces = term.namespace_selector is not None and not requirements_of(term.namespace_selector)
    if looks_at_other_namespaces(term) and not (in_all_namespaces or namespace in term.namespaces):
        return False
    return all(
        accepts(requirement, pod.metadata.labels.get(requirement.key)) and not _varies(requirement.key, pod)
        for requirement in requirements_of(selector)
    )


def _varies(label: str, pod: Pod) -> bool:
    """Whether pods of one set may differ in it: by their index, or by their batch Job among a JobSet's several."""
    has_several_jobs = pod.metadata.labels.get("jobset.sigs.k8s.io/replicatedjob-replicas", "1") != "1"
    return label.endswith("index") or (has_several_jobs and label.endswith(("job-key", "job-name", "controller-uid")))
