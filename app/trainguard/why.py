"""Gathering one job's evidence from a cluster or a file, and saving it."""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import yaml

from trainguard.client.api import Client, ClusterError, can_be_a_name, mapping, path_of
from trainguard.client.surroundings import OWNED, PODS, Cluster, Reader
from trainguard.diagnosis import documents
from trainguard.diagnosis.causes import State, diagnose, logs_to_read
from trainguard.diagnosis.documents import Closing, EvidenceError, Masker
from trainguard.diagnosis.evidence import Evidence, Foreseen, reported_state
from trainguard.diagnosis.faults import LogRef
from trainguard.diagnosis.logs import MAX_LINES
from trainguard.diagnosis.objects import Log
from trainguard.engine import admitting
from trainguard.files.documents import parse_documents
from trainguard.files.sources import FileError, Source
from trainguard.kube.pods import Raw
from trainguard.policy import Policy
from trainguard.queries.base import Answers, Query, run
from trainguard.queries.kinds import NAMESPACES, SECRETS
from trainguard.resources.kinds import JOBSET, KINDS, RUNTIMES, TRAIN_JOB, Kind
from trainguard.resources.submissions import read_resource
from trainguard.resources.trainjobs import TrainJob
from trainguard.text import counted, listing, quote

MAX_LOGS = 50
_AT_ONCE = 8
_LOG_SECONDS = 30
_MAX_LOG_BYTES = 2**20
# The kubelet counts each 16 KiB of a longer line as a line, so this many always fit.
_FEW_LINES = 60
# What is kept of a log and of a line, so that a saved file stays well below the size that is read.
_KEPT_OF_LOG, _KEPT_OF_LINE = 2**16, 2000
# The kubelet sends this in place of a log that it no longer has.
_NO_LOG = b"unable to retrieve container logs"
_JOB_KINDS = [kind for kind in KINDS if kind not in RUNTIMES]


class NoSuchJobError(Exception):
    pass


def gather(cluster: Cluster, namespace: str, name: str) -> list[Raw]:
    """The masked documents. `name` is NAME or KIND/NAME."""
    client, reader = cluster.api, Reader(cluster.api, namespace)
    kind, job = cluster.run(_find(client, namespace, name))
    related = cluster.run(_trainer_objects(client, job)) if kind is TRAIN_JOB else []
    workload = documents.job_workload(job, related)
    around = cluster.run(reader.surroundings(cluster.run(client.served(OWNED)), workload.selector))
    now = datetime.now(UTC).replace(microsecond=0)
    evidence = Evidence(documents.job_view(job), workload, reported_state(job), around, now)

    # A webhook may have added variables to the pods.
    specs = {evidence.slots[pod.name].pod_set: pod.spec for pod in evidence.pods}
    masker = Masker([job, *related, *(documents.document("", "", spec) for spec in specs.values())])
    findings = () if diagnose(evidence).state is State.HEALTHY else _findings(cluster, kind, job, namespace, evidence)
    logs, notes = cluster.run(_read_logs(client, namespace, evidence, masker))

    has_jobset = any(other["kind"] == JOBSET.name for other in related)
    related += [
        documents.document(member.api_version, member.kind, member)
        for member in evidence.family[1:]
        if not (has_jobset and member.kind == JOBSET.name)
    ]
    related += map(documents.pod_document, evidence.pods)
    related += (documents.document("v1", "Event", event) for event in evidence.events())
    unread = {resource: str(error) for resource, error in reader.unread.items()}
    closing = documents.document(documents.API_VERSION, documents.KIND, Closing(now, {}, findings, unread, notes))
    return [*map(masker.value, (job, *related)), masker.value(closing) | {"logs": msgspec.to_builtins(logs)}]


async def _find(client: Client, namespace: str, title: str) -> tuple[Kind, Raw]:
    word, _, name = title.rpartition("/")
    kinds = [kind for kind in _JOB_KINDS if not word or word.lower() in _spellings(kind)]
    if not kinds:
        known = ", ".join(dict.fromkeys(kind.name for kind in _JOB_KINDS if kind.name != "TfJob"))
        raise NoSuchJobError(f"{quote(word)} is no kind of training job; use one of {known}")
    kinds = await client.served(kinds) if name and can_be_a_name(name) and can_be_a_name(namespace) else []
    answers = await asyncio.gather(*(client.send("GET", path_of(kind, namespace, name)) for kind in kinds))
    # A CRD that serves two versions has each object under both.
    found: dict[object, tuple[Kind, Raw]] = {}
    for kind, answer in zip(kinds, answers, strict=True):
        if answer.ok:
            job = mapping(answer.json())
            found.setdefault(mapping(job.get("metadata")).get("uid"), (kind, job))
    jobs = [
        (kind, job)
        for kind, job in found.values()
        if found.keys().isdisjoint(owner.uid for owner in documents.job_view(job).metadata.owner_references)
    ]
    if len(jobs) == 1:
        return jobs[0]
    if jobs:
        shared = len({kind.plural for kind, _ in jobs}) < len(jobs)
        titles = (f"{kind.name.lower()}{f'.{kind.group}' * shared}/{name}" for kind, _ in jobs)
        raise NoSuchJobError(f"{len(jobs)} jobs have the name {quote(name)}; give one of {', '.join(titles)}")
    refused = [(kind, answer) for kind, answer in zip(kinds, answers, strict=True) if answer.status != 404]
    message = f"no training job {quote(title)} was found in the namespace {quote(namespace)}"
    if refused:
        unread = listing([kind.plural for kind, _ in refused])
        raise NoSuchJobError(f"{message}, where {unread} could not be read: {refused[0][1].error()}")
    raise NoSuchJobError(f"{message}; `trainguard scan` lists the jobs, and a TTL deletes finished ones")


