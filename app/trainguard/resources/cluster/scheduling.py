"""Which Nodes the scheduler would give a pod, were they empty."""

from collections.abc import Mapping
from typing import NamedTuple

from trainguard.resources.cluster.lookups import is_queued
from trainguard.resources.cluster.needs import Pod, as_scheduled, is_extended, pods_of
from trainguard.resources.cluster.nodes import CORDON, Fleet, Nodes, NodeSet, Taint, union
from trainguard.resources.cluster.pods import RuleContext
from trainguard.resources.cluster.selectors import equalities, required_node_terms
from trainguard.resources.kube.affinity import NodeSelectorTerm
from trainguard.resources.kube.pod_spec import Toleration
from trainguard.resources.workloads import PodSet, Workload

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


def placements_of(workload: Workload, context: RuleContext) -> Mapping[PodSet, Placement]:
    """Empty if the Nodes are not known, or if there are none, as in a cluster that has scaled to zero."""
    return context.derived(_placements_of, workload)


def _placements_of(workload: Workload, context: RuleContext) -> dict[PodSet, Placement]:
    fleet = context.answers.get(Nodes())
    if fleet is None or not fleet.everything:
        return {}
    return {pods: place(pod, fleet, is_queued(workload)) for pods, pod in pods_of(workload, context).items()}


def place(pod: Pod, fleet: Fleet, may_gain_tolerations: bool = False) -> Placement:
    spec = pod.spec
    matching = fleet.named([spec.node_name]) if spec.node_name else fleet.everything
    for requirement in equalities(spec.node_selector):
        matching &= fleet.meeting(requirement)
    if terms := required_node_terms(spec):
        matching &= union(meeting_term(term, fleet) for term in terms)

    requests = {name: as_scheduled(name, v) for name, v in pod.requests.items() if _is_on_nodes(name, pod, fleet)}
    large_enough = matching
    for resource, wanted in requests.items():
        large_enough &= fleet.with_at_least(resource, wanted)

    may_gain_tolerations |= bool(spec.scheduling_gates) or bool(spec.runtime_class_name and not pod.is_admitted)
    untolerated = {
        taint: nodes & large_enough
        for taint, nodes in fleet.by_taint.items()
        if nodes & large_enough and (taint == CORDON or not may_gain_tolerations) and _keeps_out(taint, pod)
    }
    return Placement(pod, requests, matching, large_enough, large_enough & ~union(untolerated.values()), untolerated)


def meeting_term(term: NodeSelectorTerm, fleet: Fleet) -> NodeSet:
    nodes = fleet.everything if term.match_expressions or term.match_fields else 0
    for requirement in term.match_expressions:
        nodes &= fleet.meeting(requirement)
    for requirement in term.match_fields:
        named = fleet.named(requirement.values)
        nodes &= named if requirement.operator == "In" else ~named
    return nodes


def _is_on_nodes(resource: str, pod: Pod, fleet: Fleet) -> bool:
    """Schedulers that share GPUs keep their own count of such resources as nvidia.com/gpumem."""
    is_default = pod.spec.scheduler_name in ("", "default-scheduler")
    return (
        is_default or resource in fleet.resources or not is_extended(resource) or resource.endswith(("/gpu", "/gpus"))
    )


def _keeps_out(taint: Taint, pod: Pod) -> bool:
    if pod.spec.node_name and taint.effect != "NoExecute":
        return False  # such a pod skips the scheduler
    if not pod.is_admitted:
        # What the DefaultTolerationSeconds and ExtendedResourceToleration plugins add.
        by_default = taint.effect == "NoExecute" and taint.key in _TOLERATED_BY_DEFAULT
        if by_default or (taint.effect == "NoSchedule" and is_extended(taint.key) and taint.key in pod.requests):
            return False
    return not any(_tolerates(toleration, taint) for toleration in pod.spec.tolerations)


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    # Gt and Lt, which newer clusters may allow, get the benefit of the doubt.
    return toleration.value == taint.value if toleration.operator in ("", "Equal") else True
