"""Finding the training objects in documents, also inside a List, a Katib Experiment or an AppWrapper."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trainguard.files.building import Document
from trainguard.files.documents import parse_documents
from trainguard.files.sources import FileError, Position, Source, find_files
from trainguard.findings import FieldPath
from trainguard.resources.kinds import KINDS, Kind, find_kind
from trainguard.text import quote

# To skip "PytorchJob" quietly, as some other kind, would pass a file that no cluster takes.
_BY_LOOSE_NAME = {(kind.api_version, kind.name.lower()): kind for kind in KINDS}
_TRIAL_PARAMETER = re.compile(r"\$\{trialParameters\.([^}]*)\}")


@dataclass
class Manifest:
    kind: Kind
    value: dict[str, Any]
    document: Document
    path: FieldPath

    @property
    def file(self) -> str:
        return self.document.source.name

    @property
    def name(self) -> str:
        return _text(self.value, "metadata", "name") or _text(self.value, "metadata", "generateName")

    @property
    def namespace(self) -> str:
        return _text(self.value, "metadata", "namespace")

    def locate(self, path: FieldPath = ()) -> Position:
        return self.document.locate(self.path + path)


@dataclass
class Inputs:
    manifests: list[Manifest] = field(default_factory=list)
    errors: list[FileError] = field(default_factory=list)
    file_count: int = 0


def read_inputs(paths: Iterable[Path]) -> Inputs:
    inputs = Inputs()
    for path in dict.fromkeys(file for given in paths for file in find_files(given)):
        inputs.file_count += 1
        try:
            documents, errors = parse_documents(Source.read(path))
        except FileError as error:
            documents, errors = [], [error]
        inputs.errors += errors
        for document in documents:
            found = _training_objects(document.value, ())
            for kind, value, inside in found:
                if value["kind"] == kind.name:
                    inputs.manifests.append(Manifest(kind, value, document, inside))
                else:
                    message = f"a cluster has no kind {quote(value['kind'])}; did you mean {quote(kind.name)}?"
                    inputs.errors.append(document.source.error(message, document.locate((*inside, "kind"))))
    return inputs


def _training_objects(value: Any, path: FieldPath) -> Iterator[tuple[Kind, dict[str, Any], FieldPath]]:
    name = _text(value, "kind")
    api_version = _text(value, "apiVersion")
    if kind := find_kind(api_version, name) or _BY_LOOSE_NAME.get((api_version, name.strip(" .").lower())):
        yield kind, value, path
    elif name.endswith("List"):
        # The API server leaves the kind out of the items of some typed lists.
        implied = {"apiVersion": value.get("apiVersion"), "kind": name.removesuffix("List")}
        for i, item in _objects(value, "items"):
            yield from _training_objects(implied | item, (*path, "items", i))
    elif name == "AppWrapper":
        for i, component in _objects(value, "spec", "components"):
            template = _with_metadata(component.get("template"), namespace=_text(value, "metadata", "namespace"))
            yield from _training_objects(template, (*path, "spec", "components", i, "template"))
    elif name == "Experiment":
        yield from _training_objects(_first_trial(value), (*path, "spec", "trialTemplate", "trialSpec"))


def _first_trial(experiment: dict[str, Any]) -> Any:
    """The job as Katib would submit it: named after the Experiment, with its parameters filled in."""
    samples = {}
    for _, parameter in _objects(experiment, "spec", "parameters"):
        choices = _get(parameter, "feasibleSpace", "list")
        first = choices[0] if isinstance(choices, list) and choices else _get(parameter, "feasibleSpace", "min")
        samples[_text(parameter, "name")] = "1" if first is None else str(first)[:64]
    values = {
        _text(parameter, "name"): samples.get(_text(parameter, "reference"), "1")
        for _, parameter in _objects(experiment, "spec", "trialTemplate", "trialParameters")
    }
    trial = _filled(_get(experiment, "spec", "trialTemplate", "trialSpec"), values)
    name = f"{_text(experiment, 'metadata', 'name') or 'trial'}-xxxxxxxx"
    return _with_metadata(trial, name=name, namespace=_text(experiment, "metadata", "namespace"))


def _filled(value: Any, parameters: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, parameters) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, parameters) for item in value]
    if isinstance(value, str):
        return _TRIAL_PARAMETER.sub(lambda match: parameters.get(match[1], "1"), value)
    return value


def _with_metadata(value: Any, **fields: str) -> Any:
    if not isinstance(value, dict) or not isinstance(metadata := value.get("metadata") or {}, dict):
        return value
    return value | {"metadata": metadata | {name: text for name, text in fields.items() if text}}


def _get(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any, *path: str) -> str:
    found = _get(value, *path)
    return found if isinstance(found, str) else ""


def _objects(value: Any, *path: str) -> list[tuple[int, dict[str, Any]]]:
    items = _get(value, *path)
    return [(i, item) for i, item in enumerate(items) if isinstance(item, dict)] if isinstance(items, list) else []
