"""Choosing the fixes, and working out in memory what the inputs come to with them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trainguard.edits import Edit, FieldPath, apply_edits, value_at
from trainguard.engine import Admission
from trainguard.files.documents import parse_documents
from trainguard.files.fixer.buffer import Reaches, TextBuffer, with_buffers
from trainguard.files.fixer.editor import UnwritableError, canonical
from trainguard.files.manifests import InputRuntimes, Inputs, Manifest, read_source
from trainguard.files.objects import fields_in, is_within, with_values
from trainguard.files.sources import Source
from trainguard.findings import Finding, fault_of, role_of
from trainguard.resources.kinds import RUNTIMES, TRAIN_JOB

Check = Callable[[Manifest], Admission]
# Against two rules that would undo each other's fixes.
_MAX_PASSES, _MAX_ROUNDS = 10, 40
# Each costs as much as the object is large, so their number must not grow with it.
_MAX_ATTEMPTS = 40


@dataclass
class Revision:
    """One object, before and after."""

    original: Manifest
    first_admission: Admission
    manifest: Manifest
    admission: Admission
    # Each finding whose fix was made, those that another fix uncovered too.
    fixed: list[Finding] = field(default_factory=list)


class Fixer(NamedTuple):
    # Gives what checks one of these manifests, beside the others.
    checker_for: Callable[[Sequence[Manifest]], Check]
    takes_unsafe: bool
    # Is handed the files of each pass, to show progress.
    watch: Callable[[Sequence[list[Revision]]], Iterable[list[Revision]]]

    def revise(self, checked: Sequence[tuple[Manifest, Admission]], held: set[Manifest]) -> list[Revision]:
        """Those in `held` stay as they are."""
        runtimes = InputRuntimes([manifest for manifest, _ in checked])
        while True:
            revisions = self._settled(checked, held)
            # An object's own fixes bring it no new denial, but those of its runtime may.
            blamed = {
                runtime
                for r in revisions
                if (reference := r.first_admission.runtime_ref)
                if _counts(r.admission.verdict.denials) - _counts(r.first_admission.verdict.denials)
                if (runtime := runtimes.find(r.original, reference)) and runtime.source is r.original.source
            }
            if blamed <= held:
                return revisions
            held = held | blamed

    def _settled(self, checked: Sequence[tuple[Manifest, Admission]], held: set[Manifest]) -> list[Revision]:
        revisions = [Revision(manifest, admission, manifest, admission) for manifest, admission in checked]
        files: dict[Source, list[Revision]] = {}
        for revision in revisions:
            files.setdefault(revision.original.source, []).append(revision)
        waiting = list(files.values())
        check = self.checker_for([revision.manifest for revision in revisions])
        for _ in range(_MAX_PASSES):
            changed = [file for file in self.watch(waiting) if self._revise_file(file, check, held)]
            if not changed:
                break
            if any(revision.fixed and revision.manifest.kind in RUNTIMES for file in changed for revision in file):
                # A corrected runtime changes what its TrainJobs are told.
                changed = list(files.values())
            check = self.checker_for([revision.manifest for revision in revisions])
            for revision in (revision for file in changed for revision in file):
                if revision.fixed or revision.manifest.kind is TRAIN_JOB:
                    revision.admission = check(revision.manifest)
            waiting = changed
        return revisions

    def _revise_file(self, file: Sequence[Revision], check: Check, held: set[Manifest]) -> bool:
        states = {}
        for revision in file:
            manifest, findings = revision.manifest, revision.admission.verdict.findings
            if revision.original not in held and any(f.is_fixable(self.takes_unsafe) for f in findings):
                with suppress(UnwritableError):
                    if (state := _Planner(manifest, check, self.takes_unsafe).best(findings)).fixed:
                        states[manifest] = state
        if not states:
            return False
        source, buffers = file[0].manifest.source, [state.buffer for state in states.values()]
        revised, inputs = with_buffers(source, buffers), Inputs()
        read_source(revised, inputs)
        if len(inputs.manifests) != len(file) or not _is_as_intended(source, revised, buffers):
            return False
        for revision, manifest in zip(file, inputs.manifests, strict=True):
            if revision.manifest in states:
                revision.fixed += states[revision.manifest].fixed
            revision.manifest = manifest
        return True


def _is_as_intended(source: Source, revised: Source, buffers: Iterable[TextBuffer]) -> bool:
    """The whole file, since an object's text may mean something else in its place than it does alone."""
    (before, old_errors), (after, new_errors) = parse_documents(source, True), parse_documents(revised, True)
    positions = {document.span: position for position, document in enumerate(before)}
    edits = [Edit((positions[buffer.document.span], *buffer.path), buffer.root.value) for buffer in buffers]
    intended = with_values([document.value for document in before], edits)
    return len(old_errors) == len(new_errors) and canonical(intended) == canonical([d.value for d in after])


def with_fix(manifest: Manifest, finding: Finding) -> TextBuffer | None:
    """With this one fix, and nothing that it may uncover. None if it cannot be written."""
    try:
        buffer = TextBuffer.of(manifest.document, manifest.path)
        return buffer.edited(finding.fix) if _is_own(finding.fix, _supplied(manifest)) else None
    except UnwritableError:
        return None


