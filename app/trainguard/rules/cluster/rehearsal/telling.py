"""From a rehearsed pod back to the job: its refusals, their places, and whether the manifest has shown them already."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from trainguard.context import Context
from trainguard.edits import FieldPath
from trainguard.findings import Finding, Place, Problem, Severity
from trainguard.resources.cluster.rehearsals import Refusal, Refuser, rehearsal_questions, rehearsals
from trainguard.resources.workloads import PodSet, Workload
from trainguard.rules.registry import POD_MAKERS, RULES, Check, rule
from trainguard.text import printable, shorten

CONTAINER_LISTS = ("containers", "initContainers")
_MAX_TEXT_LENGTH = 400
_ADDRESS = re.compile(
    r"(\b\w+://)?((?<![\w.-])[\w.-]+\.svc(\.[\w.]+)?(?![\w-])|\b[0-9]{1,3}(\.[0-9]{1,3}){3}:[0-9]+|\[[0-9a-f:]+\]:[0-9]+)"
    r"[^\s\"']*"
)


def rehearsal_rule(rule_id: str, severity: Severity) -> Callable[[Check], Check]:
    return rule(rule_id, severity, *POD_MAKERS, asks=rehearsal_questions)


def refusals_by(refuser: Refuser, workload: Workload, context: Context[Any]) -> Iterator[tuple[PodSet, Refusal]]:
    for pods, rehearsal in rehearsals(workload, context).items():
        yield from ((pods, refusal) for refusal in rehearsal.refusals if refusal.by is refuser)


def relayed(text: str) -> str:
    """The cluster's own words, on one line and without the address of any webhook."""
    line = " ".join(_ADDRESS.sub("<address>", text[: 10 * _MAX_TEXT_LENGTH]).split())
    return shorten(printable(line), _MAX_TEXT_LENGTH).rstrip(".")


def problem_of(pods: PodSet, refusal: Refusal, place: Place, fault: str, fix: str, redacted: str = "") -> Problem:
    """It only warns if another release or setting of the controller would make a pod that is not refused so."""
    if refusal.is_certain:
        return Problem(place, f"{fault}; {fix}", redacted=redacted)
    if pods.replaced_resources:
        return Problem(place, f"from Trainer 2.3, {fault}; {fix}", only_warns=True, redacted=redacted)
    cause = "for the operator's init-pytorch"
    message = f"{cause}, {fault}; have that container replaced"
    return Problem(pods.at(), message, only_warns=True, redacted=redacted and f"{cause}, {redacted}")


def place_in(pods: PodSet, path: FieldPath) -> Place:
    """`path` leads into the pod template."""
    match path:
        case ("spec", "containers" | "initContainers" as field, int(position), *inside):
            listed = pods.spec.containers if field == "containers" else pods.spec.init_containers
            return pods.container_at(listed[position], *inside) if position < len(listed) else pods.spec_at()
    return pods.template_at(*path)


def split_at_field(path: FieldPath) -> tuple[FieldPath, FieldPath]:
    """The path to a field of a container, or else of the pod, and the rest."""
    length = 4 if len(path) > 1 and path[1] in CONTAINER_LISTS else 2
    return path[:length], path[length:]


def manifest_findings(workload: Workload, context: Context[Any]) -> list[Finding]:
    return [finding for finding in context.findings if not RULES[finding.rule].asks]


def is_told(workload: Workload, pods: PodSet, path: FieldPath, context: Context[Any], denies: bool) -> bool:
    """Whether a manifest rule has named this field of the template. A warning does not stand in for a denial, unless
    the team has lowered its rule."""
    field, inside = split_at_field(path)
    for finding, told_inside in context.derived(_told_fields, workload).get((pods, field), ()):
        is_other_entry = inside and told_inside and isinstance(inside[0], int) and inside[0] != told_inside[0]
        counts = not denies or finding.severity is Severity.DENY or finding.rule in context.policy.severities
        if counts and not is_other_entry:
            return True
    return False


def _told_fields(
    workload: Workload, context: Context[Any]
) -> dict[tuple[PodSet, FieldPath], list[tuple[Finding, FieldPath]]]:
    told: dict[tuple[PodSet, FieldPath], list[tuple[Finding, FieldPath]]] = {}
    findings = context.derived(manifest_findings, workload)
    for pods in rehearsals(workload, context):
        start = pods.template_at().path
        for finding in findings:
            if finding.origin[: len(start)] == start:
                field, inside = split_at_field(finding.origin[len(start) :])
                told.setdefault((pods, field), []).append((finding, inside))
    return told
