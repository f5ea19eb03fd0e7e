"""Working out, in memory, what fixing all the inputs would come to."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from trainguard.edits import Edit, apply_edits
from trainguard.engine import Admission
from trainguard.files.documents import parse_documents
from trainguard.files.fixing.drafts import Draft, are_same
from trainguard.files.fixing.line_ends import with_replacements
from trainguard.files.fixing.planning import best_draft, identities, identity
from trainguard.files.manifests import Inputs, Manifest, read_source
from trainguard.files.runtimes import InputRuntimes
from trainguard.files.sources import Source
from trainguard.findings import Finding
from trainguard.resources.kinds import RUNTIMES, TRAIN_JOB

Check = Callable[[Manifest], Admission]
_MAX_PASSES = 10


@dataclass
class Revision:
    """One object, before and after."""

    original: Manifest
    first_admission: Admission
    manifest: Manifest
    admission: Admission
    edits: tuple[Edit, ...] = ()

    @property
    def has_new_finding(self) -> bool:
        return bool(
            identities(self.admission.verdict.findings) - identities(self.first_admission.verdict.findings, self.edits)
        )

    def fixed(self) -> list[Finding]:
        """The findings that are gone, by a fix of their own or by another's."""
        left, gone = identities(self.admission.verdict.findings), []
        for finding in sorted(self.first_admission.verdict.findings, key=lambda finding: bool(finding.fix)):
            left[known_as := identity(finding, self.edits)] -= 1
            if left[known_as] < 0:
                gone.append(finding)
        return gone


Watch = Callable[[Sequence[list[Revision]]], Iterable[list[Revision]]]


def revise(
    checked: Sequence[tuple[Manifest, Admission]],
    checker_for: Callable[[Sequence[Manifest]], Check],
    may_change: Callable[[Source], bool],
    watch: Watch,
) -> list[Revision]:
    """`watch` is handed the files of each pass, to show progress."""
    runtimes = InputRuntimes([manifest for manifest, _ in checked])
    held: set[Manifest] = set()
    while True:
        revisions = _settled(checked, checker_for, lambda m: m not in held and may_change(m.source), watch)
        # An object's own fixes bring it no new finding, but those of its runtime may.
        blamed = {
            runtime
            for revision in revisions
            if (reference := revision.first_admission.runtime_ref) and revision.has_new_finding
            if (runtime := runtimes.find(revision.original, reference)) and runtime.source is revision.original.source
        }
        if blamed <= held:
            return revisions
        held.update(blamed)


def _settled(
    checked: Sequence[tuple[Manifest, Admission]],
    checker_for: Callable[[Sequence[Manifest]], Check],
    may_change: Callable[[Manifest], bool],
    watch: Watch,
) -> list[Revision]:
    revisions = [Revision(manifest, admission, manifest, admission) for manifest, admission in checked]
    files: dict[Source, list[Revision]] = {}
    for revision in revisions:
        files.setdefault(revision.original.source, []).append(revision)
    waiting = list(files.values())
    check = checker_for([revision.manifest for revision in revisions])
    for _ in range(_MAX_PASSES):
        waiting = [file for file in waiting if any(f.fix for r in file for f in r.admission.verdict.findings)]
        changed = [file for file in watch(waiting) if _revise(file, check, may_change)]
        if not changed:
            break
        if any(revision.edits and revision.manifest.kind in RUNTIMES for file in changed for revision in file):
            # A corrected runtime changes what its TrainJobs are told.
            changed = list(files.values())
        check = checker_for([revision.manifest for revision in revisions])
        for revision in (revision for file in changed for revision in file):
            if revision.edits or revision.manifest.kind is TRAIN_JOB:
                revision.admission = check(revision.manifest)
        waiting = changed
    return revisions


def _revise(file: Sequence[Revision], check: Check, may_change: Callable[[Manifest], bool]) -> bool:
    drafts = {}
    for revision in file:
        manifest, findings = revision.manifest, revision.admission.verdict.findings
        has_fix = any(finding.fix for finding in findings) and may_change(revision.original)
        if has_fix and (draft := best_draft(manifest, findings, lambda edited: check(edited).verdict.findings)):
            drafts[manifest] = draft
    if not drafts:
        return False
    source = file[0].manifest.source
    revised = with_replacements(source, [found for draft in drafts.values() for found in draft.replacements()])
    inputs = Inputs()
    read_source(revised, inputs)
    if len(inputs.manifests) != len(file) or not _is_as_intended(source, revised, drafts.values()):
        return False
    for revision, manifest in zip(file, inputs.manifests, strict=True):
        if revision.manifest in drafts:
            revision.edits += drafts[revision.manifest].edits
        revision.manifest = manifest
    return True


def _is_as_intended(source: Source, revised: Source, drafts: Iterable[Draft]) -> bool:
    """The whole file, since an object's text may mean something else in its place than it does alone."""
    (before, old_errors), (after, new_errors) = parse_documents(source), parse_documents(revised)
    intended = {document.span: document.value for document in before}
    for draft in drafts:
        span = draft.document.span
        value = draft.root.value
        intended[span] = apply_edits(intended[span], [Edit(draft.path, value)]) if draft.path else value
    return len(old_errors) == len(new_errors) and are_same(list(intended.values()), [d.value for d in after])
