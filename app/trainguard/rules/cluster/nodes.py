"""A pod that no Node would take. No message names a Node, or gives a taint's value."""

from collections.abc import Iterator, Sequence
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.resources.cluster.gangs import is_size_in_question
from trainguard.resources.cluster.nodes import CORDON, Fleet, Nodes, NodeSet
from trainguard.resources.cluster.pods import pod_sets_to_check
from trainguard.resources.cluster.rehearsals import rehearsal_questions
from trainguard.resources.cluster.scheduling import Placement, placements_of
from trainguard.resources.cluster.selectors import HOSTNAME, equalities, required_node_terms
from trainguard.resources.kube.affinity import Requirement
from trainguard.resources.questions import Question
from trainguard.resources.workloads import PodSet, Workload
from trainguard.rules.cluster.wording import did_you_mean, from_scheduler, needed, offered, resources_at
from trainguard.rules.registry import POD_MAKERS, WARN, rule
from trainguard.text import plain, quote

_AUTOSCALER = "(an autoscaler may still add one)"
# Explaining a miss is slow, and so many warnings are all that anyone reads.
_MAX_EXPLAINED = 16
# A label with more values than this tells Nodes apart, and a suggestion could name one.
_MAX_SUGGESTED_VALUES = 100
_SPELT_IN_THE_MANIFEST = ("resource-invalid", "affinity-invalid")


def ask_for_nodes(workload: Workload, context: Context[Any]) -> list[Question[Any]]:
    return [Nodes(), *rehearsal_questions(workload, context)] if is_size_in_question(workload, context) else []


@rule("no-node-fits", WARN, *POD_MAKERS, asks=ask_for_nodes)
def no_node_fits(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """No Node of the cluster could run a pod, even if it were empty.

    Its resources, selector or affinity match none, or those that match are tainted or cordoned. The pod stays
    Pending, while the job's other pods hold their GPUs. It only warns, since an autoscaler may add such a Node.

    Fix: Ask for what a Node can allocate, correct the selector, or tolerate the taint.
    """
    fleet, placements = context.answers.get(Nodes()), placements_of(workload, context)
    if fleet is None or not placements:
        return
    homeless = [pods for pods in pod_sets_to_check(workload, context) if not placements[pods].fitting]
    told = {finding.path for finding in context.findings if finding.rule in _SPELT_IN_THE_MANIFEST}
    for pods in homeless[:_MAX_EXPLAINED]:
        placement = placements[pods]
        explain = _tainted if placement.large_enough else _too_small if placement.matching else _unmatched
        problem = explain(pods, placement, fleet)
        if not any(path[: len(problem.place.path)] == problem.place.path for path in told):
            yield problem._replace(message=f"{problem.message} {_AUTOSCALER}")


def _unmatched(pods: PodSet, placement: Placement, fleet: Fleet) -> Problem:
    spec = placement.pod.spec
    nodes = fleet.named([spec.node_name]) if spec.node_name else fleet.everything
    if not nodes:
        return Problem(pods.spec_at("nodeName"), "no Node has this name, so the pods never start; correct it")
    selector = equalities(spec.node_selector)
    if fault := _first_miss(selector, nodes, fleet):
        is_own = spec.node_selector == pods.spec.node_selector
        origin = "" if is_own else "with what admission adds to its selector, "
        return Problem(pods.spec_at("nodeSelector") if pods.spec.node_selector else pods.spec_at(), origin + fault)
    for requirement in selector:
        nodes &= fleet.meeting(requirement)
    terms = required_node_terms(spec)
    fault = _first_miss(terms[0].match_expressions, nodes, fleet) if len(terms) == 1 else None
    fault = fault or "no Node meets a term of the required affinity, so the pods stay Pending; loosen it"
    return Problem(pods.spec_at("affinity", "nodeAffinity") if pods.spec.affinity else pods.spec_at(), fault)


def _first_miss(requirements: Sequence[Requirement], nodes: NodeSet, fleet: Fleet) -> str | None:
    """A requirement that no Node meets, or else the one that none meets together with the others."""
    for requirement in requirements:
        if not fleet.meeting(requirement):
            return f"no Node has {_label(requirement, fleet)}; {_respelling(requirement, fleet) or 'correct it'}"
    for requirement in requirements:
        if not (nodes := nodes & fleet.meeting(requirement)):
            return f"no Node that matches otherwise has {_label(requirement, fleet)}; require less"
    return None


def _label(requirement: Requirement, fleet: Fleet) -> str:
    key = plain(requirement.key)
    if requirement.operator in ("In", "Exists", "Gt", "Lt") and requirement.key not in fleet.label_keys:
        return f"a label {key}"
    if requirement.operator == "In" and not _may_name_a_node(requirement.key, fleet):
        return f"{key}={plain(' or '.join(requirement.values[:3]))}"
    return f"the required {key}"


def _respelling(requirement: Requirement, fleet: Fleet) -> str | None:
    if requirement.key not in fleet.label_keys:
        return did_you_mean(requirement.key, [key for key in fleet.label_keys if _is_as_long(key, requirement.key)])
    if requirement.operator != "In" or _may_name_a_node(requirement.key, fleet):
        return None
    values = fleet.by_label(requirement.key)
    return next(filter(None, (did_you_mean(value, values) for value in requirement.values[:3])), None)


def _is_as_long(key: str, wanted: str) -> bool:
    """A cheap first sieve, since Nodes may have thousands of labels between them."""
    return abs(len(key) - len(wanted)) <= 3


def _may_name_a_node(key: str, fleet: Fleet) -> bool:
    values = fleet.by_label(key)
    return key.endswith(HOSTNAME) or len(values) > _MAX_SUGGESTED_VALUES or any(map(fleet.is_a_name, values))


def _too_small(pods: PodSet, placement: Placement, fleet: Fleet) -> Problem:
    """The first resource that no Node has enough of, or else the one that none has together with the others."""
    nodes, requests = placement.matching, placement.requests
    resource = next((name for name in requests if not nodes & fleet.with_at_least(name, requests[name])), None)
    which = "the largest matching Node"
    if resource is None:
        which = "the largest Node with enough of the rest"
        for resource, wanted in requests.items():
            if not (larger := nodes & fleet.with_at_least(resource, wanted)):
                break
            nodes = larger
    assert resource is not None  # every pod requests a slot
    name, most = plain(resource), max(value for value, those in fleet.by_amount(resource).items() if those & nodes)
    if resource not in fleet.resources:
        message = f"no Node has any {name}; {did_you_mean(resource, fleet.resources) or 'ask for what Nodes offer'}"
    else:
        has, asks = (from_scheduler(resource, value) for value in (most, requests[resource]))
        message = f"{which} has {offered(resource, has)} {name}, and a pod needs {needed(resource, asks)}; ask for less"
    return Problem(resources_at(pods, resource), message)


def _tainted(pods: PodSet, placement: Placement, _: Fleet) -> Problem:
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
