"""What the API server demands of every object's own name, labels and annotations."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.resources.submissions import WrittenObject
from trainguard.rules.fields.nodes import is_placeholder
from trainguard.rules.fields.survey import survey, untold
from trainguard.rules.formats import DNS_LABEL_FIX, is_dns_label, is_dns_subdomain, is_label_value, is_qualified_name
from trainguard.rules.registry import DENY, rule
from trainguard.text import quote

_NAME_KEYS = ("name", "generateName")
_NAME_FIX = "use lower-case letters, digits, hyphens and dots, with a letter or digit at each end"
_LABEL_FIX = 'use at most 63 letters, digits, "-", "_" and "."'
_KEY_FIX = f"{_LABEL_FIX}, after an optional domain and slash"


@rule("name-missing", DENY, WrittenObject)
def name_missing(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """The object has neither `metadata.name` nor `metadata.generateName`.

    The API server refuses it.

    Fix: Give it a name, or a `generateName` for `kubectl create` to add a suffix to.
    """
    metadata = written.value.get("metadata")
    metadata = {} if metadata is None else metadata
    if isinstance(metadata, dict) and all(metadata.get(key) in (None, "") for key in _NAME_KEYS):
        meant = {home.path for stray in survey(written, context).strays for home in stray.homes}
        if meant.isdisjoint([("metadata",), *(("metadata", key) for key in _NAME_KEYS)]):
            message = "is missing, so the API server refuses the object; set name or generateName"
            yield Problem(at("metadata", "name"), message)


@rule("metadata-invalid", DENY, WrittenObject)
def metadata_invalid(written: WrittenObject, context: Context[Any]) -> Iterator[Problem]:
    """The object's own name, namespace, label or annotation key has an invalid form.

    The API server refuses the object.

    Fix: Use lower-case letters, digits and hyphens in names. Put free text in an annotation's value, not in a label.
    """
    if isinstance(metadata := written.value.get("metadata"), dict):
        problems = (
            Problem(at("metadata", *path), f"{quote(text)} is not valid, so the API server refuses the object; {fix}")
            for path, text, fix in _invalid(metadata, written.kind.namespaced)
            if not is_placeholder(text)
        )
        # A rule for names reports a generateName at the name.
        told_name = any(finding.rule == "name-invalid" for finding in context.findings)
        problems = (p for p in problems if not (told_name and p.place.path[1] in _NAME_KEYS))
        yield from untold(problems, context.findings)


def _invalid(metadata: dict[str, Any], namespaced: bool) -> Iterator[tuple[tuple[str, ...], str, str]]:
    texts = {key: value for key, value in metadata.items() if value and isinstance(value, str)}
    if (name := texts.get("name")) and not is_dns_subdomain(name):
        yield ("name",), name, _NAME_FIX
    if (prefix := texts.get("generateName")) and not is_dns_subdomain(prefix[:-1] + prefix[-1].replace("-", "a")):
        yield ("generateName",), prefix, _NAME_FIX
    if namespaced and (namespace := texts.get("namespace")) and not is_dns_label(namespace):
        yield ("namespace",), namespace, DNS_LABEL_FIX

    labels, annotations = (m if isinstance(m := metadata.get(key), dict) else {} for key in ("labels", "annotations"))
    for key, value in labels.items():
        if not is_qualified_name(key):
            yield ("labels", key), key, _KEY_FIX
        elif isinstance(value, str) and not is_label_value(value):
            yield ("labels", key), value, _LABEL_FIX
    for key in annotations:
        if not is_qualified_name(key.lower()):
            yield ("annotations", key), key, _KEY_FIX
