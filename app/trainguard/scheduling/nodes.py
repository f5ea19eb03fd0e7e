"""Which Nodes the scheduler would give a pod, were they empty. A pod is judged once for each distinct value."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple, TypeVar

from trainguard.kube.affinity import NodeSelectorTerm, Requirement
from trainguard.kube.pods import Toleration
from trainguard.kube.requests import Pod, as_scheduled, is_extended
from trainguard.kube.selectors import equalities, required_node_terms
from trainguard.queries.kinds import CORDON, Node, Taint
from trainguard.text import whole_number

K = TypeVar("K", bound=Hashable)
# One bit for each Node, so that `&` and `|` work on thousands at a time.
NodeSet = int


class NodeIndex:
    """Each index is built when it is first needed."""

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self._nodes = list(nodes.values())
        self.everything: NodeSet = (1 << len(nodes)) - 1
        self._by_label: dict[str, Mapping[str, NodeSet]] = {}
        self._by_amount: dict[str, Mapping[int, NodeSet]] = {}
        # By resource, its amounts in rising order, and the Nodes that have each or more.
        self._at_least: dict[str, tuple[list[int], list[NodeSet]]] = {}

    @cached_property
    def label_keys(self) -> frozenset[str]:
        return frozenset().union(*(node.labels for node in self._nodes))

    @cached_property
    def resources(self) -> frozenset[str]:
        return frozenset(name for allocatable, _ in self.shapes for name, value in allocatable.items() if value)

    @cached_property
    def by_taint(self) -> Mapping[Taint, NodeSet]:
        return _index(node.taints for node in self._nodes)

    @cached_property
    def shapes(self) -> Sequence[tuple[Mapping[str, int], NodeSet]]:
        """The Nodes that can allocate the same."""
        shapes = _index([tuple(node.allocatable.items())] for node in self._nodes)
        return [(dict(allocatable), nodes) for allocatable, nodes in shapes.items()]

    def by_label(self, key: str) -> Mapping[str, NodeSet]:
        if key in self.label_keys and key not in self._by_label:
            self._by_label[key] = _index([node.labels[key]] if key in node.labels else () for node in self._nodes)
        return self._by_label.get(key, {})

    def by_amount(self, resource: str) -> Mapping[int, NodeSet]:
        if resource in self.resources and resource not in self._by_amount:
            self._by_amount[resource] = _index([node.allocatable.get(resource, 0)] for node in self._nodes)
        return self._by_amount.get(resource, {0: self.everything})

    def with_at_least(self, resource: str, wanted: int) -> NodeSet:
        if resource not in self.resources:
            return self.everything if wanted <= 0 else 0
        if resource not in self._at_least:
            by_amount = self.by_amount(resource)
            amounts = sorted(by_amount)
            unions = list(accumulate((by_amount[value] for value in reversed(amounts)), or_, initial=0))
            self._at_least[resource] = amounts, unions[::-1]
        amounts, unions = self._at_least[resource]
        return unions[bisect_left(amounts, wanted)]

    def named(self, names: Iterable[str]) -> NodeSet:
        return union(1 << self._positions[name] for name in names if name in self._positions)

    def meeting(self, requirement: Requirement) -> NodeSet:
        by_value, values = self.by_label(requirement.key), requirement.values
        match requirement.operator:
            case "In" | "NotIn":
                nodes = union(by_value.get(value, 0) for value in values)
            case "Exists" | "DoesNotExist":
                nodes = union(by_value.values())
            case "Gt" | "Lt" if len(values) == 1:
                bound, sign = whole_number(values[0]), 1 if requirement.operator == "Gt" else -1
                numbered = ((whole_number(value), nodes) for value, nodes in by_value.items())
                return 0 if bound is None else union(s for n, s in numbered if n is not None and (n - bound) * sign > 0)
            case _:
                return self.everything  # the pod is invalid, which is another rule's to tell
        return self.everything & ~nodes if requirement.operator in ("NotIn", "DoesNotExist") else nodes

    def is_a_name(self, text: str) -> bool:
        return text in self._positions

    @cached_property
    def _positions(self) -> Mapping[str, int]:
        return {node.name: position for position, node in enumerate(self._nodes)}


def union(sets: Iterable[NodeSet]) -> NodeSet:
    return reduce(or_, sets, 0)


def _index(keys_of_each_node: Iterable[Iterable[K]]) -> dict[K, NodeSet]:
    index: dict[K, NodeSet] = defaultdict(int)
    for position, keys in enumerate(keys_of_each_node):
        for key in keys:
            index[key] |= 1 << position
    return dict(index)


_TOLERATED_BY_DEFAULT = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


class Placement(NamedTuple):
    pod: Pod
    # What the Node must have, in the scheduler's units.
    requests: Mapping[str, int]
    # Each set lies within the one before: by name, selector and affinity; by resources; by taints.
    matching: NodeSet
    large_enough: NodeSet
    fitting: NodeSet
    # On Nodes that are large enough.
    untolerated: Mapping[Taint, NodeSet]


def place(pod: Pod, index: NodeIndex, may_gain_tolerations: bool, served: Container[str]) -> Placement:
    """`served` has the extended resources that a DeviceClass provides, which no Node need list."""
    spec = pod.spec
    matching = index.named([spec.node_name]) if spec.node_name else index.everything
    for requirement in equalities(spec.node_selector):
        matching &= index.meeting(requirement)
    if terms := required_node_terms(spec):
        matching &= union(meeting_term(term, index) for term in terms)

    on_nodes = (name for name in pod.requests if _is_on_nodes(name, pod, index) and not _is_dynamic(name, served))
    requests = {name: as_scheduled(name, pod.requests[name]) for name in on_nodes}
    large_enough = matching
    for resource, wanted in requests.items():
        large_enough &= index.with_at_least(resource, wanted)

    may_gain_tolerations |= bool(spec.scheduling_gates) or bool(spec.runtime_class_name and not pod.is_admitted)
    untolerated = {
        taint: nodes & large_enough
        for taint, nodes in index.by_taint.items()
        if nodes & large_enough and (taint == CORDON or not may_gain_tolerations) and _keeps_out(taint, pod)
    }
    return Placement(pod, requests, matching, large_enough, large_enough & ~union(untolerated.values()), untolerated)


def meeting_term(term: NodeSelectorTerm, index: NodeIndex) -> NodeSet:
    nodes = index.everything if term.match_expressions or term.match_fields else 0
    for requirement in term.match_expressions:
        nodes &= index.meeting(requirement)
    for requirement in term.match_fields:
        named = index.named(requirement.values)
        nodes &= named if requirement.operator == "In" else ~named
    return nodes


def _is_on_nodes(resource: str, pod: Pod, index: NodeIndex) -> bool:
    """Schedulers that share GPUs keep their own count of such resources as nvidia.com/gpumem."""
    is_default = pod.spec.scheduler_name in ("", "default-scheduler")
    return (
        is_default or resource in index.resources or not is_extended(resource) or resource.endswith(("/gpu", "/gpus"))
    )


def _is_dynamic(resource: str, served: Container[str]) -> bool:
    return resource in served or resource.startswith("deviceclass.resource.kubernetes.io/")


def _keeps_out(taint: Taint, pod: Pod) -> bool:
    if pod.spec.node_name and taint.effect != "NoExecute":
        return False  # such a pod skips the scheduler
    if not pod.is_admitted:
        # What the DefaultTolerationSeconds and ExtendedResourceToleration plugins add.
        by_default = taint.effect == "NoExecute" and taint.key in _TOLERATED_BY_DEFAULT
        if by_default or (taint.effect == "NoSchedule" and is_extended(taint.key) and taint.key in pod.requests):
            return False
    return not any(tolerates(toleration, taint) for toleration in pod.spec.tolerations)


def tolerates(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    # Gt and Lt, which newer clusters may allow, get the benefit of the doubt.
    return toleration.value == taint.value if toleration.operator in ("", "Equal") else True
