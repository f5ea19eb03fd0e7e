"""The report of `check` as text, JSON and GitHub's annotations. `plan` and `scan` share its JSON of a verdict."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click

from trainguard.check import Checked, Report
from trainguard.edits import patch_for
from trainguard.engine import Admission
from trainguard.files.discovery import portable_path, repository_of
from trainguard.files.manifests import Manifest
from trainguard.files.sources import STANDARD_INPUT, Position, location, name_of
from trainguard.findings import Finding, Severity, field_name, merged
from trainguard.kube import secrets
from trainguard.rules.pod.secrets import SECRET_IN_MANIFEST
from trainguard.text import counted, masked, plain, printable

LEVELS = {Severity.DENY: "error", Severity.WARN: "warning"}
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
        for diagnostic in _about_findings(
            checked.manifest, merged(finding for _, finding in checked.placed_findings())
        ):
            _print_diagnostic(diagnostic)
        _print_changes(checked)
    click.echo(summary(report, merged))


def print_github(report: Report) -> None:
    diagnostics, top = list(_about_files(report)), working_repository()
    for checked in report.results:
        diagnostics += _about_findings(checked.manifest, (finding for _, finding in checked.placed_findings()))
    for found in diagnostics:
        place = f",line={found.position.line},col={found.position.column}" if found.position else ""
        file = _escape(name_of(Path(repository_path(found.file, top)))).replace(":", "%3A").replace(",", "%2C")
        level = "notice" if found.level == "note" else found.level
        click.echo(f"::{level} file={file}{place},title={found.title}::{_escape(found.message)}")
    click.echo(summary(report))


def print_json(report: Report) -> None:
    errors = [
        {"file": e.file, "message": e.message, **(e.position._asdict() if e.position else {})}
        for e in report.inputs.errors
    ]
    skipped = [entry._asdict() for entry in report.inputs.skipped]
    click.echo(json.dumps({"results": [*map(_result, report.results)], "errors": errors, "skipped": skipped}, indent=2))


def _result(checked: Checked) -> dict[str, Any]:
    manifest, admission, fixed = checked
    findings = [
        finding_json(_as_spelt(finding, manifest), manifest.value) | manifest.locate(finding.path)._asdict()
        for finding in admission.verdict.findings
    ]
    made = [{"rule": finding.rule, "field": finding.field, "message": str(finding)} for finding in fixed]
    return {"file": manifest.file, **admission_json(admission, manifest.name), "findings": findings, "fixed": made}


def _as_spelt(finding: Finding, manifest: Manifest) -> Finding:
    """With the fix that would be written."""
    if not finding.fix or (node := manifest.document.root.at(manifest.path)) is None:
        return finding
    from trainguard.files.fixer.editor import as_spelt

    return replace(finding, fix=tuple(as_spelt(edit, node, manifest.source) for edit in finding.fix))


def working_repository() -> Path:
    return repository_of(Path.cwd()) or Path.cwd()


def repository_path(file: str, top: Path) -> str:
    """GitHub takes a path from the top of the repository, wherever the step runs."""
    return "stdin" if file == name_of(STANDARD_INPUT) else portable_path(Path(file), top)


def summary(report: Report, as_told: Callable[[Iterable[Finding]], list[Finding]] = list) -> str:
    inputs, results = report.inputs, report.results
    files = counted(inputs.file_count, "file")
    rest = f"; {counted(len(inputs.skipped), 'file')} skipped" if inputs.skipped else ""
    if inputs.errors:
        verb = "checked or fixed" if report.options.fix else "checked"
        rest += f"; {counted(len(inputs.errors), 'error')} kept some input from being {verb}"
    if not results:
        return f"No training object was {'checked' if rest else 'found'} in {files}{rest}."
    denied = sum(not checked.admission.allowed for checked in results)
    warnings = sum(len(as_told(checked.admission.verdict.warnings)) for checked in results)
    counts = f"{len(results) - denied:,} allowed, {denied:,} denied, {counted(warnings, 'warning')}"
    first = f"Checked {counted(len(results), 'training object')} in {files}: {counts}{rest}."
    return " ".join([first, *_about_fixes(report)])


def _about_fixes(report: Report) -> Iterator[str]:
    options = report.options
    fixable = sum(finding.is_fixable(options.unsafe_fixes) for finding in report.unfixed)
    unsafe, fixed = len(report.unfixed) - fixable, sum(len(checked.fixed) for checked in report.results)
    if options.fix or options.diff:
        files = len({checked.manifest.source for checked in report.results if checked.fixed})
        yield f"{'Fixed' if options.fix else 'Would fix'} {counted(fixed, 'finding')} in {counted(files, 'file')}."
        if fixable:
            yield f"Left {fixable:,} to you, whose fix could not be made without harm."
    elif fixable:
        yield f"{counted(fixable, 'finding')} fixable with --fix."
    if unsafe and (fixable or options.fix or options.diff):
        yield f"{unsafe:,} more fixable with --unsafe-fixes."
    elif unsafe:
        yield f"{counted(unsafe, 'finding')} fixable with --fix --unsafe-fixes."


def _about_files(report: Report) -> Iterator[_Diagnostic]:
    for manifest, admission, fixed in report.results:
        # Beside a patch the report has the findings themselves, but for those that another fix uncovered.
        told = set(map(str, admission.verdict.findings)) if report.options.diff and fixed else ()
        for finding in merged(finding for finding in fixed if str(finding) not in told):
            yield _Diagnostic("note", manifest.file, None, f"{'also fixes' if told else 'fixed'} {finding}")
    for file, reason in report.skipped_quietly():
        yield _Diagnostic("error" if report.options.strict else "note", file, None, f"skipped, as it {reason}")
    for error in report.inputs.errors:
        yield _Diagnostic("error", error.file, error.position, error.message, error.excerpt)


def _about_findings(manifest: Manifest, findings: Iterable[Finding]) -> Iterator[_Diagnostic]:
    placed = [(finding, manifest.locate(finding.path)) for finding in findings]
    # A report often ends up in a public log.
    secret_lines = {position.line for finding, position in placed if finding.rule == SECRET_IN_MANIFEST}
    for finding, position in placed:
        excerpt = "" if position.line in secret_lines else manifest.source.line(position.line)
        yield _Diagnostic(LEVELS[finding.severity], manifest.file, position, str(finding), excerpt, finding.rule)


def _print_diagnostic(diagnostic: _Diagnostic) -> None:
    level, file, position, message, excerpt, _ = diagnostic
    place = printable(location(file, position))
    click.echo(f"{_style(place + ':')} {_style(level + ':', _COLOURS[level])} {printable(message)}")
    # A window, since JSON often comes as one line.
    start = max(position.column - 1 - _MAX_EXCERPT_WIDTH // 2, 0) if position else 0
    around = excerpt[max(start - _MAX_EXCERPT_WIDTH, 0) : start + 2 * _MAX_EXCERPT_WIDTH]
    if position and around.strip() and masked(secrets.masked(around)) == around:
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


def finding_json(finding: Finding, manifest: dict[str, Any]) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "field": finding.field,
        "message": str(finding),
        "fix": patch_for(manifest, finding.fix) or None,
        "fixIsSafe": finding.fix_is_safe if finding.fix else None,
    }


def admission_json(admission: Admission, name: str) -> dict[str, Any]:
    return {
        "kind": admission.kind.name,
        "name": name,
        "allowed": admission.allowed,
        "patch": admission.patch,
        "findings": [finding_json(finding, admission.manifest) for finding in admission.verdict.findings],
    }
