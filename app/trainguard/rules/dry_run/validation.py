"""Pod validation, and the API server's warnings."""

import re
from collections.abc import Iterator

from trainguard.findings import Problem, field_name
from trainguard.kube.views import field_at
from trainguard.queries.dry_run import Refusal, Rehearsal, RejectedBy, StatusCause
from trainguard.rules.dry_run.admission import violations
from trainguard.rules.dry_run.refusals import (
    bad_value,
    defaulted_limit,
    in_field,
    place_in,
    problem_of,
    rehearsal_rule,
    relayed,
    written_path,
)
from trainguard.rules.registry import DENY, WARN, Symptom
from trainguard.text import quote
from trainguard.workloads.base import PodSet

_REFUSED = "the API server refuses the pod"
_WARNS = "the API server warns about the pod"
_SECURITY_WARNING = re.compile(r'would violate PodSecurity "([^"]*)": (.*)', re.DOTALL)
_POLICY_WARNING = re.compile(r"Validation failed for ValidatingAdmissionPolicy '([^']*)' with binding '[^']*': (.*)")
# A regular expression that repeats the sentence before it, and a dump of a Go struct.
_NOISE = re.compile(r" \(e\.g\. .*regex used for validation is '.*'\)|^Invalid value: (\[\])?(\w+\.\w+)?\[?\{.*[}\]]: ")


@rehearsal_rule("pod-invalid", DENY, is_fallback=True)
def pod_invalid(pods: PodSet, rehearsal: Rehearsal) -> Iterator[Problem]:
    """In a rehearsal, the API server finds a pod invalid.

    The controller's create fails in the same way, and the job sits with no pods. It only warns if the fault is in
    something that a controller or webhook adds.

    Fix: Correct the field that the message names.
    """
    for refusal in rehearsal.refusals_by(RejectedBy.DECODING):
        fault = f"the API server cannot read the pod: {relayed(refusal.text)}"
        yield problem_of(pods, refusal, pods.template_at(), fault, "correct that value", _REFUSED)._replace(extent=())
    for refusal in rehearsal.refusals_by(RejectedBy.VALIDATION):
        problems = (_invalid_field(pods, refusal, cause) for cause in refusal.causes)
        # A limit is copied to its request, and then both are refused.
        yield from dict.fromkeys(filter(None, problems))


def _invalid_field(pods: PodSet, refusal: Refusal, cause: StatusCause) -> Problem | None:
    if defaulted_limit(cause, pods) or _follows_from_another(cause, pods):
        return None
    text, path = relayed(_NOISE.sub("", cause.text[:4000])), written_path(cause, pods)
    if path is None:
        # A fault of the job's name or of a role shows in the pod, at a field that the job does not have.
        fault = f"{_REFUSED} for its {field_name(cause.path)}, which a controller or webhook sets: {text}"
        return Problem(pods.template_at(), f"{fault}; tell your platform team", True, redacted=_REFUSED, extent=())
    fault, fix = f"{_REFUSED}: {text}", "correct it"
    if "volumeMounts" in path and text.startswith("Not found"):
        fault, fix = f"there is no volume {quote(bad_value(cause) or '')}, so {_REFUSED}", "add it to volumes"
    elif "Limit must be set" in text:
        fault, fix = f"a device or huge pages have a request but no limit, so {_REFUSED}", "put them under limits"
    return in_field(problem_of(pods, refusal, place_in(pods, path), fault, fix, _REFUSED), pods)


def _follows_from_another(cause: StatusCause, pods: PodSet) -> bool:
    """Mounts do not find a volume that has a fault, and a request that is only a copy shares its limit's fault."""
    match cause.path:
        case (*_, "volumeMounts" | "volumeDevices", int(), "name") if cause.text.startswith("Not found"):
            return any(volume.name == bad_value(cause) for volume in pods.pod.volumes)
        case (*resources, "requests", name):
            is_copy = field_at(pods.first_pod, cause.path) is None
            return is_copy and field_at(pods.first_pod, (*resources, "limits", name)) is not None
    return False


@rehearsal_rule("pod-warning", WARN, is_fallback=True, symptom=Symptom.NONE)
def pod_warning(pods: PodSet, rehearsal: Rehearsal) -> Iterator[Problem]:
    """In a rehearsal, the API server warns about a pod.

    It may be its own warning, as for `memory: 100m` or a deprecated label, or one from Pod Security, a policy or a
    webhook. Otherwise only the controller would see it.

    Fix: Do as the warning says.
    """
    for path, text, is_injected in rehearsal.warnings:
        if not is_injected and field_at(pods.template, path) is not None:
            problem = Problem(place_in(pods, path), _warning_text(text), only_warns=True, redacted=_WARNS)
            # One that names no field is told by no other rule.
            yield in_field(problem, pods) if path else problem._replace(extent=pods.template_at("").path)


def _warning_text(text: str) -> str:
    if security := _SECURITY_WARNING.match(text):
        names = ", ".join(violation.name.partition(" != ")[0] for violation in violations(security[2]))
        return f"Pod Security {quote(security[1])} warns of {relayed(names)}"
    if policy := _POLICY_WARNING.match(text):
        return f"policy {quote(policy[1])} warns: {relayed(policy[2])}"
    return f"the API server warns: {relayed(text)}"
