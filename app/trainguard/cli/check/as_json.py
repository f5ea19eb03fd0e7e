"""The report as JSON."""

import click

from trainguard.cli import common
from trainguard.cli.check.report import Report


def print_json(report: Report) -> None:
    entries, inputs = [], report.inputs
    for manifest, admission, _ in report.results:
        entry = {"file": manifest.file, **common.admission_json(admission, manifest.name)}
        for finding, written in zip(admission.verdict.findings, entry["findings"], strict=True):
            written |= manifest.locate(finding.path)._asdict()
        entries.append(entry)
    errors = [
        {"file": e.file, "message": e.message, **(e.position._asdict() if e.position else {})} for e in inputs.errors
    ]
    common.print_json({"results": entries, "errors": errors, "skipped": [s._asdict() for s in inputs.skipped]})
    if report.has_own_stream:
        for error in inputs.errors:
            click.echo(f"error: {error}", err=True)
        if not entries or report.fixed is not None:
            click.echo(report.summary(), err=True)
