"""The cluster's Nodes, indexed so that a pod is judged once for each distinct value, and not once for each Node."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple, TypeVar

from trainguard.resources.kube.affinity import Requirement
from trainguard.resources.questions import Question
from trainguard.text import whole_number

K = TypeVar("K", bound=Hashable)
# One bit for each Node, so that `&` and `|` work on thousands at a time.
NodeSet = int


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


class Fleet:
    """Each index is built when it is first needed."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self.everything: NodeSet = (1 << len(nodes)) - 1
        self._by_label: dict[str, Mapping[str, NodeSet]] = {}
        self._by_amount: dict[str, Mapping[int, NodeSet]] = {}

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
        index = _index([tuple(node.allocatable.items())] for node in self._nodes)
        return [(dict(allocatable), nodes) for allocatable, nodes in index.items()]

    def by_label(self, key: str) -> Mapping[str, NodeSet]:
        if key in self.label_keys and key not in self._by_label:
            self._by_label[key] = _index([node.labels[key]] if key in node.labels else () for node in self._nodes)
        return self._by_label.get(key, {})

    def by_amount(self, resource: str) -> Mapping[int, NodeSet]:
        if resource in self.resources and resource not in self._by_amount:
            self._by_amount[resource] = _index([node.allocatable.get(resource, 0)] for node in self._nodes)
        return self._by_amount.get(resource, {0: self.everything})

    def with_at_least(self, resource: str, wanted: int) -> NodeSet:
        return union(nodes for value, nodes in self.by_amount(resource).items() if value >= wanted)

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


@dataclass(frozen=True)
class Nodes(Question[Fleet]):
    source = "nodes"


def union(sets: Iterable[NodeSet]) -> NodeSet:
    return reduce(or_, sets, 0)


def _index(keys_of_each_node: Iterable[Iterable[K]]) -> dict[K, NodeSet]:
    index: dict[K, NodeSet] = defaultdict(int)
    for position, keys in enumerate(keys_of_each_node):
        for key in keys:
            index[key] |= 1 << position
    return dict(index)
