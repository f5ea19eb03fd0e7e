"""`--fix`, `--diff` and the count of what is fixable, which all come of the one dry run."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from trainguard.cli.admitting import Admitter
from trainguard.cli.check.report import Checked, Report
from trainguard.files.fixing.diffs import diff
from trainguard.files.fixing.editing import as_spelt
from trainguard.files.fixing.revising import Check, Revision, revise
from trainguard.files.fixing.saving import is_writable, save
from trainguard.files.manifests import Manifest
from trainguard.files.runtimes import InputRuntimes
from trainguard.files.sources import STANDARD_INPUT, FileError, Source
from trainguard.reports.progress import Progress


class Fixes:
    def __init__(self, report: Report, admitter: Admitter, unchanged: Sequence[Manifest], progress: Progress) -> None:
        self._report, self._admitter, self._unchanged, self._progress = report, admitter, unchanged, progress

    def mark_fixable(self) -> None:
        self._mark(self._revise(lambda source: is_writable(source.path)))

    def print_diff(self) -> None:
        revisions = self._revise(lambda _: True)
        for old, new in _changed_files(revisions).items():
            sys.stdout.buffer.write(diff(old, new))
        sys.stdout.flush()
        self._mark(revisions)

    def write(self) -> None:
        """The report then tells of what is left."""
        report, revisions = self._report, self._revise(lambda _: True)
        changed = _changed_files(revisions)
        if read_only := [source for source in changed if not is_writable(source.path)]:
            report.inputs.errors += [
                FileError(source.name, "is read-only, so it was not fixed") for source in read_only
            ]
            revisions = self._revise(lambda source: is_writable(source.path))
            changed = _changed_files(revisions)

        piped, unsaved = report.inputs.piped, set()
        for old, new in self._progress.through("Writing files", list(changed.items())):
            try:
                if old.path == STANDARD_INPUT:
                    piped = new.data
                else:
                    save(old, new)
            except FileError as error:
                report.inputs.errors.append(error)
                unsaved.add(old)
        sys.stdout.buffer.write(piped or b"")
        sys.stdout.flush()

        report.fixed = {}
        for position, revision in enumerate(revisions):
            if revision.original.source not in unsaved:
                report.results[position] = Checked(revision.manifest, revision.admission)
                if fixed := revision.fixed():
                    report.fixed[revision.original.file] = report.fixed.get(revision.original.file, 0) + len(fixed)

    def respell(self) -> None:
        """Makes the fixes that are reported those that would be written."""
        for manifest, admission, _ in self._report.results:
            findings = admission.verdict.findings
            for position, finding in enumerate(findings):
                if finding.fix and (node := manifest.document.root.at(manifest.path)):
                    fix = tuple(as_spelt(edit, node, manifest.source.text) for edit in finding.fix)
                    findings[position] = replace(finding, fix=fix)

    def _revise(self, may_change: Callable[[Source], bool]) -> list[Revision]:
        checked = [(manifest, admission) for manifest, admission, _ in self._report.results]
        return revise(checked, self._checker_for, may_change, partial(self._progress.through, "Trying fixes in files"))

    def _checker_for(self, manifests: Sequence[Manifest]) -> Check:
        self._admitter.runtimes = InputRuntimes(manifests, self._unchanged)
        return self._admitter.check

    def _mark(self, revisions: Sequence[Revision]) -> None:
        for position, revision in enumerate(revisions):
            if (fixed := revision.fixed()) and is_writable(revision.original.source.path):
                self._report.results[position] = self._report.results[position]._replace(fixable=fixed)


def _changed_files(revisions: Sequence[Revision]) -> dict[Source, Source]:
    return {revision.original.source: revision.manifest.source for revision in revisions if revision.edits}
