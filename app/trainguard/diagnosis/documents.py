"""Evidence as the documents of a saved file: the job, the objects around it, and last its logs.

A live answer comes from these too, after masking, so that the file gives the same one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from trainguard import text
from trainguard.diagnosis.evidence import Evidence, Foreseen, Surroundings, reported_state, workload_for
from trainguard.diagnosis.objects import Event, Log, Object, Pod, Time
from trainguard.engine import admit
from trainguard.kube import secrets
from trainguard.kube.pods import Container, PodSpec, Raw
from trainguard.kube.views import View
from trainguard.policy import Policy
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import RUNTIMES, TRAIN_JOB, Kind, find_kind
from trainguard.resources.references import NO_CLUSTER
from trainguard.resources.replicas import Replicated
from trainguard.resources.submissions import Resource, read_resource
from trainguard.resources.trainjobs import TrainJob
from trainguard.workloads import resolve
from trainguard.workloads.base import Workload

V = TypeVar("V", bound=View)

API_VERSION, KIND = "trainguard/v1", "Evidence"
_DROPPED = ("managedFields", "kubectl.kubernetes.io/last-applied-configuration")
# What ties the objects together. None of these holds a credential.
_IDENTIFYING = re.compile(r"apiVersion|kind|name|namespace|uid|type|status|reason|phase|podIP|time|.*(Time|stamp|At)")
_BEARER = re.compile(r"(?<=[Bb]earer )[\w.~+/=-]{8,}")
_MIN_SECRET_LENGTH = 6


class EvidenceError(Exception):
    pass


class Closing(View, frozen=True):
    """The last document."""

    time: Time
    # By POD/CONTAINER.
    logs: dict[str, Log]
    # Unless given, they are those of the rules that need no cluster.
    findings: tuple[Foreseen, ...] | None = None
    # By resource, why it could not be read.
    unread: dict[str, str] = {}
    # Of the logs that went unread.
    notes: tuple[str, ...] = ()


def pod_document(pod: Pod) -> Raw:
    """Its command and env are in the job, and a thousand copies would only make the file large."""
    spec = pod.spec
    containers, init_containers = (
        tuple(Container(entry.name, entry.image, resources=entry.resources) for entry in entries)
        for entries in (spec.containers, spec.init_containers)
    )
    placing = {name: getattr(spec, name) for name in ("scheduler_name", "node_name", "scheduling_gates")}
    kept = PodSpec(containers, init_containers, **placing)
    return document("v1", "Pod", msgspec.structs.replace(pod, spec=kept))


def document(api_version: str, kind: str, view: View) -> Raw:
    return {"apiVersion": api_version, "kind": kind, **msgspec.json.decode(msgspec.json.encode(view))}


def read_evidence(documents: Sequence[Raw]) -> tuple[Evidence, Closing]:
    if not documents or (documents[-1].get("apiVersion"), documents[-1].get("kind")) != (API_VERSION, KIND):
        raise EvidenceError(f"it does not end with a document of the kind {KIND} in {API_VERSION}")
    (job, *related), closing = documents[:-1] or [{}], convert(documents[-1], Closing)
    if closing.time is None:
        raise EvidenceError("it gives no time")
    workload, reported = job_workload(job, related), reported_state(job)
    by_kind: dict[object, list[Raw]] = {"Pod": [], "Event": [], None: []}
    for other in related:
        by_kind[other["kind"] if other.get("kind") in ("Pod", "Event") else None].append(other)
    around = Surroundings(
        None if "pods" in closing.unread else [convert(pod, Pod) for pod in by_kind["Pod"]],
        [convert(event, Event) for event in by_kind["Event"]],
        [convert(owner, Object) for owner in by_kind[None]],
    )
    findings = closing.findings
    if findings is None:
        runtime = next((msgspec.json.encode(other) for other in related if _kind_of(other) in RUNTIMES), NO_CLUSTER)
        kind = _kind_of(job)
        assert kind
        findings = tuple(map(Foreseen.of, admit(kind, job, Policy(), runtime).verdict.findings))
    return Evidence(job_view(job), workload, reported, around, closing.time, findings, closing.logs), closing


def job_workload(job: Raw, related: Sequence[Raw]) -> Workload:
    """A TrainJob's pods are those of its JobSet, since its runtime may have changed."""
    kind = _kind_of(job)
    if kind is None or kind in RUNTIMES:
        raise EvidenceError("it does not begin with a training job")
    resource = _resource(kind, job)
    if not isinstance(resource, Replicated | TrainJob):
        raise EvidenceError("the job is too large to read")
    name, namespace = resource.name, resource.metadata.namespace
    others = [_resource(known, other) for other in related if kind is TRAIN_JOB and (known := _kind_of(other))]
    for other in sorted(others, key=lambda other: type(other) is not JobSet):
        merged = other if type(other) is JobSet else resolve(resource, other if isinstance(other, Replicated) else None)
        if isinstance(merged, Replicated) and (type(other) is not JobSet or other.name == name):
            merged.is_suspended, merged.managed_by = resource.is_suspended, resource.managed_by
            return workload_for(merged, name, namespace)
    return workload_for(resource, name, namespace)


