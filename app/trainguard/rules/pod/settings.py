"""Pod-level settings that the API server will refuse."""

from collections.abc import Iterator

from trainguard.findings import Problem
from trainguard.resources.kube.pod_spec import Toleration
from trainguard.resources.workloads import Workload
from trainguard.rules.conditions import has_pod_options
from trainguard.rules.formats import case_fix, is_dns_subdomain, is_label_value, is_qualified_name, unknown_value
from trainguard.rules.registry import DENY, WORKLOADS, rule
from trainguard.text import quote, suggest

_DNS_POLICIES = ("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
# Lt and Gt are behind a feature gate.
_OPERATORS = ("Equal", "Exists", "Lt", "Gt")
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_LABEL_FIX = 'use at most 63 letters, digits, "-", "_" and "."'


@rule("label-invalid", DENY, *WORKLOADS, per_template=True)
def label_invalid(workload: Workload) -> Iterator[Problem]:
    """A pod template has a label, node selector or annotation key of an invalid form.

    Every pod is refused.

    Fix: Use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end.
    """
    for pods in workload.pod_sets:
        metadata = pods.template.metadata
        for key, value in (*metadata.labels.items(), *pods.spec.node_selector.items()):
            if not is_qualified_name(key) or not is_label_value(value):
                section = ("metadata", "labels") if metadata.labels.get(key) == value else ("spec", "nodeSelector")
                message = f"{quote(key)}: {quote(value)} is not a valid label, so the pod is refused; {_LABEL_FIX}"
                yield Problem(pods.template_at(*section, key), message)
        for key in metadata.annotations or ():
            if not is_qualified_name(key.lower()):
                message = f"{quote(key)} is not a valid annotation key, so the pod is refused; {_LABEL_FIX}"
                yield Problem(pods.template_at("metadata", "annotations", key), message)


@rule("pod-setting-invalid", DENY, *WORKLOADS, per_template=True, when=has_pod_options)
def pod_setting_invalid(workload: Workload) -> Iterator[Problem]:
    """`dnsPolicy` has an unknown value, or `serviceAccountName` is no valid name.

    Every pod is refused.

    Fix: Correct the value.
    """
    for pods in workload.pod_sets:
        if (policy := pods.spec.dns_policy) and policy not in _DNS_POLICIES:
            yield unknown_value(pods.spec_at("dnsPolicy"), policy, _DNS_POLICIES, "the pod is refused")
        if (account := pods.spec.service_account_name) and not is_dns_subdomain(account):
            message = f"{quote(account)} cannot name a ServiceAccount, so the pod is refused; correct it"
            yield Problem(pods.spec_at("serviceAccountName"), message)


@rule("toleration-invalid", DENY, *WORKLOADS, per_template=True, when=has_pod_options)
def toleration_invalid(workload: Workload) -> Iterator[Problem]:
    """A toleration has an unknown operator or effect, or parts that do not go together.

    Every pod is refused.

    Fix: Use Equal with a key and a value, or Exists with no value.
    """
    for pods in workload.pod_sets:
        for i, toleration in enumerate(pods.spec.tolerations):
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
