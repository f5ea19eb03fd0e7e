"""The training objects in some files, with what kept any from being read."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from trainguard.edits import FieldPath
from trainguard.files.discovery import Found, find_files
from trainguard.files.documents import Document, parse_documents
from trainguard.files.objects import (
    fields_in,
    is_another_project,
    is_in_workflow,
    is_retired,
    kinds_like,
    names_kind,
    names_training_kind,
    nearest_kind,
    objects_in,
    text_at,
)
from trainguard.files.sources import MAX_FILE_BYTES, STANDARD_INPUT, FileError, Position, Source, opened
from trainguard.files.templates import Kustomizations, fails_as_template, is_unrendered, patch_advice, rendering_advice
from trainguard.resources.kinds import RUNTIMES, Kind, find_kind
from trainguard.resources.references import Reference
from trainguard.text import quote

# Enough for a kind that lies across two pieces of a large file.
_OVERLAP_BYTES = 1024


@dataclass(eq=False)
class Manifest:
    kind: Kind
    value: dict[str, Any]
    document: Document
    path: FieldPath

    @property
    def source(self) -> Source:
        return self.document.source

    @property
    def file(self) -> str:
        return self.source.name

    @property
    def name(self) -> str:
        return text_at(self.value, "metadata", "name") or text_at(self.value, "metadata", "generateName")

    @property
    def namespace(self) -> str:
        return text_at(self.value, "metadata", "namespace")

    def locate(self, path: FieldPath = ()) -> Position:
        return self.document.locate(self.path + path)


class Skipped(NamedTuple):
    file: str
    reason: str


@dataclass
class Inputs:
    manifests: list[Manifest] = field(default_factory=list)
    errors: list[FileError] = field(default_factory=list)
    # Templates, patches and retired versions. One that was named directly is among the errors too.
    skipped: list[Skipped] = field(default_factory=list)
    # The kind, namespace and name of each object that is applied with them, of the kinds that were asked for.
    companions: list[tuple[str, str, str]] = field(default_factory=list)
    file_count: int = 0
    # All of standard input, if it was read.
    piped: bytes | None = None


def read_inputs(paths: Iterable[Path]) -> Inputs:
    return read_files(find_files(paths))


def read_files(files: Iterable[Found], companion_kinds: Collection[str] = ()) -> Inputs:
    inputs, kustomizations = Inputs(), Kustomizations()
    for path, is_named in files:
        inputs.file_count += 1
        try:
            with opened(path) as file:
                data = file.read(-1 if path == STANDARD_INPUT else MAX_FILE_BYTES + 1)
                if path == STANDARD_INPUT:
                    inputs.piped = data
                if companion_kinds and names_kind(data, companion_kinds):
                    inputs.companions += _companions(path, data, companion_kinds)
                if not _holds_training_kind(data, file):
                    continue
            source = Source.decode(path, data)
        except FileError as error:
            inputs.errors.append(error)
            continue
        patch_reason = None if path == STANDARD_INPUT else kustomizations.patch_reason(path)
        if unchecked := FileError(source.name, patch_reason) if patch_reason else read_source(source, inputs):
            inputs.skipped.append(Skipped(source.name, unchecked.message))
            if is_named:
                inputs.errors.append(unchecked)
    return inputs


def _companions(path: Path, data: bytes, kinds: Collection[str]) -> Iterator[tuple[str, str, str]]:
    with suppress(FileError):  # only a file with a training kind in it is an error
        for document in parse_documents(Source.decode(path, data), True)[0]:
            for value, _ in objects_in(document.value):
                if value["kind"] in kinds:
                    yield value["kind"], text_at(value, "metadata", "namespace"), text_at(value, "metadata", "name")


def _holds_training_kind(data: bytes, rest: BinaryIO) -> bool:
    while not names_training_kind(data):
        if len(data) <= MAX_FILE_BYTES or not (more := rest.read(MAX_FILE_BYTES + 1)):
            return False
        data = data[-_OVERLAP_BYTES:] + more
    return True


def read_source(source: Source, inputs: Inputs) -> FileError | None:
    """Adds its manifests and errors to `inputs`. If some of it must be skipped, returns why and where."""
    documents, errors = parse_documents(source, True)
    unchecked = None
    if fails_as_template(source, errors):
        unchecked = FileError(source.name, rendering_advice(source), errors[0].position, errors[0].excerpt)
    else:
        inputs.errors += errors
    # Once for the file, which may hold thousands of objects.
    has_braces, has_directive = "{{" in source.text, "$patch" in source.text
    for document in documents:
        for value, path in objects_in(document.value):
            if not _means_training_kind(value):
                continue
            if has_braces and not is_in_workflow(path) and is_unrendered(value, source):
                unchecked = source.error(rendering_advice(source), document.locate(path))
            elif has_directive and any(inside[-1:] == ("$patch",) for inside, _ in fields_in(value)):
                unchecked = source.error(patch_advice(), document.locate(path))
            elif kind := find_kind(value.get("apiVersion"), value["kind"]):
                inputs.manifests.append(Manifest(kind, value, document, path))
            elif "$" in (api_version := text_at(value, "apiVersion")) or "{{" in api_version:
                unchecked = source.error(rendering_advice(source), document.locate((*path, "apiVersion")))
            elif is_retired(api_version, value["kind"]):
                current = kinds_like(value["kind"])[0].api_version
                message = f"is written for {api_version}, which no supported release serves; move it to {current}"
                unchecked = source.error(message, document.locate((*path, "apiVersion")))
            else:
                key, message = _misnaming(value)
                inputs.errors.append(source.error(message, document.locate((*path, key))))
    return unchecked


def _means_training_kind(value: dict[str, Any]) -> bool:
    """To skip "PytorchJob" quietly, as some other kind, would pass a file that no cluster takes."""
    if not kinds_like(value["kind"]):
        return False
    if api_version := text_at(value, "apiVersion"):
        return not is_another_project(api_version)
    # A chart's values or a tool's settings may name a kind too.
    return "spec" in value or "metadata" in value


def _misnaming(value: dict[str, Any]) -> tuple[str, str]:
    """The field at fault, and the message."""
    api_version, name = text_at(value, "apiVersion"), value["kind"]
    candidates = kinds_like(name)
    meant = nearest_kind(api_version, candidates)
    if api_version == meant.api_version:
        return "kind", f"a cluster has no kind {quote(name)}; did you mean {quote(meant.name)}?"
    if not api_version:
        return (
            "kind",
            f"this {meant.name} has no apiVersion, so kubectl refuses it; add apiVersion: {meant.api_version}",
        )
    message = f"no supported release serves {meant.name} as {quote(api_version)}"
    return "apiVersion", f"{message}; did you mean {quote(meant.api_version)}?"


class InputRuntimes:
    """Matches a TrainJob with a runtime among the inputs."""

    def __init__(self, manifests: Sequence[Manifest], others: Sequence[Manifest] = ()) -> None:
        """`others` are not being checked, and count as applied before the rest."""
        self._all = [*others, *manifests]
        self._order = {(m.document, m.path): position for position, m in enumerate(self._all)}
        # Positions, by kind, name, namespace and file. None stands for any.
        self._index: dict[tuple[Kind, str, str | None, str | None], list[int]] = {}
        for position, runtime in enumerate(self._all):
            if runtime.kind in RUNTIMES:
                for namespace in (runtime.namespace, None):
                    for file in (runtime.file, None):
                        self._index.setdefault((runtime.kind, runtime.name, namespace, file), []).append(position)

    def find(self, job: Manifest, reference: Reference) -> Manifest | None:
        """Of several with one name, prefer the job's own file, then the one applied last before it."""
        own = self._order.get((job.document, job.path), len(self._all))
        # An object with no namespace goes wherever it is applied, so it matches any.
        namespaces = (job.namespace, "") if reference.kind.namespaced and job.namespace else (None,)
        for file in (job.file, None):
            neighbours = []
            for namespace in namespaces:
                positions = self._index.get((reference.kind, reference.name, namespace, file), [])
                after = bisect_left(positions, own)
                neighbours += positions[max(after - 1, 0) : after + 1]
            if neighbours:
                return self._all[min(neighbours, key=lambda position: (position > own, abs(position - own)))]
        return None