def job_view(job: Raw) -> Object:
    """Some CRDs let any status through, and one that cannot be read must not hide the rest."""
    with suppress(EvidenceError):
        return convert(job, Object)
    return convert(job | {"status": {}}, Object)


def _kind_of(value: Raw) -> Kind | None:
    return find_kind(value.get("apiVersion"), value.get("kind"))


def _resource(kind: Kind, value: Raw) -> Resource:
    return read_resource(kind, msgspec.json.encode(value), "")[0]


def convert(value: Raw, view: type[V]) -> V:
    try:
        return msgspec.convert(value, view)
    except msgspec.ValidationError as error:
        raise EvidenceError(f"its {text.plain(str(value.get('kind')))} is malformed: {error}") from None


class Masker:
    """Hides what looks like a credential, and wherever they recur, the secret values in `sources`."""

    def __init__(self, sources: Iterable[Any]) -> None:
        lines = {line.strip() for source in sources for value in _secrets_in(source) for line in value.splitlines()}
        self._known = sorted((line for line in lines if len(line) >= _MIN_SECRET_LENGTH), key=len, reverse=True)

    def text(self, value: str) -> str:
        for secret in self._known:
            value = value.replace(secret, secrets.MASK)
        return secrets.masked(text.masked(_BEARER.sub(secrets.MASK, value)))

    def value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if not isinstance(value, dict):
            return self.text(value) if isinstance(value, str) else value
        masked = {}
        words = iter(secrets.masked_words(_words(value)))
        for key, item in value.items():
            if isinstance(item, str):
                if not _IDENTIFYING.fullmatch(key):
                    item = secrets.MASK if item and secrets.is_secret_name(_label(value, key)) else self.text(item)
            elif key in ("command", "args") and isinstance(item, list):
                item = []
            elif key != "labels":
                item = self.value(item)
            if key not in _DROPPED:
                masked[key] = item
        for key in ("command", "args"):
            if isinstance(value.get(key), list):
                masked[key] = [self.text(next(words)) for _ in value[key]]
        return masked


def _label(parent: Raw, key: str) -> str:
    return str(parent.get("name", parent.get("key"))) if key == "value" else key


def _words(container: Raw) -> list[str]:
    lists = (container.get("command"), container.get("args"))
    return [str(word) for words in lists if isinstance(words, list) for word in words]


def _secrets_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        named = [(_label(value, "value"), value.get("value")), *secrets.labelled(_words(value))]
        named += [(flag, rest) for flag, _, rest in (word.partition("=") for word in _words(value)) if " " not in flag]
        yield from (secret for name, secret in named if isinstance(secret, str) and secrets.is_secret_name(name))
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _secrets_in(item)
