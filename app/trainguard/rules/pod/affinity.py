"""Affinities and spread constraints. A CRD takes any string or number in them, and a Pod does not."""

from collections.abc import Collection, Iterator

from trainguard.edits import FieldPath
from trainguard.findings import Problem
from trainguard.kube.affinity import (
    PREFERRED,
    REQUIRED,
    LabelSelector,
    NodeAffinity,
    NodeSelectorTerm,
    PodAffinity,
    PodAffinityTerm,
    Requirement,
)
from trainguard.kube.names import is_qualified_name
from trainguard.rules.pod.refusals import refusal_rule
from trainguard.rules.wording import unknown_value
from trainguard.text import quote
from trainguard.workloads.base import PodSet

_LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_NODE_OPERATORS = (*_LABEL_OPERATORS, "Gt", "Lt")
_FIELD_OPERATORS = ("In", "NotIn")
_SPREAD_ACTIONS = ("DoNotSchedule", "ScheduleAnyway")
_REFUSED = "the pod is refused"


@refusal_rule("affinity-invalid", node=PodSet, supersedes=("no-node-fits",))
def affinity_invalid(pods: PodSet) -> Iterator[Problem]:
    """An affinity or spread constraint has an unknown operator, the wrong number of values, a weight outside 1 to
    100, or no `topologyKey`.

    Every pod is refused. Operators are case-sensitive.

    Fix: Correct the value. `In` and `NotIn` need values, and `Exists` takes none.
    """
    if affinity := pods.pod.affinity:
        if affinity.node_affinity:
            yield from _node_affinity(pods, ("affinity", "nodeAffinity"), affinity.node_affinity)
        if affinity.pod_affinity:
            yield from _pod_affinity(pods, ("affinity", "podAffinity"), affinity.pod_affinity)
        if affinity.pod_anti_affinity:
            yield from _pod_affinity(pods, ("affinity", "podAntiAffinity"), affinity.pod_anti_affinity)
    for i, spread in enumerate(pods.pod.topology_spread_constraints):
        path = ("topologySpreadConstraints", i)
        if spread.max_skew < 1:
            yield _refused(pods, (*path, "maxSkew"), f"maxSkew is {spread.max_skew}", "set 1 or more")
        if not spread.topology_key:
            yield _refused(pods, (*path, "topologyKey"), "topologyKey is empty", "name a Node label")
        if (action := spread.when_unsatisfiable) not in _SPREAD_ACTIONS:
            yield unknown_value(pods.spec_at(*path, "whenUnsatisfiable"), action, _SPREAD_ACTIONS, _REFUSED)
        yield from _selector(pods, (*path, "labelSelector"), spread.label_selector)


def _node_affinity(pods: PodSet, path: FieldPath, affinity: NodeAffinity) -> Iterator[Problem]:
    if affinity.required:
        terms = (*path, REQUIRED, "nodeSelectorTerms")
        if not affinity.required.node_selector_terms:
            yield _refused(pods, terms, "there is no term", "add one")
        for i, term in enumerate(affinity.required.node_selector_terms):
            yield from _node_term(pods, (*terms, i), term)
    for i, preference in enumerate(affinity.preferred):
        yield from _weight(pods, (*path, PREFERRED, i), preference.weight)
        yield from _node_term(pods, (*path, PREFERRED, i, "preference"), preference.preference)


def _node_term(pods: PodSet, path: FieldPath, term: NodeSelectorTerm) -> Iterator[Problem]:
    for i, requirement in enumerate(term.match_expressions):
        yield from _requirement(pods, (*path, "matchExpressions", i), requirement, _NODE_OPERATORS)
    for i, requirement in enumerate(term.match_fields):
        yield from _requirement(pods, (*path, "matchFields", i), requirement, _FIELD_OPERATORS)


def _pod_affinity(pods: PodSet, path: FieldPath, affinity: PodAffinity) -> Iterator[Problem]:
    for i, term in enumerate(affinity.required):
        yield from _pod_term(pods, (*path, REQUIRED, i), term)
    for i, preference in enumerate(affinity.preferred):
        yield from _weight(pods, (*path, PREFERRED, i), preference.weight)
        yield from _pod_term(pods, (*path, PREFERRED, i, "podAffinityTerm"), preference.pod_affinity_term)


def _pod_term(pods: PodSet, path: FieldPath, term: PodAffinityTerm) -> Iterator[Problem]:
    if not is_qualified_name(term.topology_key):
        fault = f"the topologyKey {quote(term.topology_key)} is no label name"
        yield _refused(pods, (*path, "topologyKey"), fault, "use one like kubernetes.io/hostname")
    yield from _selector(pods, (*path, "labelSelector"), term.label_selector)
    yield from _selector(pods, (*path, "namespaceSelector"), term.namespace_selector)


def _selector(pods: PodSet, path: FieldPath, selector: LabelSelector | None) -> Iterator[Problem]:
    for i, requirement in enumerate(selector.match_expressions if selector else ()):
        yield from _requirement(pods, (*path, "matchExpressions", i), requirement, _LABEL_OPERATORS)


def _requirement(pods: PodSet, path: FieldPath, given: Requirement, operators: Collection[str]) -> Iterator[Problem]:
    operator, count = given.operator, len(given.values)
    if operator not in operators:
        yield unknown_value(pods.spec_at(*path, "operator"), operator, operators, _REFUSED)
    elif operator in ("In", "NotIn") and not count:
        yield _refused(pods, (*path, "values"), f"{operator} has no values", "list some")
    elif operator in ("Exists", "DoesNotExist") and count:
        yield _refused(pods, (*path, "values"), f"{operator} has values", "remove them, or use In")
    elif operator in ("Gt", "Lt") and count != 1:
        yield _refused(pods, (*path, "values"), f"{operator} has {count} values", "give it one")
    if not is_qualified_name(given.key):
        yield _refused(pods, (*path, "key"), f"{quote(given.key)} is no label name", "correct it")


def _weight(pods: PodSet, path: FieldPath, weight: int) -> Iterator[Problem]:
    if not 1 <= weight <= 100:
        yield _refused(pods, (*path, "weight"), f"the weight is {weight}", "use 1 to 100")


def _refused(pods: PodSet, path: FieldPath, fault: str, fix: str) -> Problem:
    return Problem(pods.spec_at(*path), f"{fault}, so {_REFUSED}; {fix}")
