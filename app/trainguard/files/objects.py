"""The objects in a document, also in an array, a List, an AppWrapper, a Katib Experiment or an Argo Workflow."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

import msgspec

from trainguard.edits import Edit, FieldPath, value_at
from trainguard.files.documents import ARGO_GROUP

T = TypeVar("T")
_ARGO_MANIFEST = ("resource", "manifest")
_TRIAL_SPEC = ("spec", "trialTemplate", "trialSpec")
_TRIAL_PARAMETER = re.compile(r"\$\{trialParameters\.([^}]*)\}")


def objects_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[dict[str, Any], FieldPath]]:
    """Each as it would be submitted, with the path at which it is written."""
    kind = text_at(value, "kind")
    if isinstance(value, list):
        for i, item in _objects_at(value):
            # An array may as well hold references to objects.
            if item.keys() & {"metadata", "spec", "items"}:
                yield from objects_in(item, (*path, i))
    elif kind.endswith("List"):
        # The API server leaves the kind out of the items of some typed lists.
        implied = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")} if kind != "List" else {}
        for i, item in _objects_at(value, "items"):
            yield from objects_in(implied | item, (*path, "items", i))
    elif kind == "AppWrapper":
        for i, component in _objects_at(value, "spec", "components"):
            template = _with_metadata(component.get("template"), namespace=text_at(value, "metadata", "namespace"))
            yield from objects_in(template, (*path, "spec", "components", i, "template"))
    elif kind == "Experiment":
        yield from objects_in(_first_trial(value), (*path, *_TRIAL_SPEC))
    elif text_at(value, "apiVersion").startswith(ARGO_GROUP):
        for inside, item in fields_in(value):
            if inside[-2:] == _ARGO_MANIFEST:
                yield from objects_in(item, (*path, *inside))
    elif kind:
        yield value, path


def is_in_workflow(path: FieldPath) -> bool:
    return _ARGO_MANIFEST in pairwise(path)


def _first_trial(experiment: dict[str, Any]) -> Any:
    """The job that Katib would submit: named after the Experiment, owned by a Trial, its parameters filled in."""
    samples = {}
    for _, parameter in _objects_at(experiment, "spec", "parameters"):
        choices, least = (value_at(parameter, ("feasibleSpace", key)) for key in ("list", "min"))
        first = choices[0] if isinstance(choices, list) and choices else least
        samples[text_at(parameter, "name")] = "1" if first is None else str(first)[:64]
    values = {
        text_at(parameter, "name"): samples.get(text_at(parameter, "reference"), "1")
        for _, parameter in _objects_at(experiment, "spec", "trialTemplate", "trialParameters")
    }
    trial = _filled(value_at(experiment, _TRIAL_SPEC), values)
    name = f"{text_at(experiment, 'metadata', 'name') or 'trial'}-xxxxxxxx"
    owner = {"apiVersion": "kubeflow.org/v1beta1", "kind": "Trial", "name": name, "uid": "unknown"}
    return _with_metadata(
        trial, name=name, namespace=text_at(experiment, "metadata", "namespace"), ownerReferences=[owner]
    )


def _filled(value: Any, parameters: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, parameters) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, parameters) for item in value]
    if isinstance(value, str):
        return _TRIAL_PARAMETER.sub(lambda match: parameters.get(match[1], "1"), value)
    return value


def text_at(value: Any, *path: str) -> str:
    found = value_at(value, path)
    return found if isinstance(found, str) else ""


def _objects_at(value: Any, *path: str) -> list[tuple[int, dict[str, Any]]]:
    items = value_at(value, path)
    return [(i, item) for i, item in enumerate(items) if isinstance(item, dict)] if isinstance(items, list) else []


def fields_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """The value and all that it holds, each with its path."""
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from fields_in(item, (*path, key))


def with_values(value: T, edits: Iterable[Edit]) -> T:
    """Replaces fields in one copy, where `apply_edits` would copy a long list again for each of its items."""
    copy: T = msgspec.json.decode(msgspec.json.encode(value))
    for edit in edits:
        value_at(copy, edit.path[:-1])[edit.path[-1]] = edit.value
    return copy


def is_within(path: FieldPath, parent: FieldPath) -> bool:
    return path[: len(parent)] == parent


def _with_metadata(value: Any, **fields: object) -> Any:
    if not isinstance(value, dict) or not isinstance(metadata := value.get("metadata") or {}, dict):
        return value
    return value | {"metadata": metadata | {name: item for name, item in fields.items() if item}}
