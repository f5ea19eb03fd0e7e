"""From a rehearsed pod back to the job: its refusals, and the fields that the API server means."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from trainguard.context import Context
from trainguard.edits import FieldPath
from trainguard.findings import Location, Problem, Severity
from trainguard.kube.views import field_at
from trainguard.queries.dry_run import DryRun, Refusal, Rehearsal, StatusCause
from trainguard.rules.registry import POD_MAKERS, Check, Symptom, rule
from trainguard.text import printable, shorten
from trainguard.workloads.base import PodSet, Writer
from trainguard.workloads.training_operator import INIT_PYTORCH

CONTAINER_LISTS = ("containers", "initContainers")
_MAX_TEXT_LENGTH = 400
_ADDRESS = re.compile(
    r"(\b\w+://)?((?<![\w.-])[\w.-]+\.svc(\.[\w.]+)?(?![\w-])|\b[0-9]{1,3}(\.[0-9]{1,3}){3}:[0-9]+|\[[0-9a-f:]+\]:[0-9]+)"
    r"[^\s\"']*"
)


def _queries(context: Context[Any]) -> Iterable[DryRun]:
    return context.dry_runs.values()


def rehearsal_rule(
    rule_id: str, severity: Severity, is_fallback: bool = False, symptom: Symptom = Symptom.PODS_ABSENT
) -> Callable[[Check], Check]:
    return rule(
        rule_id, severity, *POD_MAKERS, node=Rehearsal, queries=_queries, is_fallback=is_fallback, symptom=symptom
    )


def relayed(text: str) -> str:
    """The cluster's own words, on one line and without the address of any webhook."""
    line = " ".join(_ADDRESS.sub("<address>", text[: 10 * _MAX_TEXT_LENGTH]).split())
    return shorten(printable(line), _MAX_TEXT_LENGTH).rstrip(".")


def problem_of(pods: PodSet, refusal: Refusal, place: Location, fault: str, fix: str, redacted: str = "") -> Problem:
    """It only warns if another release or setting of the controller would make a pod that is not refused so."""
    if not refusal.is_inferred:
        return Problem(place, f"{fault}; {fix}", redacted=redacted)
    when = pods.variants[0].otherwise
    if INIT_PYTORCH in when:
        place, fix = pods.at(), "have that container replaced"
    return Problem(place, f"{when}, {fault}; {fix}", redacted=redacted and f"{when}, {redacted}", rests_on=(refusal,))


def place_in(pods: PodSet, path: FieldPath) -> Location:
    """`path` leads into the pod template."""
    match path:
        case ("spec", "containers" | "initContainers" as field, int(position), *inside):
            listed = pods.pod.containers if field == "containers" else pods.containers[len(pods.pod.containers) :]
            return pods.container_at(listed[position], *inside) if position < len(listed) else pods.spec_at()
    return pods.template_at(*path)


def in_field(problem: Problem, pods: PodSet) -> Problem:
    """The API server and a rule for manifests may name one fault at different depths of a field."""
    path, start = problem.location.path, len(pods.template_at().path)
    field, inside = split_at_field(path[start:])
    depth = start + len(field) + (bool(inside) and isinstance(inside[0], int))
    return problem._replace(extent=path[:depth], also_at=tuple(path[:end] for end in range(depth, len(path))))


def split_at_field(path: FieldPath) -> tuple[FieldPath, FieldPath]:
    """The path to a field of a container, or else of the pod, and the rest."""
    length = 4 if len(path) > 1 and path[1] in CONTAINER_LISTS else 2
    return path[:length], path[length:]


_BAD_VALUE = re.compile(r'(?:Invalid value|Unsupported value|Duplicate value|Not found): "([^"\\]*)"')
_UNMET_LIMIT = re.compile(r"must be (?:less than or )?equal to (\S+) limit of (\S+)")


def written_path(cause: StatusCause, pods: PodSet) -> FieldPath | None:
    """None if the fault is in something that the template's author did not write."""
    field, inside = split_at_field(cause.path)
    written, value = field_at(pods.template, field), bad_value(cause)
    if cause.is_injected or field_at(pods.template, field[:-1]) is None:
        return None
    if field[:1] == ("metadata",):
        entries = written if isinstance(written, dict) else {}
        is_own = (
            value is None or any(value in pair for pair in entries.items()) or any(key in entries for key in inside)
        )
        return field if written and is_own else None
    if inside and isinstance(position := inside[0], int):
        return _in_list(pods, field, position, inside[1:], value)
    is_missing = cause.text.startswith("Required value")
    if pods.origin(field).writer is Writer.CONTROLLER or (written is None and not is_missing):
        return None
    return field if written is None else _existing(pods, cause.path, is_missing)


def bad_value(cause: StatusCause) -> str | None:
    match = _BAD_VALUE.match(cause.text)
    return match[1] if match else None


def defaulted_limit(cause: StatusCause, pods: PodSet) -> tuple[str, str] | None:
    """The resource and amount, if a request is refused for a limit that the container was not sent with."""
    field, _ = split_at_field(cause.path)
    match = _UNMET_LIMIT.search(cause.text)
    if match is None or cause.is_injected or len(field) < 4 or field_at(pods.first_pod, (*field, "limits", match[1])):
        return None
    return (match[1], match[2]) if field_at(pods.first_pod, (*field, "requests", match[1])) else None


def _in_list(pods: PodSet, field: FieldPath, position: int, rest: FieldPath, value: str | None) -> FieldPath | None:
    """A webhook may have put entries in front, and of two that clash the controller's is the one named."""
    written = field_at(pods.template, field) or []
    if value and field_at(written, (position, *rest)) != value:
        position = next((i for i, entry in enumerate(written) if field_at(entry, rest) == value), position)
    return _existing(pods, (*field, position, *rest), is_missing=False) if position < len(written) else None


def _existing(pods: PodSet, path: FieldPath, is_missing: bool) -> FieldPath:
    """Some of the API server's paths name fields that no manifest has."""
    length = len(path)
    while length > 2 and field_at(pods.template, path[:length]) is None:
        length -= 1
    return path[: length + is_missing]
