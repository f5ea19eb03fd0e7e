"""Pod validation, and the API server's warnings."""

import re
from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import value_at
from trainguard.findings import Problem, Severity, field_name
from trainguard.resources.cluster.pods import BuiltPod, built_pods
from trainguard.resources.cluster.rehearsals import Refusal, Refuser, Remark, rehearsals
from trainguard.resources.workloads import PodSet, Workload
from trainguard.rules.cluster.rehearsal.security import violations
from trainguard.rules.cluster.rehearsal.telling import (
    is_told,
    manifest_findings,
    place_in,
    problem_of,
    refusals_by,
    rehearsal_rule,
    relayed,
)
from trainguard.rules.cluster.rehearsal.tracing import bad_value, defaulted_limit, written_path
from trainguard.rules.registry import DENY, WARN
from trainguard.text import quote

_REFUSED = "the API server refuses the pod"
_WARNS = "the API server warns about the pod"
_SECURITY_WARNING = re.compile(r'would violate PodSecurity "([^"]*)": (.*)', re.DOTALL)
_POLICY_WARNING = re.compile(r"Validation failed for ValidatingAdmissionPolicy '([^']*)' with binding '[^']*': (.*)")
# A regular expression that repeats the sentence before it, and a dump of a Go struct.
_NOISE = re.compile(r" \(e\.g\. .*regex used for validation is '.*'\)|^Invalid value: (\[\])?(\w+\.\w+)?\[?\{.*[}\]]: ")


@rehearsal_rule("pod-invalid", DENY)
def pod_invalid(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, the API server finds a pod invalid.

    The controller's create fails in the same way, and the job sits with no pods. It only warns if the fault is in
    something that a controller or webhook adds.

    Fix: Correct the field that the message names.
    """
    for pods, refusal in refusals_by(Refuser.DECODING, workload, context):
        if not _is_denied_already(workload, context):
            fault = f"the API server cannot read the pod: {relayed(refusal.text)}"
            yield problem_of(pods, refusal, pods.template_at(), fault, "correct that value", _REFUSED)
    for pods, refusal in refusals_by(Refuser.VALIDATION, workload, context):
        problems = (_invalid_field(workload, pods, refusal, cause, context) for cause in refusal.causes)
        # A limit is copied to its request, and then both are refused.
        yield from dict.fromkeys(filter(None, problems))


def _invalid_field(
    workload: Workload, pods: PodSet, refusal: Refusal, cause: Remark, context: Context[Any]
) -> Problem | None:
    built = built_pods(workload, context)[pods]
    if defaulted_limit(cause, built) or _follows_from_another(cause, built):
        return None
    text, path = relayed(_NOISE.sub("", cause.text[:4000])), written_path(cause, built)
    if path is None:
        if _is_denied_already(workload, context):
            return None
        fault = f"{_REFUSED} for its {field_name(cause.path)}, which a controller or webhook sets: {text}"
        return Problem(pods.template_at(), f"{fault}; tell your platform team", only_warns=True, redacted=_REFUSED)
    if is_told(workload, pods, path, context, denies=refusal.is_certain):
        return None
    fault, fix = f"{_REFUSED}: {text}", "correct it"
    if "volumeMounts" in path and text.startswith("Not found"):
        fault, fix = f"there is no volume {quote(bad_value(cause) or '')}, so {_REFUSED}", "add it to volumes"
    elif "Limit must be set" in text:
        fault, fix = f"a device or huge pages have a request but no limit, so {_REFUSED}", "put them under limits"
    return problem_of(pods, refusal, place_in(pods, path), fault, fix, _REFUSED)


def _follows_from_another(cause: Remark, built: BuiltPod) -> bool:
    """Mounts do not find a volume that has a fault, and a request that is only a copy shares its limit's fault."""
    match cause.path:
        case (*_, "volumeMounts" | "volumeDevices", int(), "name") if cause.text.startswith("Not found"):
            return any(
                value_at(volume, ("name",)) == bad_value(cause) for volume in built.pod["spec"].get("volumes") or ()
            )
        case (*resources, "requests", name):
            is_copy = value_at(built.pod, cause.path) is None
            return is_copy and value_at(built.pod, (*resources, "limits", name)) is not None
    return False


def _is_denied_already(workload: Workload, context: Context[Any]) -> bool:
    """A fault of the job's name or of a role shows in the pod, at a field that the job does not have."""
    return any(finding.severity is Severity.DENY for finding in context.derived(manifest_findings, workload))


@rehearsal_rule("pod-warning", WARN)
def pod_warning(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """In a rehearsal, the API server warns about a pod.

    It may be its own warning, as for `memory: 100m` or a deprecated label, or one from Pod Security, a policy or a
    webhook. Otherwise only the controller would see it.

    Fix: Do as the warning says.
    """
    for pods, rehearsal in rehearsals(workload, context).items():
        template = built_pods(workload, context)[pods].template
        for path, text, is_injected in rehearsal.warnings:
            is_written = not is_injected and value_at(template, path) is not None
            if is_written and not (path and is_told(workload, pods, path, context, denies=False)):
                yield Problem(place_in(pods, path), _warning_text(text), only_warns=True, redacted=_WARNS)


def _warning_text(text: str) -> str:
    if security := _SECURITY_WARNING.match(text):
        names = ", ".join(violation.name.partition(" != ")[0] for violation in violations(security[2]))
        return f"Pod Security {quote(security[1])} warns of {relayed(names)}"
    if policy := _POLICY_WARNING.match(text):
        return f"policy {quote(policy[1])} warns: {relayed(policy[2])}"
    return f"the API server warns: {relayed(text)}"