def _supplied(manifest: Manifest) -> dict[FieldPath, str]:
    """What a wrapper puts in, such as a Katib parameter's first value. No fix may write over it, or copy it."""
    written = value_at(manifest.document.value, manifest.path)
    fields = fields_in(manifest.value) if written != manifest.value else ()
    return {path: item for path, item in fields if isinstance(item, str) and item != value_at(written, path)}


def _is_own(fix: Sequence[Edit], supplied: dict[FieldPath, str]) -> bool:
    return not any(
        is_within(path, edit.path) or (path[-1] == edit.path[-1] and edit.value == value)
        for edit in fix
        if edit.value is not None
        for path, value in supplied.items()
    )


class _State(NamedTuple):
    buffer: TextBuffer
    findings: Sequence[Finding]
    fixed: Sequence[Finding] = ()


class _Planner:
    """For one object: as many fixes as can be written and make it better."""

    def __init__(self, manifest: Manifest, check: Check, takes_unsafe: bool) -> None:
        self._manifest, self._check, self._takes_unsafe = manifest, check, takes_unsafe
        self._supplied = _supplied(manifest)

    def best(self, findings: Sequence[Finding]) -> _State:
        """The denials are tried together, and then the warnings. Where that fails, each half is tried."""
        state = _State(TextBuffer.of(self._manifest.document, self._manifest.path), findings)
        fixable = [finding for finding in findings if finding.is_fixable(self._takes_unsafe)]
        groups = [[fault_of(f) for f in fixable if f.is_denial == wanted] for wanted in (False, True)]
        waiting = [list(dict.fromkeys(group)) for group in groups if group]
        for _ in range(_MAX_ATTEMPTS):
            if not waiting:
                break
            faults = waiting.pop()
            with suppress(UnwritableError):
                attempt = self._settled(state, set(map(fault_of, state.findings)).difference(faults))
                if attempt is state or _is_better(attempt, state):
                    state = attempt
                    continue
            if half := len(faults) // 2:
                waiting += [faults[half:], faults[:half]]
        return state

    def _settled(self, state: _State, left_alone: Collection[object]) -> _State:
        """Fixes until nothing more can be, since one fix may uncover the next."""
        for _ in range(_MAX_ROUNDS):
            wanted = self._writable(state.buffer, [f for f in state.findings if fault_of(f) not in left_alone])
            # A key goes to its right place first, or another fix might fill that place.
            wanted.sort(key=lambda finding: all(edit.moved_from is None for edit in finding.fix))
            # Of two fixes that touch one field, the later waits until its rule has looked again.
            reaches, reach = Reaches(), state.buffer.editor.reach
            apart = [f for f in wanted if reaches.claim([path for edit in f.fix for path in reach(edit)])]
            buffer = state.buffer.edited(*(finding.fix for finding in apart))
            if buffer is state.buffer:
                break
            admission = self._check(replace(self._manifest, value=apply_edits(self._manifest.value, buffer.edits)))
            state = _State(buffer, admission.verdict.findings, [*state.fixed, *apart])
        return state

    def _writable(self, buffer: TextBuffer, findings: Sequence[Finding]) -> list[Finding]:
        """Of a fault in several roles, all or none."""
        tried = [(finding, self._can_write(buffer, finding)) for finding in findings]
        blocked = _in_several_roles(findings) & {fault_of(finding) for finding, can_write in tried if not can_write}
        return [finding for finding, can_write in tried if can_write and fault_of(finding) not in blocked]

    def _can_write(self, buffer: TextBuffer, finding: Finding) -> bool:
        if not finding.is_fixable(self._takes_unsafe) or not _is_own(finding.fix, self._supplied):
            return False
        try:
            # A fix whose later edits cannot be written fails when it is made.
            return any(map(buffer.editor.replacements, buffer.least_edits(finding.fix)))
        except UnwritableError:
            return False


def _is_better(after: _State, before: _State) -> bool:
    """No denial is new, and only the end of a denial may uncover a warning. No role keeps what another is rid of."""
    old, new = _counts(before.findings), _counts(after.findings)
    denials = [_counts(f for f in state.findings if f.is_denial) for state in (after, before)]
    fixed = after.fixed[len(before.fixed) :]
    is_partial = (
        _in_several_roles([*fixed, *after.findings]) & {*map(fault_of, fixed)} & {*map(fault_of, after.findings)}
    )
    return (denials[0] < denials[1] or new < old) and not is_partial


def _in_several_roles(findings: Iterable[Finding]) -> set[object]:
    roles = defaultdict(set)
    for finding in findings:
        roles[fault_of(finding)].add(role_of(finding))
    return {fault for fault, names in roles.items() if len(names) > 1}


def _counts(findings: Iterable[Finding]) -> Counter[tuple[str, bool]]:
    """Not by place, since a fix may move other findings."""
    return Counter((finding.rule, finding.is_denial) for finding in findings)
