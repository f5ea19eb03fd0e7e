"""The training objects in a document, even where their kind is misspelt, or they lie inside another object."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeVar
from unicodedata import normalize

import msgspec

from trainguard.edits import Edit, FieldPath, value_at
from trainguard.resources.kinds import KINDS, Kind

T = TypeVar("T")
ARGO_GROUP = "argoproj.io"
_ARGO_MANIFEST = ("resource", "manifest")
_TRIAL_SPEC = ("spec", "trialTemplate", "trialSpec")
_TRIAL_PARAMETER = re.compile(r"\$\{trialParameters\.([^}]*)\}")
# The first of a name is the current one.
_BY_LOWER_NAME = {kind.name.lower(): [k for k in KINDS if k.name.lower() == kind.name.lower()] for kind in KINDS}
# Quotes may be escaped, as in a manifest that is itself a string. A tag, an anchor, a comment or the
# header of a block scalar may come between.
_KIND = re.compile(
    rb"""kind[\\"'\x80-\xff]{0,8}\s*:(?:\s|[&!|>]\S{0,99}|#.{0,200}){0,99}+[\\"' ]*(\*?[\w\x80-\xff-]{1,99})"""
)
_CRD = b"CustomResourceDefinition"
_OWN_KIND = re.compile(rb"^kind: *(\S*)", re.MULTILINE)
_COMMENT_LINE = re.compile(rb"^[ \t]*#.*", re.MULTILINE)
# Versions that some old release did serve, and so are no misspellings.
_RETIRED = {
    "TFJob": ("kubeflow.org/v1alpha2", "kubeflow.org/v1beta1", "kubeflow.org/v1beta2"),
    "PyTorchJob": ("kubeflow.org/v1alpha1", "kubeflow.org/v1alpha2", "kubeflow.org/v1beta1", "kubeflow.org/v1beta2"),
    "MPIJob": ("kubeflow.org/v1alpha1", "kubeflow.org/v1alpha2"),
    "MXJob": ("kubeflow.org/v1alpha1", "kubeflow.org/v1beta1"),
    "XGBoostJob": ("xgboostjob.kubeflow.org/v1alpha1", "xgboostjob.kubeflow.org/v1"),
    "JobSet": ("jobset.x-k8s.io/v1alpha1",),
}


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


def names_kind(data: bytes, kinds: Collection[str]) -> bool:
    return any(name.decode(errors="ignore") in kinds for name in _KIND.findall(data.replace(b"\0", b"")))


def names_training_kind(data: bytes) -> bool:
    """A quick look at bytes in any encoding and any syntax, so that other files need no parsing."""
    data = data.replace(b"\0", b"").replace(b"\r", b"\n")
    if not _has_kind(data) or (_CRD in data and set(_OWN_KIND.findall(data)) == {_CRD}):
        return False
    return b"#" not in data or _has_kind(_COMMENT_LINE.sub(b"", data))


def _has_kind(data: bytes) -> bool:
    names = {name.decode(errors="ignore") for name in _KIND.findall(data)}
    if any(name.startswith("*") for name in names):
        names |= {name.decode() for name in re.findall(rb"""&\S+ +["']?(\w+)""", data)}
    return any(kinds_like(name.removesuffix("List")) for name in names)


@lru_cache(4096)
def kinds_like(name: str) -> list[Kind]:
    """The kinds of this name, however it is typed, or of one that is a letter away."""
    letters = "".join(filter(str.isalnum, normalize("NFKC", name[:64]))).lower()
    matches = get_close_matches(letters, _BY_LOWER_NAME, n=1, cutoff=0.9)
    return _BY_LOWER_NAME[matches[0]] if matches else []


def is_another_project(api_version: str) -> bool:
    """Whether the group is someone else's, such as KubeDL's, whose kinds share these names."""
    group = api_version[:253].partition("/")[0].lower()
    if "." not in group or "kubeflow" in group:
        return False
    return all(SequenceMatcher(None, group, kind.group).ratio() < 0.8 for kind in KINDS)


def is_retired(api_version: str, name: str) -> bool:
    return api_version in _RETIRED.get(name, ())


def nearest_kind(api_version: str, candidates: list[Kind]) -> Kind:
    return max(candidates, key=lambda kind: SequenceMatcher(None, api_version[:253], kind.api_version).ratio())