def _spellings(kind: Kind) -> set[str]:
    return {name + group for name in (kind.name.lower(), kind.plural) for group in ("", f".{kind.group}")}


async def _trainer_objects(client: Client, job: Raw) -> list[Raw]:
    """Its runtime and its JobSet, as far as they can be read."""
    view = read_resource(TRAIN_JOB, msgspec.json.encode(job), "")[0]
    if not isinstance(view, TrainJob):
        return []
    paths = [path_of(*view.reference)] if view.reference and can_be_a_name(view.reference.name) else []
    paths.append(path_of(JOBSET, view.metadata.namespace, view.name))
    found = [mapping(answer.json()) for path in paths if (answer := await client.send("GET", path)).ok]
    return [
        other
        for other in found
        if other.get("kind") != JOBSET.name
        or any(owner.uid == view.metadata.uid for owner in documents.job_view(other).metadata.owner_references)
    ]


def _findings(cluster: Cluster, kind: Kind, job: Raw, namespace: str, evidence: Evidence) -> tuple[Foreseen, ...]:
    """Under the default policy, since a rule that a team has turned off still explains."""
    # Nodes, quotas and queues explain only a wait. Most users may not read them, and each refusal costs a note.
    waits = not evidence.is_finished and (evidence.absent or evidence.phases["Pending"])

    def ask(queries: Sequence[Query[Any]]) -> Answers:
        # Even a Secret's metadata may hold its data, in the last-applied annotation.
        allowed = (query for query in queries if query.source != SECRETS.plural)
        return cluster.ask([query for query in allowed if waits or query.source in ("read", NAMESPACES.plural)])

    admission = run(admitting(kind, job, Policy(), True, None, namespace), ask)
    return tuple(Foreseen.of(finding.for_the_record()) for finding in admission.verdict.findings)


async def _read_logs(
    client: Client, namespace: str, evidence: Evidence, masker: Masker
) -> tuple[dict[str, Log], tuple[str, ...]]:
    """And a note, if any that might have told are unread."""
    logs: dict[str, Log] = {}
    tried: set[LogRef] = set()
    errors: list[ClusterError] = []
    deadline, requests = asyncio.get_running_loop().time() + _LOG_SECONDS, 0

    async def read(ref: LogRef) -> None:
        nonlocal requests
        path = f"{path_of(PODS, namespace, ref.pod)}/log"
        query = {"container": ref.container, "previous": str(ref.previous).lower(), "limitBytes": _MAX_LOG_BYTES}
        # The limit cuts off the newest lines, so long ones need a second try with fewer.
        for lines in (MAX_LINES, _FEW_LINES):
            if requests >= MAX_LOGS:
                return
            requests += 1
            try:
                body = (await client.get(path, deadline, query=query | {"tailLines": lines}, accept="*/*")).body
            except ClusterError as error:
                errors.append(error)
                return
            if body.startswith(_NO_LOG):
                return
            if len(body) < _MAX_LOG_BYTES:
                text = {"previous" if ref.previous else "current": masker.text(_kept(body.decode(errors="replace")))}
                logs[ref.key] = msgspec.structs.replace(logs.get(ref.key, Log()), **text)
                return

    while wanted := logs_to_read(replace(evidence, logs=logs) if logs else evidence):
        batch = [ref for ref in wanted if ref not in tried][:_AT_ONCE]
        is_refused = any(error.status in (401, 403) for error in errors)
        if not batch or is_refused or requests >= MAX_LOGS or asyncio.get_running_loop().time() >= deadline:
            reason = f": {errors[0]}" if errors else f"; at most {MAX_LOGS} are read" if batch else ""
            return logs, (f"{counted(len(wanted), 'log')} went unread{reason}",)
        tried.update(batch)
        await asyncio.gather(*map(read, batch))
    return logs, ()


def _kept(log: str) -> str:
    """Whole words of whole lines, so that no credential is cut before it is masked."""
    kept, room = [], _KEPT_OF_LOG
    for line in reversed(log.rstrip().split("\n")):
        line = line.rstrip().rpartition("\r")[2]
        line = line if len(line) <= _KEPT_OF_LINE else line[:_KEPT_OF_LINE].rpartition(" ")[0] + " ..."
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line + "\n")
    return "".join(reversed(kept)).lstrip("\n")


def load(path: Path) -> list[Raw]:
    """The masked documents. It raises FileError or EvidenceError."""
    try:
        parsed, errors = parse_documents(Source.read(path))
        if errors:
            raise errors[0]
    except FileError as error:
        raise (EvidenceError(f"line {error.position.line}: {error.message}") if error.position else error) from None
    values = [entry.value for entry in parsed if entry.value is not None]
    if not all(isinstance(value, dict) for value in values):
        raise EvidenceError("it holds something other than objects")
    return list(map(Masker(values).value, values))


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, _: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Our reader follows kubectl's, to which more words than to PyYAML are numbers or booleans.
        is_word = text[:1].isalpha() and len(text) > 1
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None if is_word else "'")


_Dumper.add_representer(str, _Dumper.represent_text)


def save(path: Path, values: Sequence[Raw]) -> None:
    """For its owner alone. An existing file is replaced only by a whole one."""
    # The time comes last, so that a file that is cut short in a log lacks it.
    values[-1]["time"] = values[-1].pop("time")
    data = yaml.dump_all(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120, encoding="utf-8")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
            return
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".trainguard-") as folder:
            draft = Path(folder, "evidence")
            draft.touch(0o600)
            draft.write_bytes(data)
            os.replace(draft, path.resolve())
    except OSError as error:
        raise FileError(str(path), f"cannot be written: {error.strerror}") from None
