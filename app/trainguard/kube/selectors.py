"""Evaluating label selectors, and reading a pod's affinity."""

from collections.abc import Mapping

from trainguard.kube.affinity import LabelSelector, NodeSelectorTerm, PodAffinity, PodAffinityTerm, Requirement
from trainguard.kube.pods import PodSpec

HOSTNAME = "kubernetes.io/hostname"
_NO_AFFINITY = PodAffinity()


def accepts(requirement: Requirement, value: str | None) -> bool:
    """`value` is None if there is no such label."""
    match requirement.operator:
        case "In":
            return value in requirement.values
        case "NotIn":
            return value not in requirement.values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    return False


def equalities(labels: Mapping[str, str]) -> list[Requirement]:
    return [Requirement(key, "In", (value,)) for key, value in labels.items()]


def requirements_of(selector: LabelSelector) -> list[Requirement]:
    return [*equalities(selector.match_labels), *selector.match_expressions]


def required_node_terms(spec: PodSpec) -> tuple[NodeSelectorTerm, ...]:
    required = spec.affinity and spec.affinity.node_affinity and spec.affinity.node_affinity.required
    return required.node_selector_terms if required else ()


def pod_affinity(spec: PodSpec) -> PodAffinity:
    return (spec.affinity and spec.affinity.pod_affinity) or _NO_AFFINITY


def pod_anti_affinity(spec: PodSpec) -> PodAffinity:
    return (spec.affinity and spec.affinity.pod_anti_affinity) or _NO_AFFINITY


def looks_at_other_namespaces(term: PodAffinityTerm) -> bool:
    return bool(term.namespaces) or term.namespace_selector is not None
