"""Pods that the Nodes cannot take. No message names a Node, or gives a taint's value."""

from collections.abc import Iterator, Sequence
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.kube.affinity import Requirement
from trainguard.kube.requests import is_extended
from trainguard.kube.selectors import HOSTNAME, equalities, required_node_terms
from trainguard.queries.base import List, Query
from trainguard.queries.kinds import CORDON, DEVICE_CLASSES, NODES
from trainguard.rules.registry import POD_MAKERS, WARN, Symptom, rule
from trainguard.rules.scheduling.queues import QueueReview
from trainguard.rules.wording import did_you_mean, from_scheduler, needed, offered, resources_at
from trainguard.scheduling.nodes import NodeIndex, NodeSet, Placement
from trainguard.scheduling.packing import Member, Shortage, TooFewSlots, TooLittle, shortages
from trainguard.text import plain, quote
from trainguard.workloads.base import PodSet, Workload

_AUTOSCALER = "(an autoscaler may still add one)"
# Explaining a miss is slow, and so many warnings are all that anyone reads.
_MAX_EXPLAINED = 16
# A label with more values than this tells Nodes apart, and a suggestion could name one.
_MAX_SUGGESTED_VALUES = 100


def node_queries(context: Context[Any]) -> list[Query[Any]]:
    return [List(NODES), *context.dry_runs.values()] if context.is_size_in_question else []


def _queries(context: Context[Any]) -> list[Query[Any]]:
    """What could excuse a job is read only once it needs an excuse."""
    queries = node_queries(context)
    if queries and context.node_index and (context.derived(_homeless) or context.derived(_crowded)):
        queries += context.derived(QueueReview).queries
        if any(is_extended(name) for pod in context.pods.values() for name in pod.requests):
            queries.append(List(DEVICE_CLASSES))
    return queries


def _unless_nodes_are_made(problems: list[Problem], context: Context[Any]) -> Iterator[Problem]:
    return iter(() if problems and context.derived(QueueReview).has_checks else problems)


