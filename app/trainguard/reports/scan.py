"""What `scan` found, for people and for programs, with its sums by rule and by namespace."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import groupby
from typing import Any, NamedTuple

from trainguard.diagnosis.objects import duration
from trainguard.findings import Severity
from trainguard.reports.check import admission_json
from trainguard.scan import Entry, Report, ScannedJob, Trouble
from trainguard.text import counted, printable, table

_EFFECTS = ("deny", "would deny", "warn", "change")
_EXAMPLES = 3
_HEADINGS = {
    Trouble.FAILED: "Jobs that failed:",
    Trouble.FAILING: "Unfinished jobs whose pods crash or were lost:",
    Trouble.HOLDS_GPUS: "Finished jobs whose pods still hold GPUs, {gpus:,} in all (delete the pods, or the job):",
    Trouble.UNTOUCHED: "Jobs that no controller has touched (is their operator running, and watching the namespace?):",
    Trouble.PODS_ABSENT: "Unfinished jobs whose pods are absent:",
    Trouble.PODS_PENDING: "Unfinished jobs whose pods are Pending:",
}


class RuleRow(NamedTuple):
    namespace: str
    effect: str
    rule: str
    objects: list[str]


class NamespaceRow(NamedTuple):
    namespace: str
    mode: str
    objects: int
    unfinished: int
    # What its unfinished jobs ask for.
    gpus: int
    idle_gpus: int
    would_deny: int
    would_deny_unfinished: int
    # How many objects each rule would deny, the most first.
    rules: dict[str, int]


def as_json(report: Report) -> dict[str, Any]:
    return {
        "results": [_result(entry, report) for entry in report.entries],
        "summary": [row._asdict() for row in _by_rule(report, lambda entry: entry.effects(entry.admission.mutations))],
        "namespaces": [_namespace(row) for row in _by_namespace(report)],
        "idleGpus": _idle_gpus(report),
        "errors": [{"kind": kind, "message": cause} for kind, cause in report.errors],
        "notes": report.notes,
    }


def _result(entry: Entry, report: Report) -> dict[str, Any]:
    job = entry.job
    return {
        "namespace": entry.namespace,
        **admission_json(entry.admission, entry.stored.name),
        "wouldDeny": bool(entry.denials),
        "ageSeconds": int(_age(report, entry).total_seconds()),
        "state": job.state if job else None,
        "gpus": job.gpus if job else None,
        "heldGpus": job.held_gpus if job and job.pods is not None else None,
        "pods": job.pods if job else None,
        "concerns": [
            {"type": trouble, "message": message, "causes": list(causes)}
            for trouble, message, causes in (job.concerns if job else ())
        ],
    }


def _namespace(row: NamespaceRow) -> dict[str, Any]:
    return {
        "namespace": row.namespace,
        "mode": row.mode,
        "objects": row.objects,
        "unfinished": row.unfinished,
        "gpus": row.gpus,
        "idleGpus": row.idle_gpus,
        "wouldDeny": row.would_deny,
        "wouldDenyUnfinished": row.would_deny_unfinished,
        "rules": row.rules,
    }


def as_text(report: Report) -> Iterator[str]:
    """The longest part comes first, so that the sums stay on the screen."""
    for section in (_jobs(report), _rules(report), _messages(report), *_concerns(report), _namespaces(report)):
        if section:
            yield from (*section, "")
    yield _totals(report)


def _jobs(report: Report) -> list[str]:
    rows = [
        (
            entry.namespace,
            entry.title,
            job.state,
            duration(_age(report, entry)),
            *_sizes(job),
            _verdict(entry, report),
        )
        for entry in report.sorted_entries()
        if (job := entry.job)
    ]
    return _table(("NAMESPACE", "JOB", "STATE", "AGE", "GPUS", "RUNNING", "VERDICT"), rows)


def _sizes(job: ScannedJob) -> tuple[str, str]:
    gpus = "?" if job.gpus is None else f"{job.gpus:,}"
    if job.pods is None:
        return gpus, "?"
    return gpus, f"{job.pods.get('Running', 0):,}/{sum(job.pods.values()) + job.absent_pods:,}"


def _verdict(entry: Entry, report: Report) -> str:
    if report.modes[entry.namespace] == "exempt":
        return "exempt"
    if entry.denials:
        return "would deny" if entry.allowed else "deny"
    return "warn" if entry.findings else "change" if entry.admission.changes else "ok"


def _rules(report: Report) -> list[str]:
    rows = [
        (_scope(namespace), effect, rule, f"{len(names):,}", _some(names))
        for namespace, effect, rule, names in _by_rule(report, _effects)
    ]
    return _table(("NAMESPACE", "EFFECT", "RULE", "COUNT", "OBJECTS"), rows)


def _effects(entry: Entry) -> dict[str, str]:
    return entry.effects(entry.admission.changes) | {
        finding.rule: "would deny" for finding in entry.findings if finding.would_deny
    }


def _messages(report: Report) -> list[str]:
    return [
        printable(f"{_scope(entry.namespace)} {entry.title}: {finding}")
        for entry in report.sorted_entries()
        for finding in entry.findings
        if finding.rule in report.selection.rules
    ]


def _concerns(report: Report) -> Iterator[list[str]]:
    lines: dict[Trouble, list[str]] = defaultdict(list)
    for entry in report.sorted_entries():
        for trouble, message, causes in entry.job.concerns if entry.job else ():
            lines[trouble].append(f"  {entry.namespace} {entry.title}: {message}")
            one_of_each_rule = [next(group) for _, group in groupby(causes, lambda cause: cause.rpartition("[")[2])]
            lines[trouble] += (f"    likely cause: {cause}" for cause in one_of_each_rule[:_EXAMPLES])
    for trouble, heading in _HEADINGS.items():
        if trouble in lines:
            yield [heading.format(gpus=_idle_gpus(report)), *map(printable, lines[trouble])]
    if lines.keys() - {Trouble.HOLDS_GPUS}:
        yield ["`trainguard why NAME -n NAMESPACE` reads a job's logs too, and says where its fault began."]


def _namespaces(report: Report) -> list[str]:
    rows = [
        (_scope(r.namespace), r.mode, *(f"{n:,}" for n in (r.objects, r.unfinished, r.gpus, r.idle_gpus)), _denied(r))
        for r in _by_namespace(report)
    ]
    return _table(("NAMESPACE", "MODE", "OBJECTS", "UNFINISHED", "GPUS", "IDLE GPUS", "ENFORCE WOULD DENY"), rows)


def _denied(row: NamespaceRow) -> str:
    rules = _some([f"{rule} {count:,}" for rule, count in row.rules.items()])
    return f"{row.would_deny:,} ({row.would_deny_unfinished:,} unfinished): {rules}" if row.would_deny else "nothing"


def _totals(report: Report) -> str:
    entries = report.entries
    denied = sum(not entry.allowed for entry in entries)
    audited = sum(entry.allowed and bool(entry.denials) for entry in entries)
    warned = sum(any(finding.severity is Severity.WARN for finding in entry.findings) for entry in entries)
    changed = sum(bool(entry.admission.changes) for entry in entries)
    where = f"namespace {report.namespace}" if report.namespace else "all namespaces"
    selected = f", and selected {len(entries):,}" if any(report.selection) else ""
    counts = f"{denied:,} would be denied, {warned:,} warned of and {changed:,} changed"
    more = f" Enforcing everywhere would deny {audited:,}{' more' if denied else ''}." if audited else ""
    return printable(f"Scanned {counted(report.scanned, 'training object')} in {where}{selected}: {counts}.{more}")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = table([header, *rows])
    return lines if len(lines) > 1 else []


def _scope(namespace: str) -> str:
    return namespace or "(cluster)"


def _some(names: list[str]) -> str:
    return ", ".join(names if len(names) <= _EXAMPLES else [*names[:_EXAMPLES], "..."])


def _age(report: Report, entry: Entry) -> timedelta:
    return max(report.started - (entry.stored.metadata.creation_timestamp or report.started), timedelta())


def _idle_gpus(report: Report) -> int:
    return sum(entry.job.idle_gpus for entry in report.entries if entry.job)


def _by_rule(report: Report, effects: Callable[[Entry], dict[str, str]]) -> list[RuleRow]:
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for entry in report.entries:
        for rule, effect in effects(entry).items():
            if report.selection.has_rule(rule):
                groups[entry.namespace, effect, rule].append(entry.title)
    keys = sorted(groups, key=lambda key: (key[0], _EFFECTS.index(key[1]), key[2]))
    return [RuleRow(*key, groups[key]) for key in keys]


def _by_namespace(report: Report) -> list[NamespaceRow]:
    groups = groupby(report.sorted_entries(), lambda entry: entry.namespace)
    return [_namespace_row(report, namespace, list(entries)) for namespace, entries in groups]


def _namespace_row(report: Report, namespace: str, entries: list[Entry]) -> NamespaceRow:
    jobs = [entry.job for entry in entries if entry.job]
    denied = [entry for entry in entries if entry.denials]
    rules = Counter(rule for entry in denied for rule in sorted({finding.rule for finding in entry.denials}))
    return NamespaceRow(
        namespace,
        report.modes[namespace],
        objects=len(entries),
        unfinished=sum(not job.is_finished for job in jobs),
        gpus=sum(job.gpus or 0 for job in jobs if not job.is_finished),
        idle_gpus=sum(job.idle_gpus for job in jobs),
        would_deny=len(denied),
        would_deny_unfinished=sum(entry.is_unfinished for entry in denied),
        rules=dict(rules.most_common()),
    )
