"""The three forms of `check`'s report."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import click

from trainguard.cli.common import admission_json, print_json
from trainguard.engine import Admission
from trainguard.files.manifests import Inputs, Manifest
from trainguard.files.sources import Position, location
from trainguard.findings import Severity, field_name
from trainguard.text import counted, plain, printable

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_MAX_EXCERPT_WIDTH = 120


class Checked(NamedTuple):
    manifest: Manifest
    admission: Admission


class _Diagnostic(NamedTuple):
    level: str
    file: str
    position: Position | None
    message: str
    excerpt: str = ""
    title: str = "trainguard"


def print_text(results: Sequence[Checked], inputs: Inputs) -> None:
    for diagnostic in _file_errors(inputs):
        _print_diagnostic(diagnostic)
    for checked in results:
        for diagnostic in _findings(checked):
            _print_diagnostic(diagnostic)
        _print_changes(checked)
    click.echo(_summary(results, inputs))


def print_github(results: Sequence[Checked], inputs: Inputs) -> None:
    for found in (*_file_errors(inputs), *(d for checked in results for d in _findings(checked))):
        place = f",line={found.position.line},col={found.position.column}" if found.position else ""
        file = _escape(found.file).replace(":", "%3A").replace(",", "%2C")
        click.echo(f"::{found.level} file={file}{place},title={found.title}::{_escape(found.message)}")
    click.echo(_summary(results, inputs))


def print_results_json(results: Sequence[Checked], inputs: Inputs) -> None:
    entries = []
    for manifest, admission in results:
        entry = {"file": manifest.file, **admission_json(admission, manifest.name)}
        for finding, written in zip(admission.verdict.findings, entry["findings"], strict=True):
            written |= manifest.locate(finding.path)._asdict()
        entries.append(entry)
    errors = [
        {"file": e.file, "message": e.message, **(e.position._asdict() if e.position else {})} for e in inputs.errors
    ]
    print_json({"results": entries, "errors": errors})
    for error in inputs.errors:
        click.echo(f"error: {error}", err=True)
    if not results:
        click.echo(_summary(results, inputs), err=True)


def _file_errors(inputs: Inputs) -> list[_Diagnostic]:
    return [_Diagnostic("error", e.file, e.position, e.message, e.excerpt) for e in inputs.errors]


def _findings(checked: Checked) -> Iterator[_Diagnostic]:
    manifest, admission = checked
    placed = [(manifest.locate(finding.path), finding) for finding in admission.verdict.findings]
    for position, finding in sorted(placed, key=lambda pair: pair[0]):
        level = "error" if finding.severity is Severity.DENY else "warning"
        excerpt = manifest.document.source.line(position.line)
        yield _Diagnostic(level, manifest.file, position, str(finding), excerpt, finding.rule)


def _print_diagnostic(diagnostic: _Diagnostic) -> None:
    level, file, position, message, excerpt, _ = diagnostic
    place = printable(location(file, position))
    click.echo(f"{_style(place + ':')} {_style(level + ':', _COLOURS[level])} {printable(message)}")
    if position and excerpt.strip():
        # A window, since JSON often comes as one line.
        start = max(position.column - 1 - _MAX_EXCERPT_WIDTH // 2, 0)
        before = printable(excerpt[start : position.column - 1])
        click.echo(f"{position.line:>5} | {printable(excerpt[start : start + _MAX_EXCERPT_WIDTH].rstrip())}")
        click.echo(f"{'':>{max(len(str(position.line)), 5)}} | {' ' * len(before)}{_style('^', _COLOURS[level])}")


def _print_changes(checked: Checked) -> None:
    manifest, admission = checked
    if admission.edits and admission.allowed:
        message = f"the webhook would change {manifest.kind.name} {plain(manifest.name)}"
        _print_diagnostic(_Diagnostic("note", manifest.file, manifest.locate(), message))
        for edit in admission.edits:
            value = edit.value if isinstance(edit.value, str) else json.dumps(edit.value)
            name = field_name(edit.path)
            click.echo(f"      - {name}" if edit.value is None else f"      + {name}: {printable(value)}")


def _summary(results: Sequence[Checked], inputs: Inputs) -> str:
    files = counted(inputs.file_count, "file")
    unread = f"; {counted(len(inputs.errors), 'error')} kept some input from being checked" if inputs.errors else ""
    if not results:
        return f"No training object was found in {files}{unread}."
    denied = sum(not admission.allowed for _, admission in results)
    warnings = sum(len(admission.verdict.warnings) for _, admission in results)
    counts = f"{len(results) - denied:,} allowed, {denied:,} denied, {counted(warnings, 'warning')}"
    return f"Checked {counted(len(results), 'training object')} in {files}: {counts}{unread}."


def _style(text: str, colour: str | None = None) -> str:
    """`click.echo` strips this again unless it writes to a terminal."""
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=colour, bold=True)


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25")


PRINTERS = {"text": print_text, "json": print_results_json, "github": print_github}
