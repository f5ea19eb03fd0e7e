"""The report for programs."""

from typing import Any

from trainguard.cli.scan.concerns import concerns_of
from trainguard.cli.scan.entries import Entry
from trainguard.cli.scan.report import NamespaceRow, Report


def as_json(report: Report) -> dict[str, Any]:
    return {
        "results": [_result(entry, report) for entry in report.entries],
        "summary": [row._asdict() for row in report.by_rule(lambda entry: entry.effects(entry.mutations))],
        "namespaces": [_namespace(row) for row in report.by_namespace()],
        "idleGpus": report.idle_gpus,
        "errors": [{"kind": kind, "message": cause} for kind, cause in report.errors],
        "notes": report.notes,
    }


def _result(entry: Entry, report: Report) -> dict[str, Any]:
    job = entry.job
    pods = job.pods if job else None
    return {
        "namespace": entry.namespace,
        **entry.admission_json,
        "wouldDeny": bool(entry.denials),
        "ageSeconds": report.age_seconds(entry),
        "state": job.state if job else None,
        "gpus": job.gpus if job else None,
        "heldGpus": pods.held_gpus if pods else None,
        "pods": dict(sorted(pods.phases.items())) if pods else None,
        "concerns": [
            {"type": trouble, "message": message, "causes": [str(cause) for cause in causes]}
            for trouble, message, causes in concerns_of(entry)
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
