"""What `check` has to tell, whatever the form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trainguard.engine import Admission
from trainguard.files.manifests import Inputs, Manifest
from trainguard.files.sources import Position
from trainguard.findings import Finding, Severity
from trainguard.text import counted

LEVELS = {Severity.DENY: "error", Severity.WARN: "warning"}


class Checked(NamedTuple):
    manifest: Manifest
    admission: Admission
    # Those of its findings that `--fix` would do away with.
    fixable: Sequence[Finding] = ()

    def placed_findings(self) -> list[tuple[Position, Finding]]:
        placed = [(self.manifest.locate(finding.path), finding) for finding in self.admission.verdict.findings]
        return sorted(placed, key=lambda pair: pair[0])


@dataclass
class Report:
    inputs: Inputs
    results: list[Checked]
    strict: bool
    # False if it shares standard error with the notes for people.
    has_own_stream: bool = True
    # By file, how many findings `--fix` has done away with.
    fixed: dict[str, int] | None = None

    def skipped_quietly(self) -> Iterator[tuple[str, str]]:
        """Without those that are told as errors."""
        told = {(error.file, error.message) for error in self.inputs.errors}
        return (skipped for skipped in self.inputs.skipped if skipped not in told)

    def summary(self) -> str:
        inputs, results = self.inputs, self.results
        files = counted(inputs.file_count, "file")
        rest = f"; {counted(len(inputs.skipped), 'file')} skipped" if inputs.skipped else ""
        if inputs.errors:
            rest += f"; {counted(len(inputs.errors), 'error')} kept some input from being checked or fixed"
            rest = rest if self.fixed is not None else rest.removesuffix(" or fixed")
        if not results:
            return f"No training object was {'checked' if inputs.skipped else 'found'} in {files}{rest}."
        denied = sum(not checked.admission.allowed for checked in results)
        warnings = sum(len(checked.admission.verdict.warnings) for checked in results)
        counts = f"{len(results) - denied:,} allowed, {denied:,} denied, {counted(warnings, 'warning')}"
        return f"Checked {counted(len(results), 'training object')} in {files}: {counts}{rest}.{self._about_fixes()}"

    def _about_fixes(self) -> str:
        if self.fixed is not None:
            return f" Fixed {counted(sum(self.fixed.values()), 'finding')} in {counted(len(self.fixed), 'file')}."
        count = sum(len(checked.fixable) for checked in self.results)
        return f" {counted(count, 'finding')} fixable with --fix." if count else ""
