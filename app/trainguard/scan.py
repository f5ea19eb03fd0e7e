"""Going through a cluster's training objects, and then through what each job has left in its namespace."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from itertools import groupby
from typing import Any, NamedTuple

from trainguard.catalogue import catalogue, unknown_rule
from trainguard.client.api import ClusterError
from trainguard.client.surroundings import OWNED, Cluster, Reader
from trainguard.diagnosis.causes import State, diagnose
from trainguard.diagnosis.documents import Masker, job_view
from trainguard.diagnosis.evidence import FINISHED, Evidence, Foreseen, Surroundings, reported_state, workload_for
from trainguard.diagnosis.objects import Object
from trainguard.diagnosis.signatures import Tier
from trainguard.diagnosis.waits import Cause, foreseen, is_untouched, why_absent
from trainguard.engine import Admission, admitting
from trainguard.findings import Finding, Severity
from trainguard.kube.requests import reserved_gpus
from trainguard.policy import Policy
from trainguard.queries.base import run
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import JOBSET, KINDS, MULTIKUEUE, RUNTIMES, Kind
from trainguard.resources.replicas import Replicated
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules import RULES
from trainguard.rules.registry import Symptom
from trainguard.text import counted, listing, masked, shorten

_FORBIDDEN = 403


class Trouble(StrEnum):
    FAILED = "failed"
    FAILING = "failing"
    HOLDS_GPUS = "holds-gpus"
    UNTOUCHED = "untouched"
    PODS_ABSENT = "pods-absent"
    PODS_PENDING = "pods-pending"


class Concern(NamedTuple):
    trouble: Trouble
    message: str
    # The findings that foresee it.
    causes: Sequence[str] = ()


class ScannedJob(NamedTuple):
    """How far a stored job has come."""

    state: str
    is_finished: bool
    # Over the pods that run at once. None if the job or its runtime could not be read.
    gpus: int | None
    # By phase. None if the pods could not be listed.
    pods: dict[str, int] | None
    absent_pods: int
    # Of the pods that have a Node and have not ended.
    held_gpus: int
    concerns: list[Concern]

    @property
    def idle_gpus(self) -> int:
        return self.held_gpus if self.is_finished else 0


@dataclass(slots=True)
class Entry:
    admission: Admission
    stored: Object
    namespace: str
    # None for a runtime.
    job: ScannedJob | None = None

    @property
    def title(self) -> str:
        return f"{self.admission.kind.name}/{self.stored.name}"

    @property
    def findings(self) -> list[Finding]:
        return self.admission.verdict.findings

    @property
    def allowed(self) -> bool:
        return self.admission.allowed

    @property
    def is_unfinished(self) -> bool:
        return self.admission.kind not in RUNTIMES and reported_state(self.admission.manifest) not in FINISHED

    @property
    def denials(self) -> list[Finding]:
        """What enforce mode denies, whatever the mode is now."""
        return [finding for finding in self.findings if finding.is_denial]

    def effects(self, mutations: list[str]) -> dict[str, str]:
        """By rule: deny, warn, or for one of `mutations`, change."""
        effects = {finding.rule: "warn" for finding in self.findings}
        effects |= {finding.rule: "deny" for finding in self.findings if finding.severity is Severity.DENY}
        return effects | dict.fromkeys(mutations, "change")


class Selection(NamedTuple):
    # Empty for all.
    rules: frozenset[str]
    only_unfinished: bool

    def faults(self) -> list[str]:
        return [unknown_rule(name) for name in sorted(self.rules - catalogue().keys())]

    def has_rule(self, rule: str) -> bool:
        return not self.rules or rule in self.rules

    def has(self, entry: Entry) -> bool:
        is_reported = not self.rules or not self.rules.isdisjoint(entry.effects(entry.admission.mutations))
        return is_reported and (entry.is_unfinished or not self.only_unfinished)


@dataclass
class Report:
    # None for all.
    namespace: str | None
    selection: Selection
    started: datetime
    # Those that were selected, as the API server listed them.
    entries: list[Entry] = field(default_factory=list)
    scanned: int = 0
    modes: dict[str, str] = field(default_factory=dict)
    # Each kind that could not be listed, with the cause.
    errors: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def sorted_entries(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: (entry.namespace, entry.title))


@dataclass
class Scanner:
    cluster: Cluster
    policy: Policy
    selection: Selection
    page_size: int
    # Shows how far it has come through some items.
    through: Callable[[str, Iterable[Any]], Iterable[Any]]
    # By rule, one admission in which it crashed.
    crashed: dict[str, Admission] = field(default_factory=dict)
    # By namespace, the policy in force.
    _policies: dict[str, Policy] = field(default_factory=dict)

    def scan(self, namespace: str | None) -> Report:
        """None is every namespace. It raises ClusterError if the API server cannot be used at all."""
        report, seen = Report(namespace, self.selection, datetime.now(UTC)), set()
        for kind in self.cluster.run(self.cluster.api.served(KINDS)):
            for item in self.through(kind.name, self._listed(kind, report)):
                # A CRD that serves two versions lists each object under both.
                if item["metadata"]["uid"] not in seen and (entry := self._judged(kind, item)):
                    seen.add(item["metadata"]["uid"])
                    report.entries.append(entry)
        report.scanned = len(report.entries)
        report.entries = [entry for entry in report.entries if self.selection.has(entry)]
        self._follow_jobs(report)
        report.modes = {name: _mode(name, policy) for name, policy in self._policies.items()}
        report.notes += self._ignored_rules()
        return report

    def _listed(self, kind: Kind, report: Report) -> Iterator[dict[str, Any]]:
        if report.namespace and not kind.namespaced:
            return
        pages = self.cluster.api.list(kind, report.namespace or "", dict[str, Any], page_size=self.page_size)
        try:
            for page in self.cluster.iterate(pages):
                yield from page.items
        except ClusterError as error:
            if kind is JOBSET and error.status == _FORBIDDEN:
                # Wherever Trainer is, JobSets are served, and the rights to Kubeflow's kinds do not cover them.
                report.notes.append(f"JobSets were left out: {error}")
            else:
                report.errors.append((kind.name, str(error)))

    def _judged(self, kind: Kind, item: dict[str, Any]) -> Entry | None:
        namespace = item["metadata"].get("namespace", "")
        admission = run(admitting(kind, item, self._policy_in(namespace), True, None, namespace), self.cluster.ask)
        self.crashed |= {failure.rule: admission for failure in admission.verdict.failures}
        new = admission.submission.new
        if kind is JOBSET and isinstance(new, JobSet) and new.belongs_to_trainjob:
            return None
        return Entry(admission, job_view(item), namespace)

    def _policy_in(self, namespace: str) -> Policy:
        if namespace not in self._policies:
            labels = self.cluster.labels_of(namespace) if self.policy.needs_labels(namespace) else None
            self._policies[namespace] = self.policy.in_namespace(namespace, labels)
        return self._policies[namespace]

    def _follow_jobs(self, report: Report) -> None:
        """One namespace at a time, so that those with no job are never read, and rights to some are enough."""
        jobs = [entry for entry in report.sorted_entries() if entry.admission.kind not in RUNTIMES]
        namespaces = [(name, list(entries)) for name, entries in groupby(jobs, lambda entry: entry.namespace)]
        owned = self.cluster.run(self.cluster.api.served(OWNED)) if jobs else []
        # By resource and namespace.
        unread: dict[str, dict[str, ClusterError]] = {}
        for namespace, entries in self.through("Namespace", namespaces):
            reader = Reader(self.cluster.api, namespace, self.page_size)
            # After any failure but a refusal, the next would only fail as slowly.
            reader.unread = {r: e for r, errors in unread.items() for e in errors.values() if e.status != _FORBIDDEN}
            around = self.cluster.run(reader.surroundings(owned))
            for resource, error in reader.unread.items():
                unread.setdefault(resource, {})[namespace] = error
            for entry in entries:
                entry.job = _followed(entry, around)
        for resource, errors in unread.items():
            where, cause = listing(errors), next(iter(errors.values()))
            report.notes.append(f"{resource} could not be listed in {where}, so stuck jobs may be missed: {cause}")

    def _ignored_rules(self) -> Iterator[str]:
        for name in sorted(self.selection.rules & RULES.keys()):
            levels = {policy.severity(name, RULES[name].severity) for policy in self._policies.values()}
            if levels == {Severity.IGNORE}:
                yield f"{name} is turned off; give --config a file with `rules: {{{name}: warn}}`"


def _mode(namespace: str, policy: Policy) -> str:
    return "exempt" if policy.is_exempt(namespace) else "audit" if policy.audit else "enforce"


def _followed(entry: Entry, around: Surroundings) -> ScannedJob:
    admission, outcome = entry.admission, entry.admission.outcome()
    resource = outcome if isinstance(outcome, Replicated | TrainJob) else admission.submission.new
    workload = workload_for(resource, entry.stored.name, entry.namespace)
    findings, reported = [Foreseen.of(finding) for finding in entry.findings], reported_state(admission.manifest)
    evidence = Evidence(entry.stored, workload, reported, around, datetime.now(UTC), findings)
    is_read = isinstance(outcome, Replicated)
    gpus = workload.peak(lambda pods: max(pods.count, 0) * reserved_gpus(pods.pod)) if is_read else None
    holding = (
        pod for pod in evidence.pods if pod.phase == "Running" or (pod.spec.node_name and pod.phase == "Pending")
    )
    held, state = sum(reserved_gpus(pod.spec) for pod in holding), _state(evidence)
    phases = dict(sorted(Counter(pod.phase for pod in evidence.pods).items())) if around.has_pods else None
    absent = evidence.absent if _should_have_pods(evidence) else 0
    concerns = list(_concerns(evidence, state, held))
    if concerns:
        masker = Masker([admission.manifest])
        concerns = [concern._replace(message=masker.text(concern.message)) for concern in concerns]
    return ScannedJob(state, evidence.is_finished, gpus, phases, absent, held, concerns)


def _should_have_pods(evidence: Evidence) -> bool:
    resource, is_deleting = evidence.workload.resource, evidence.job.metadata.deletion_timestamp
    return not (evidence.is_finished or is_deleting or resource.is_suspended or resource.managed_by == MULTIKUEUE)


def _state(evidence: Evidence) -> str:
    reported = evidence.reported
    if evidence.is_finished:
        return reported
    if evidence.job.metadata.deletion_timestamp or evidence.workload.resource.is_suspended:
        return "Deleting" if evidence.job.metadata.deletion_timestamp else "Suspended"
    if is_untouched(evidence):
        return "Untouched"
    if not (evidence.around.has_pods and _should_have_pods(evidence)):
        return reported or "Created"
    if evidence.phases["Pending"] or reported == "Restarting":
        return "Pending" if evidence.phases["Pending"] else reported
    if evidence.absent:
        return "Incomplete" if evidence.pods else "NoPods"
    return "Running" if evidence.phases["Running"] else reported or "Created"


def _concerns(evidence: Evidence, state: str, held_gpus: int) -> Iterator[Concern]:
    diagnosis, is_due = diagnose(evidence), _should_have_pods(evidence)
    if diagnosis.state in (State.FAILED, State.FAILING):
        yield Concern(Trouble(diagnosis.state), _brief(diagnosis.causes[0]), diagnosis.causes[0].findings)
    if evidence.is_finished and held_gpus:
        yield Concern(Trouble.HOLDS_GPUS, f"{state}, and its pods still hold {counted(held_gpus, 'GPU')}")
    keep_away = foreseen(evidence, Symptom.PODS_ABSENT, fatal=True)
    # A job for another cluster has no status for as long as it is queued.
    if is_untouched(evidence) and (evidence.workload.resource.managed_by != MULTIKUEUE or state != "Suspended"):
        yield Concern(Trouble.UNTOUCHED, "it has no status", keep_away)
    elif is_due and evidence.absent:
        message = f"{evidence.absent:,} of {counted(evidence.due[0], 'pod')} absent"
        yield Concern(Trouble.PODS_ABSENT, message + _quoted(next(why_absent(evidence), None)), keep_away)
    elif state == "Suspended" and diagnosis.causes:
        cause = diagnosis.causes[0]
        yield Concern(Trouble.PODS_ABSENT, f"it is suspended: {_brief(cause)}", cause.findings)
    if is_due and (pending := evidence.phases["Pending"]):
        block = next((cause for cause in diagnosis.causes if cause.tier is Tier.BLOCKED), None)
        message = f"{counted(pending, 'pod')} Pending{_quoted(block)}"
        yield Concern(Trouble.PODS_PENDING, message, foreseen(evidence, Symptom.PODS_PENDING))


def _brief(cause: Cause) -> str:
    return cause.what.removesuffix(".") + (_quoted(cause) if cause.evidence else "")


def _quoted(cause: Cause | None) -> str:
    return f" ({shorten(masked(cause.evidence[-1] if cause.evidence else cause.what), 200)})" if cause else ""
