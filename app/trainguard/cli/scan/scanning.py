"""Going through a cluster's training objects, and then through their pods."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from trainguard.cli.cluster_access import ClusterAccess
from trainguard.cli.scan.entries import Entry, entry_of
from trainguard.cli.scan.report import Report, Selection
from trainguard.client.api import ClusterError
from trainguard.client.job_pods import JobPods
from trainguard.engine import Admission, admitting
from trainguard.findings import Severity
from trainguard.policy import Policy
from trainguard.queries.base import run
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import JOBSET, KINDS, Kind
from trainguard.rules import RULES
from trainguard.text import listing

_FORBIDDEN = 403


class Scanner:
    def __init__(self, cluster: ClusterAccess, policy: Policy, selection: Selection, page_size: int) -> None:
        self._cluster, self._policy, self._selection, self._page_size = cluster, policy, selection, page_size
        # By namespace, the policy in force.
        self._policies: dict[str, Policy] = {}
        # By rule, one admission in which it crashed.
        self.crashed: dict[str, Admission] = {}

    def scan(self, namespace: str | None) -> Report:
        """None is every namespace. It raises ClusterError if the API server cannot be used at all."""
        report = Report(namespace, self._selection, datetime.now(UTC))
        kinds = [
            kind for kind in self._cluster.run(self._cluster.api.served(KINDS)) if kind.namespaced or namespace is None
        ]
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            for kind, item in self._listed(kinds, report, progress):
                if entry := self._judged(kind, item):
                    report.add(entry)
            self._add_pods(report, progress)
        report.modes = {name: _mode(name, policy) for name, policy in self._policies.items()}
        report.notes += self._ignored_rules()
        return report

    def _listed(self, kinds: list[Kind], report: Report, progress: Progress) -> Iterator[tuple[Kind, dict[str, Any]]]:
        seen: set[str] = set()
        for kind in kinds:
            task, done = progress.add_task(kind.name, total=None), 0
            try:
                pages = self._cluster.api.list(kind, report.namespace or "", dict[str, Any], page_size=self._page_size)
                for page in self._cluster.iterate(pages):
                    # A CRD that serves two versions lists each object under both.
                    yield from ((kind, item) for item in page.items if item["metadata"]["uid"] not in seen)
                    seen.update(item["metadata"]["uid"] for item in page.items)
                    done += len(page.items)
                    progress.update(task, completed=done, total=done + page.remaining)
            except ClusterError as error:
                if kind is JOBSET and error.status == _FORBIDDEN:
                    # Wherever Trainer is, JobSets are served, and the rights to Kubeflow's kinds do not cover them.
                    report.notes.append(f"JobSets were left out: {error}")
                else:
                    report.errors.append((kind.name, str(error)))
            progress.remove_task(task)

    def _judged(self, kind: Kind, item: dict[str, Any]) -> Entry | None:
        namespace, cluster = item["metadata"].get("namespace", ""), self._cluster
        admission = run(admitting(kind, item, self._policy_in(namespace), True, None, namespace), cluster.ask)
        self.crashed |= {failure.rule: admission for failure in admission.verdict.failures}
        new = admission.submission.new
        return None if kind is JOBSET and isinstance(new, JobSet) and new.belongs_to_trainjob else entry_of(admission)

    def _policy_in(self, namespace: str) -> Policy:
        if namespace not in self._policies:
            labels = self._cluster.labels_of(namespace) if self._policy.needs_labels(namespace) else None
            self._policies[namespace] = self._policy.in_namespace(namespace, labels)
        return self._policies[namespace]

    def _add_pods(self, report: Report, progress: Progress) -> None:
        """One namespace at a time, so that those with no job are never read, and rights to some are enough."""
        jobs = [(entry, entry.job) for entry in report.sorted_entries() if entry.job]
        namespaces = {name: list(group) for name, group in groupby(jobs, lambda pair: pair[0].namespace)}
        unread, cause = dict.fromkeys(namespaces), None
        for namespace in progress.track(list(namespaces), description="Pod"):
            try:
                pods = self._cluster.run(JobPods().read(self._cluster.api, namespace, self._page_size))
            except ClusterError as error:
                cause = cause or error
                if error.status != _FORBIDDEN:
                    break  # the next would only fail as slowly
            else:
                del unread[namespace]
                for entry, job in namespaces[namespace]:
                    job.pods = pods.of(entry.kind, entry.name, entry.uid)
        if unread:
            report.notes.append(f"pods could not be listed in {listing(unread)}, so stuck jobs may be missed: {cause}")

    def _ignored_rules(self) -> Iterator[str]:
        for name in sorted(self._selection.rules & RULES.keys()):
            levels = {policy.severity(name, RULES[name].severity) for policy in self._policies.values()}
            if levels == {Severity.IGNORE}:
                yield f"{name} is turned off; give --config a file with `rules: {{{name}: warn}}`"


def _mode(namespace: str, policy: Policy) -> str:
    return "exempt" if policy.is_exempt(namespace) else "audit" if policy.audit else "enforce"
