"""The report for people. The longest part comes first, so that the sums stay on the screen."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from trainguard.cli.scan.concerns import Trouble, concerns_of
from trainguard.cli.scan.entries import Entry
from trainguard.cli.scan.jobs import ScannedJob
from trainguard.cli.scan.report import NamespaceRow, Report
from trainguard.findings import Severity
from trainguard.text import counted, printable, table

_EXAMPLES = 3
_HEADINGS = {
    Trouble.HOLDS_GPUS: "Finished jobs whose pods still hold GPUs, {gpus:,} in all (delete the pods, or the job):",
    Trouble.UNTOUCHED: "Jobs that no controller has touched (is their operator running, and watching the namespace?):",
    Trouble.PODS_ABSENT: "Unfinished jobs whose pods are absent:",
    Trouble.PODS_PENDING: "Unfinished jobs whose pods are Pending:",
}


def as_text(report: Report) -> Iterator[str]:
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
            _age(report.age_seconds(entry)),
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
    return gpus, f"{job.pods.phases['Running']:,}/{job.pods.phases.total() + job.absent_pods:,}"


def _age(seconds: int) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length}{unit}"
    return f"{seconds}s"


def _verdict(entry: Entry, report: Report) -> str:
    if report.modes[entry.namespace] == "exempt":
        return "exempt"
    if entry.denials:
        return "would deny" if entry.allowed else "deny"
    return "warn" if entry.findings else "change" if entry.changes else "ok"


def _rules(report: Report) -> list[str]:
    rows = [
        (_scope(namespace), effect, rule, f"{len(names):,}", _some(names))
        for namespace, effect, rule, names in report.by_rule(_effects)
    ]
    return _table(("NAMESPACE", "EFFECT", "RULE", "COUNT", "OBJECTS"), rows)


def _effects(entry: Entry) -> dict[str, str]:
    return entry.effects(entry.changes) | {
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
        for trouble, message, causes in concerns_of(entry):
            lines[trouble].append(f"  {entry.namespace} {entry.title}: {message}")
            one_of_each_rule = [next(group) for _, group in groupby(causes, lambda cause: cause.rule)]
            lines[trouble] += (f"    likely cause: {cause}" for cause in one_of_each_rule[:_EXAMPLES])
    for trouble, heading in _HEADINGS.items():
        if trouble in lines:
            yield [heading.format(gpus=report.idle_gpus), *map(printable, lines[trouble])]


def _namespaces(report: Report) -> list[str]:
    rows = [
        (_scope(r.namespace), r.mode, *(f"{n:,}" for n in (r.objects, r.unfinished, r.gpus, r.idle_gpus)), _denied(r))
        for r in report.by_namespace()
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
    changed = sum(bool(entry.changes) for entry in entries)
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