@rule("no-node-fits", WARN, *POD_MAKERS, node=Workload, queries=_queries, symptom=Symptom.PODS_PENDING)
def no_node_fits(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """No Node of the cluster could run a pod, even if it were empty.

    Its resources, selector or affinity match none, or those that match are tainted or cordoned. The pod stays
    Pending, while the job's other pods hold their GPUs. It only warns, since an autoscaler may add such a Node,
    and is quiet where a Kueue admission check may have one made.

    Fix: Ask for what a Node can allocate, correct the selector, or tolerate the taint.
    """
    return _unless_nodes_are_made(context.derived(_homeless), context)


def _homeless(context: Context[Any]) -> list[Problem]:
    if (index := context.node_index) is None:
        return []
    placements, problems = context.placements, []
    homeless = [pods for pods in context.pod_sets_to_check if not placements[pods].fitting]
    for pods in homeless[:_MAX_EXPLAINED]:
        placement = placements[pods]
        explain = _too_small if placement.matching else _unmatched
        problem = _tainted(pods, placement) if placement.large_enough else explain(pods, placement, index)
        problems.append(problem._replace(message=f"{problem.message} {_AUTOSCALER}"))
    return problems


def _unmatched(pods: PodSet, placement: Placement, index: NodeIndex) -> Problem:
    spec = placement.pod.spec
    nodes = index.named([spec.node_name]) if spec.node_name else index.everything
    if not nodes:
        return Problem(pods.spec_at("nodeName"), "no Node has this name, so the pods never start; correct it")
    selector = equalities(spec.node_selector)
    if fault := _first_miss(selector, nodes, index):
        is_own = spec.node_selector == pods.pod.node_selector
        origin = "" if is_own else "with what admission adds to its selector, "
        return Problem(pods.spec_at("nodeSelector") if pods.pod.node_selector else pods.spec_at(), origin + fault)
    for requirement in selector:
        nodes &= index.meeting(requirement)
    terms = required_node_terms(spec)
    fault = _first_miss(terms[0].match_expressions, nodes, index) if len(terms) == 1 else None
    fault = fault or "no Node meets a term of the required affinity, so the pods stay Pending; loosen it"
    return Problem(pods.spec_at("affinity", "nodeAffinity") if pods.pod.affinity else pods.spec_at(), fault)


def _first_miss(requirements: Sequence[Requirement], nodes: NodeSet, index: NodeIndex) -> str | None:
    """A requirement that no Node meets, or else the one that none meets together with the others."""
    for requirement in requirements:
        if not index.meeting(requirement):
            return f"no Node has {_label(requirement, index)}; {_respelling(requirement, index) or 'correct it'}"
    for requirement in requirements:
        if not (nodes := nodes & index.meeting(requirement)):
            return f"no Node that matches otherwise has {_label(requirement, index)}; require less"
    return None


def _label(requirement: Requirement, index: NodeIndex) -> str:
    key = plain(requirement.key)
    if requirement.operator in ("In", "Exists", "Gt", "Lt") and requirement.key not in index.label_keys:
        return f"a label {key}"
    if requirement.operator == "In" and not _may_name_a_node(requirement.key, index):
        return f"{key}={plain(' or '.join(requirement.values[:3]))}"
    return f"the required {key}"


def _respelling(requirement: Requirement, index: NodeIndex) -> str | None:
    if requirement.key not in index.label_keys:
        return did_you_mean(requirement.key, [key for key in index.label_keys if _is_as_long(key, requirement.key)])
    if requirement.operator != "In" or _may_name_a_node(requirement.key, index):
        return None
    values = index.by_label(requirement.key)
    return next(filter(None, (did_you_mean(value, values) for value in requirement.values[:3])), None)


def _is_as_long(key: str, wanted: str) -> bool:
    """A cheap first sieve, since Nodes may have thousands of labels between them."""
    return abs(len(key) - len(wanted)) <= 3


def _may_name_a_node(key: str, index: NodeIndex) -> bool:
    values = index.by_label(key)
    return key.endswith(HOSTNAME) or len(values) > _MAX_SUGGESTED_VALUES or any(map(index.is_a_name, values))


def _too_small(pods: PodSet, placement: Placement, index: NodeIndex) -> Problem:
    """The first resource that no Node has enough of, or else the one that none has together with the others."""
    nodes, requests = placement.matching, placement.requests
    resource = next((name for name in requests if not nodes & index.with_at_least(name, requests[name])), None)
    which = "the largest matching Node"
    if resource is None:
        which = "the largest Node with enough of the rest"
        for resource, wanted in requests.items():
            if not (larger := nodes & index.with_at_least(resource, wanted)):
                break
            nodes = larger
    assert resource is not None  # every pod requests a slot
    name, most = plain(resource), max(value for value, those in index.by_amount(resource).items() if those & nodes)
    if resource not in index.resources:
        message = f"no Node has any {name}; {did_you_mean(resource, index.resources) or 'ask for what Nodes offer'}"
    else:
        has, asks = (from_scheduler(resource, value) for value in (most, requests[resource]))
        message = f"{which} has {offered(resource, has)} {name}, and a pod needs {needed(resource, asks)}; ask for less"
    return Problem(resources_at(pods, resource), message)


def _tainted(pods: PodSet, placement: Placement) -> Problem:
    """Of the taints in the way, one that is meant to be tolerated comes before one that tells of a Node's health."""
    taints = placement.untolerated
    if taints.get(CORDON) == placement.large_enough:
        return Problem(
            pods.spec_at(), "every Node that fits is cordoned, so the pods stay Pending; have one uncordoned"
        )
    taint = max(taints, key=lambda taint: (not _is_about_health(taint.key), taints[taint].bit_count()))
    if _is_about_health(taint.key):
        return Problem(pods.spec_at(), f"no Node that fits is in service ({plain(taint.key)}); wait for one")
    message = f"the Nodes that fit have taints, such as {quote(taint.key)}; tolerate it, or the pods stay Pending"
    return Problem(pods.spec_at("tolerations"), message)


def _is_about_health(taint_key: str) -> bool:
    return taint_key.startswith("node.kubernetes.io/")


@rule("not-enough-nodes", WARN, *POD_MAKERS, node=Workload, queries=_queries, symptom=Symptom.PODS_PENDING)
def not_enough_nodes(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """Each pod fits a Node, but the pods that run at once cannot all fit, even on empty Nodes.

    Pods pack whole, and a host port or required anti-affinity allows one to a Node. Some start, and hold their GPUs
    while they wait for the rest. An elastic job is judged at its smallest.

    Fix: Use fewer or smaller pods, or let them run on more Nodes.
    """
    return _unless_nodes_are_made(context.derived(_crowded), context)


def _crowded(context: Context[Any]) -> list[Problem]:
    if (index := context.node_index) is None or not context.is_size_in_question:
        return []
    placements, problems = context.placements, []
    for gang in context.workload.gangs:
        members = [Member(p, placements[p], count) for p, count in gang.counts.items() if placements[p].fitting]
        if shortage := next(shortages(members, index, context.namespace), None):
            problems.append(Problem(shortage.pods.at(), f"{_explain(shortage)} (an autoscaler may still add Nodes)"))
    return problems


def _explain(shortage: Shortage) -> str:
    if isinstance(shortage, TooLittle):
        resource = shortage.resource
        wanted = needed(resource, from_scheduler(resource, shortage.needed))
        there = offered(resource, from_scheduler(resource, shortage.available))
        return f"the pods need {wanted} {plain(resource)} at once, and the Nodes that fit have {there}; ask for less"
    pods, room = f"{shortage.needed:,} pods", f"{shortage.available:,}"
    if isinstance(shortage, TooFewSlots):
        return f"{pods} run at once, and by {plain(shortage.resource)} the Nodes hold {room} whole ones; resize them"
    if shortage.port:
        return f"{pods} each need host port {shortage.port} on a Node of their own, and {room} fit; use fewer"
    place = "Node" if shortage.topology_key == HOSTNAME else plain(shortage.topology_key.rpartition("/")[2])
    return f"anti-affinity gives each of {pods} its own {place}, and only {room} fit; make it preferred"
