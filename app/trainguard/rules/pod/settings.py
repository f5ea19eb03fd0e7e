"""Pod-level settings that the API server will refuse."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from msgspec import to_builtins

from trainguard.edits import FieldPath
from trainguard.findings import Problem
from trainguard.kube.names import LABEL_FIX, is_dns_subdomain, is_label_value, is_qualified_name
from trainguard.kube.pods import Toleration
from trainguard.resources.jobsets import ReplicatedJob
from trainguard.resources.kinds import JOBSET
from trainguard.resources.schema import Shape, shape_at
from trainguard.rules.pod.refusals import may_not_reach_a_pod, refusal_rule
from trainguard.rules.pod.volumes import mounted_volumes
from trainguard.rules.registry import DENY, WORKLOADS, rule
from trainguard.rules.wording import case_fix, is_placeholder, near, unknown_value
from trainguard.text import quote, suggest
from trainguard.workloads.base import PodSet

_DNS_POLICIES = ("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
# Lt and Gt are behind a feature gate.
_OPERATORS = ("Equal", "Exists", "Lt", "Gt")
# Some supported release of Kubernetes has these behind a closed gate, or some supported CRD prunes them.
_NEWER_FIELDS = frozenset(("appArmorProfile", "clusterTrustBundle", "image", "procMount", "supplementalGroupsPolicy"))
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


@refusal_rule("label-invalid", node=PodSet)
def label_invalid(pods: PodSet) -> Iterator[Problem]:
    """A pod template has a label, node selector or annotation key of an invalid form.

    Every pod is refused.

    Fix: Use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end.
    """
    metadata = pods.template.metadata
    for key, value in (*metadata.labels.items(), *pods.pod.node_selector.items()):
        if not is_qualified_name(key) or not is_label_value(value):
            section = ("metadata", "labels") if metadata.labels.get(key) == value else ("spec", "nodeSelector")
            message = f"{quote(key)}: {quote(value)} is not a valid label, so the pod is refused; {LABEL_FIX}"
            # The controller overwrites the labels that are its own.
            if "labels" not in section or key not in pods.identity().labels:
                yield Problem(pods.template_at(*section, key), message)
    for key in metadata.annotations or ():
        if not is_qualified_name(key.lower()):
            message = f"{quote(key)} is not a valid annotation key, so the pod is refused; {LABEL_FIX}"
            yield Problem(pods.template_at("metadata", "annotations", key), message)


@refusal_rule("pod-setting-invalid", node=PodSet)
def pod_setting_invalid(pods: PodSet) -> Iterator[Problem]:
    """`dnsPolicy` has an unknown value, or `serviceAccountName` is no valid name.

    Every pod is refused. An MPIJob v1 launcher's account only warns, since training-operator 1.7 replaces it.

    Fix: Correct the value.
    """
    if (policy := pods.pod.dns_policy) and policy not in _DNS_POLICIES:
        yield unknown_value(pods.spec_at("dnsPolicy"), policy, _DNS_POLICIES, "the pod is refused")
    if (account := pods.pod.service_account_name) and not is_dns_subdomain(account):
        message = f"{quote(account)} cannot name a ServiceAccount, so the pod is refused; correct it"
        yield Problem(pods.spec_at("serviceAccountName"), message, only_warns=pods.makes_own_account)


@refusal_rule("toleration-invalid", node=PodSet)
def toleration_invalid(pods: PodSet) -> Iterator[Problem]:
    """A toleration has an unknown operator or effect, or parts that do not go together.

    Every pod is refused.

    Fix: Use Equal with a key and a value, or Exists with no value.
    """
    for i, toleration in enumerate(pods.pod.tolerations):
        if fault := _toleration_fault(toleration):
            place = pods.spec_at("tolerations", i)
            fix = (
                *case_fix((*place.path, "operator"), toleration.operator, _OPERATORS),
                *case_fix((*place.path, "effect"), toleration.effect, _EFFECTS),
            )
            yield Problem(place, f"the pod is refused, since {fault}", fix=fix)


def _toleration_fault(toleration: Toleration) -> str | None:
    operator, effect = toleration.operator, toleration.effect
    if operator and operator not in _OPERATORS:
        return f"{quote(operator)} is no toleration operator; {suggest(operator, _OPERATORS[:2])}"
    if effect and effect not in _EFFECTS:
        return f"{quote(effect)} is no toleration effect; {suggest(effect, _EFFECTS)}"
    if operator == "Exists" and toleration.value:
        return "a toleration with Exists has a value; remove it, or use Equal"
    if operator != "Exists" and not toleration.key:
        return "a toleration has no key; add one, or use Exists"
    return None


@rule("pod-value-unknown", DENY, *WORKLOADS, node=PodSet, is_fallback=True)
def pod_value_unknown(pods: PodSet) -> Iterator[Problem]:
    """A field of a pod or Job template has a value that Kubernetes does not know, such as `medium: memory`.

    The CRD takes any text, so the job is stored and its pods never start. A value that is near no known one is a
    warning, since a newer Kubernetes may have it. So is a field that an older Kubernetes or CRD drops, and the
    `medium` of a volume that nothing mounts.

    Fix: Use a value that the message names. They are case-sensitive.
    """
    job, pod = _limited_fields()
    written = to_builtins(pods.template.spec)
    unknown = [(pods.spec_at(*path), value, known) for path, value, known in _unknown_values(written, pod)]
    if isinstance(step := pods.written, ReplicatedJob):
        unknown += [
            (step.job_at(*path), value, known)
            for path, value, known in _unknown_values(to_builtins(step.written.template.spec), job)
        ]
    mounted = mounted_volumes(pods.containers) if unknown else set()
    for place, value, known in unknown:
        meant = near(value, known).words
        problem = unknown_value(place, value, meant or known, "no pod starts")
        may_run = not meant or _may_go_unread(pods, place.path, mounted) or may_not_reach_a_pod(pods, problem)
        yield problem._replace(only_warns=may_run)


def _may_go_unread(pods: PodSet, path: FieldPath, mounted: set[str]) -> bool:
    match path:
        case (*_, "volumes", int(position), "emptyDir", "medium"):
            # Only the kubelet reads it, as it mounts the volume.
            return pods.pod.volumes[position].name not in mounted
    return not _NEWER_FIELDS.isdisjoint(path)


class _Limited(NamedTuple):
    """The values that a field allows, or its parts that limit theirs."""

    values: tuple[str, ...]
    # By key, which is 0 for a list's items.
    parts: dict[str | int, "_Limited"]


@cache
def _limited_fields() -> tuple[_Limited, _Limited]:
    """Those of a batch Job's own spec, and those of a pod's."""

    def limited(shape: Shape | None) -> _Limited:
        keys: list[str | int] = [*(key for key in shape.fields if key != "template"), 0] if shape else []
        parts = {key: limited(shape.part(key)) for key in keys if shape}
        return _Limited(shape.pod_values if shape else (), {key: part for key, part in parts.items() if any(part)})

    job = ("spec", "replicatedJobs", 0, "template", "spec")
    return limited(shape_at(JOBSET, job)), limited(shape_at(JOBSET, (*job, "template", "spec")))


def _unknown_values(value: Any, field: _Limited, path: FieldPath = ()) -> list[tuple[FieldPath, str, tuple[str, ...]]]:
    if field.values:
        # The medium HugePages may name a size.
        is_known = not isinstance(value, str) or value in ("", *field.values) or value.startswith("HugePages-")
        return [] if is_known or is_placeholder(value) else [(path, value, field.values)]
    unknown = []
    if isinstance(value, dict):
        for key, inside in value.items():
            if key in field.parts and inside:
                unknown += _unknown_values(inside, field.parts[key], (*path, key))
    elif isinstance(value, (list, tuple)) and 0 in field.parts:
        for position, item in enumerate(value):
            unknown += _unknown_values(item, field.parts[0], (*path, position))
    return unknown
