"""The report as text, for people and as GitHub Actions' annotations."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

import click

from trainguard.cli.check.report import LEVELS, Checked, Report
from trainguard.files.sources import Position, location
from trainguard.findings import field_name
from trainguard.text import counted, plain, printable

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_MAX_EXCERPT_WIDTH = 120


class _Diagnostic(NamedTuple):
    level: str
    file: str
    position: Position | None
    message: str
    excerpt: str = ""
    title: str = "trainguard"


def print_text(report: Report) -> None:
    for diagnostic in _about_files(report):
        _print_diagnostic(diagnostic)
    for checked in report.results:
        for diagnostic in _findings(checked):
            _print_diagnostic(diagnostic)
        _print_changes(checked)
    click.echo(report.summary())


def print_github(report: Report) -> None:
    for found in (*_about_files(report), *(d for checked in report.results for d in _findings(checked))):
        place = f",line={found.position.line},col={found.position.column}" if found.position else ""
        file = _escape(found.file).replace(":", "%3A").replace(",", "%2C")
        level = "notice" if found.level == "note" else found.level
        click.echo(f"::{level} file={file}{place},title={found.title}::{_escape(found.message)}")
    click.echo(report.summary())


def _about_files(report: Report) -> Iterator[_Diagnostic]:
    for file, count in (report.fixed or {}).items():
        yield _Diagnostic("note", file, None, f"fixed {counted(count, 'finding')}")
    for file, reason in report.skipped_quietly():
        yield _Diagnostic("error" if report.strict else "note", file, None, f"skipped, as it {reason}")
    for error in report.inputs.errors:
        yield _Diagnostic("error", error.file, error.position, error.message, error.excerpt)


def _findings(checked: Checked) -> Iterator[_Diagnostic]:
    manifest = checked.manifest
    for position, finding in checked.placed_findings():
        excerpt = manifest.source.line(position.line)
        yield _Diagnostic(LEVELS[finding.severity], manifest.file, position, str(finding), excerpt, finding.rule)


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
    manifest, admission, _ = checked
    edits = [edit for edit in admission.edits if edit.changes_behaviour]
    if edits and admission.allowed:
        message = f"the webhook would change {manifest.kind.name} {plain(manifest.name)}"
        _print_diagnostic(_Diagnostic("note", manifest.file, manifest.locate(), message))
        for edit in edits:
            value = edit.value if isinstance(edit.value, str) else json.dumps(edit.value)
            name = field_name(edit.path)
            click.echo(f"      - {name}" if edit.value is None else f"      + {name}: {printable(value)}")


def _style(text: str, colour: str | None = None) -> str:
    """`click.echo` strips this again unless it writes to a terminal."""
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=colour, bold=True)


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25")
