"""The report as SARIF 2.1.0, in the form that GitHub code scanning takes."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from trainguard import __version__
from trainguard.catalogue import Entry, catalogue
from trainguard.check import DUPLICATE_KEY, Checked, Report
from trainguard.files.sources import Position
from trainguard.findings import Finding, Severity
from trainguard.reports.check import LEVELS, repository_path, working_repository

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MAX_DESCRIPTION_LENGTH = 1024
# Each fix is verified by parsing its object again.
_MAX_FIXES_PER_OBJECT = 20
# Code scanning shows only results, so a file that could not be checked is one too.
_UNCHECKED = Entry(
    id="file-unchecked",
    default=Severity.DENY,
    kinds="",
    subject="files",
    summary="A file with a training kind in it could not be checked.",
    details="It cannot be read or parsed, or no supported release has its kind and apiVersion.",
    fix="Correct what the message names.",
)
_DUPLICATE = Entry(
    id=DUPLICATE_KEY,
    default=Severity.WARN,
    kinds="",
    subject="files",
    summary="A key is set twice.",
    details="kubectl takes the last, and kustomize refuses the file.",
    fix="Keep one.",
)


def print_sarif(report: Report) -> None:
    writer = _Writer(report.options.unsafe_fixes)
    results = [result for checked in report.results for result in writer.results_of(checked)]
    for error in report.inputs.errors:
        place = writer.location(error.file, error.position)
        results.append(writer.result(_UNCHECKED.id, "error", error.message, place, error.excerpt))
    notes = [
        {"level": "note", "message": _message(reason), "locations": [writer.location(file, None)]}
        for file, reason in report.skipped_quietly()
    ]
    run = {
        "tool": {"driver": {"name": "Trainguard", "semanticVersion": __version__, "rules": writer.rules()}},
        "invocations": [{"executionSuccessful": not report.inputs.errors, "toolExecutionNotifications": notes}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    click.echo(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


class _Writer:
    def __init__(self, takes_unsafe: bool) -> None:
        self._top, self._takes_unsafe = working_repository(), takes_unsafe
        self._rule_indexes: dict[str, int] = {}
        self._occurrences: Counter[str] = Counter()

    def rules(self) -> list[dict[str, Any]]:
        entries = catalogue() | {entry.id: entry for entry in (_UNCHECKED, _DUPLICATE)}
        return [_rule(entries[rule_id]) for rule_id in self._rule_indexes]

    def results_of(self, checked: Checked) -> Iterator[dict[str, Any]]:
        manifest, room = checked.manifest, _MAX_FIXES_PER_OBJECT
        for position, finding in checked.placed_findings():
            place = self.location(manifest.file, position, manifest.source.line(position.line))
            subject = f"{manifest.kind.name} {manifest.namespace}/{manifest.name} {finding.field}"
            result = self.result(finding.rule, LEVELS[finding.severity], str(finding), place, subject)
            if room and finding.is_fixable(self._takes_unsafe):
                room -= 1
                result |= self._fixes(checked, finding)
            yield result

    def result(self, rule_id: str, level: str, text: str, place: dict[str, Any], subject: str) -> dict[str, Any]:
        """Its fingerprint has no line number in it, so an alert outlives edits above it."""
        from hashlib import sha256

        uri = place["physicalLocation"]["artifactLocation"]["uri"]
        digest = sha256(f"{uri} {rule_id} {subject}".encode(errors="replace")).hexdigest()[:16]
        self._occurrences[digest] += 1
        return {
            "ruleId": rule_id,
            "ruleIndex": self._rule_indexes.setdefault(rule_id, len(self._rule_indexes)),
            "level": level,
            "message": _message(text),
            "locations": [place],
            # upload-sarif computes primaryLocationLineHash itself, and warns of each that differs.
            "partialFingerprints": {"trainguard/v1": f"{digest}:{self._occurrences[digest]}"},
        }

    def location(self, file: str, position: Position | None, line: str = "") -> dict[str, Any]:
        start = position or Position(1, 1)
        end = Position(start.line, max(len(line.rstrip()) + 1, start.column + 1) if line else start.column)
        return {"physicalLocation": {"artifactLocation": self._artifact(file), "region": _region(start, end)}}

    def _artifact(self, file: str) -> dict[str, str]:
        path = repository_path(file, self._top)
        return {"uri": Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))}

    def _fixes(self, checked: Checked, finding: Finding) -> dict[str, Any]:
        from trainguard.files.fixer.planner import with_fix

        source = checked.manifest.source
        if (buffer := with_fix(checked.manifest, finding)) is None:
            return {}
        start, end, text = buffer.difference()
        replacement = {
            "deletedRegion": _region(source.position(start), source.position(end)),
            "insertedContent": {"text": text},
        }
        change = {"artifactLocation": self._artifact(source.name), "replacements": [replacement]}
        return {
            "fixes": [
                {"description": _message(catalogue()[finding.rule].fix or "Fix it."), "artifactChanges": [change]}
            ]
        }


def _rule(entry: Entry) -> dict[str, Any]:
    summary = entry.summary or entry.id
    explanation = f"{summary}\n\n{entry.details}\n\nFix: {entry.fix}"
    return {
        "id": entry.id,
        "name": entry.id.title().replace("-", ""),
        "shortDescription": {"text": summary},
        "fullDescription": {"text": f"{summary} {entry.details}"[:_MAX_DESCRIPTION_LENGTH].strip()},
        "help": {"text": explanation, "markdown": explanation},
        "defaultConfiguration": {"level": "error" if entry.default == Severity.DENY else "warning"},
        "properties": {"tags": [entry.subject]},
    }


def _message(text: str) -> dict[str, str]:
    """In a message, `[text](target)` is a link, and users' text must make none."""
    return {"text": text.replace("](", "\\](")}


def _region(start: Position, end: Position) -> dict[str, int]:
    return {"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column}
