"""Pod-level settings that the API server will refuse."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from trainguard.edits import FieldPath
from trainguard.findings import Problem
from trainguard.kube.names import LABEL_FIX, is_dns_subdomain, is_label_value, is_qualified_name
from trainguard.kube.pods import Toleration
from trainguard.kube.views import View, attributes
from trainguard.resources.jobsets import ReplicatedJob
from trainguard.resources.kinds import JOBSET
from trainguard.resources.schema import Shape, shape_at
from trainguard.rules.registry import DENY, WORKLOADS, rule
from trainguard.rules.spelling import is_placeholder, near
from trainguard.rules.wording import case_fix, unknown_value
from trainguard.text import quote, suggest
from trainguard.workloads.base import PodSet

_DNS_POLICIES = ("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
# Lt and Gt are behind a feature gate.
_OPERATORS = ("Equal", "Exists", "Lt", "Gt")
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


@rule("label-invalid", DENY, *WORKLOADS, node=PodSet)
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
            yield Problem(pods.template_at(*section, key), message)
    for key in metadata.annotations or ():
        if not is_qualified_name(key.lower()):
            message = f"{quote(key)} is not a valid annotation key, so the pod is refused; {LABEL_FIX}"
            yield Problem(pods.template_at("metadata", "annotations", key), message)


@rule("pod-setting-invalid", DENY, *WORKLOADS, node=PodSet)
def pod_setting_invalid(pods: PodSet) -> Iterator[Problem]:
    """`dnsPolicy` has an unknown value, or `serviceAccountName` is no valid name.

    Every pod is refused.

    Fix: Correct the value.
    """
    if (policy := pods.pod.dns_policy) and policy not in _DNS_POLICIES:
        yield unknown_value(pods.spec_at("dnsPolicy"), policy, _DNS_POLICIES, "the pod is refused")
    if (account := pods.pod.service_account_name) and not is_dns_subdomain(account):
        message = f"{quote(account)} cannot name a ServiceAccount, so the pod is refused; correct it"
        yield Problem(pods.spec_at("serviceAccountName"), message)


@rule("toleration-invalid", DENY, *WORKLOADS, node=PodSet)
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
    warning, since a newer Kubernetes may have it.

    Fix: Use a value that the message names. They are case-sensitive.
    """
    job, template = _limited_fields()
    unknown = [(pods.template_at(*path), *rest) for path, rest in _unknown_values(pods.template, template, ())]
    if isinstance(step := pods.written, ReplicatedJob):
        unknown += [(step.job_at(*path), *rest) for path, rest in _unknown_values(step.written.template.spec, job, ())]
    for place, value, known in unknown:
        meant = near(value, known).words
        yield unknown_value(place, value, meant or known, "no pod starts")._replace(only_warns=not meant)


class _Limited(NamedTuple):
    """The values that a field allows, or its parts that limit theirs."""

    values: tuple[str, ...]
    parts: dict[str | int, "_Limited"]


@cache
def _limited_fields() -> tuple[_Limited, _Limited]:
    """Those of a batch Job's own spec, and those of a pod template."""

    def limited(shape: Shape | None) -> _Limited:
        keys: list[str | int] = [*shape.fields, 0] if shape else []
        parts = {key: limited(shape.part(key)) for key in keys if shape}
        return _Limited(shape.pod_values if shape else (), {key: part for key, part in parts.items() if any(part)})

    job = limited(shape_at(JOBSET, ("spec", "replicatedJobs", 0, "template", "spec")))
    return job, job.parts.pop("template")


def _unknown_values(
    value: Any, field: _Limited, path: FieldPath
) -> Iterator[tuple[FieldPath, tuple[str, tuple[str, ...]]]]:
    if isinstance(value, str):
        # The medium HugePages may name a size.
        if (
            field.values
            and value not in field.values
            and not value.startswith("HugePages-")
            and not is_placeholder(value)
        ):
            yield path, (value, field.values)
    elif isinstance(value, tuple | list):
        for position, item in enumerate(value if 0 in field.parts else ()):
            yield from _unknown_values(item, field.parts[0], (*path, position))
    elif isinstance(value, View | dict):
        names = attributes(type(value)) if isinstance(value, View) else {}
        for key, part in field.parts.items():
            if inside := value.get(key) if isinstance(value, dict) else getattr(value, names.get(key, ""), None):
                yield from _unknown_values(inside, part, (*path, key))
