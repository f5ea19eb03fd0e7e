"""Finding the field of a template that the API server means, in a pod that controllers and webhooks have added to."""

import re

from trainguard.edits import FieldPath, value_at
from trainguard.resources.cluster.pods import BuiltPod
from trainguard.resources.cluster.pods.drafts import mapping
from trainguard.resources.cluster.rehearsals import Remark
from trainguard.rules.cluster.rehearsal.telling import split_at_field

_BAD_VALUE = re.compile(r'(?:Invalid value|Unsupported value|Duplicate value|Not found): "([^"\\]*)"')
_UNMET_LIMIT = re.compile(r"must be (?:less than or )?equal to (\S+) limit of (\S+)")


def written_path(cause: Remark, built: BuiltPod) -> FieldPath | None:
    """None if the fault is in something that the template's author did not write."""
    field, inside = split_at_field(cause.path)
    written, value = value_at(built.template, field), bad_value(cause)
    if cause.is_injected or value_at(built.template, field[:-1]) is None:
        return None
    if field[:1] == ("metadata",):
        is_own = value is None or any(value in pair for pair in mapping(written).items())
        return field if written and is_own else None
    if inside and isinstance(position := inside[0], int):
        return _in_list(built, field, position, inside[1:], value)
    is_missing = cause.text.startswith("Required value")
    if written is None:
        return field if is_missing and value_at(built.pod, field) is None else None
    if not isinstance(written, dict | list) and written != value_at(built.pod, field):
        return None  # the controller overwrites it
    return _existing(built, cause.path, is_missing)


def bad_value(cause: Remark) -> str | None:
    match = _BAD_VALUE.match(cause.text)
    return match[1] if match else None


def defaulted_limit(cause: Remark, built: BuiltPod) -> tuple[str, str] | None:
    """The resource and amount, if a request is refused for a limit that the container was not sent with."""
    field, _ = split_at_field(cause.path)
    match = _UNMET_LIMIT.search(cause.text)
    if match is None or cause.is_injected or len(field) < 4 or value_at(built.pod, (*field, "limits", match[1])):
        return None
    return (match[1], match[2]) if value_at(built.pod, (*field, "requests", match[1])) else None


def _in_list(built: BuiltPod, field: FieldPath, position: int, rest: FieldPath, value: str | None) -> FieldPath | None:
    """A webhook may have put entries in front, and of two that clash the controller's is the one named."""
    written = value_at(built.template, field) or []
    if value and value_at(written, (position, *rest)) != value:
        position = next((i for i, entry in enumerate(written) if value_at(entry, rest) == value), position)
    return _existing(built, (*field, position, *rest), is_missing=False) if position < len(written) else None


def _existing(built: BuiltPod, path: FieldPath, is_missing: bool) -> FieldPath:
    """Some of the API server's paths name fields that no manifest has."""
    length = len(path)
    while length > 2 and value_at(built.template, path[:length]) is None:
        length -= 1
    return path[: length + is_missing]
