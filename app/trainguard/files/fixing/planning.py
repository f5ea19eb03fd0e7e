"""Choosing the fixes for one object: as many as can be written and leave it with no new finding."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from trainguard.edits import Edit, FieldPath, apply_edits, value_at
from trainguard.files.fixing.drafts import Draft, Reaches
from trainguard.files.fixing.editing import UnwritableError
from trainguard.files.manifests import Manifest
from trainguard.files.values import fields_in, is_within
from trainguard.findings import Finding, Severity

Judge = Callable[[Manifest], Sequence[Finding]]
# None is the path of a field that is gone.
Identity = tuple[str, Severity, FieldPath | None]
# Against two rules that would undo each other's fixes.
_MAX_ROUNDS = 40


class _State(NamedTuple):
    draft: Draft
    findings: Sequence[Finding]


def identity(finding: Finding, edits: Iterable[Edit] = ()) -> Identity:
    """What the same finding is known by once these edits are made."""
    path = finding.path
    for edit in edits:
        gone = edit.path if edit.is_removal else edit.moved_from
        if gone is None:
            continue
        depth = len(gone) - 1
        if is_within(path, gone):
            if edit.is_removal:
                return finding.rule, finding.severity, None
            path = edit.path + path[len(gone) :]
        elif isinstance(index := gone[-1], int) and len(path) > depth and is_within(path, gone[:-1]):
            own = path[depth]
            path = (*gone[:-1], own - 1 if isinstance(own, int) and own > index else own, *path[depth + 1 :])
    return finding.rule, finding.severity, path


def identities(findings: Iterable[Finding], edits: Sequence[Edit] = ()) -> Counter[Identity]:
    return Counter(identity(finding, edits) for finding in findings)


def best_draft(manifest: Manifest, findings: Sequence[Finding], judge: Judge) -> Draft | None:
    """None if nothing can be fixed."""
    try:
        start = _State(Draft.of(manifest.document, manifest.path), findings)
        draft = _Planner(manifest, start, judge).best().draft
    except UnwritableError:
        return None
    return draft if draft.edits else None


def draft_with(manifest: Manifest, finding: Finding) -> Draft | None:
    """With this one fix, and nothing that it may uncover."""
    try:
        return Draft.of(manifest.document, manifest.path).edited(finding.fix)
    except UnwritableError:
        return None


class _Planner:
    def __init__(self, manifest: Manifest, start: _State, judge: Judge) -> None:
        self._manifest, self._start, self._judge = manifest, start, judge
        written = start.draft.root.value
        # What a wrapper puts in, such as a Katib parameter's first value. No fix may write over it, or copy it.
        self._supplied = {} if written == manifest.value else dict(_differences(manifest.value, written))

    def best(self) -> _State:
        state = self._start
        if _is_better(everything := self._settled(state, ()), state):
            return everything
        # Some fix brings a finding that has none. Each is tried alone, with the fixes of whatever it uncovers.
        for finding in self._start.findings:
            present = {identity(f) for f in state.findings}
            wanted = identity(finding, state.draft.edits)
            if finding.fix and wanted in present:
                others = [f for f in state.findings if identity(f) != wanted]
                state = attempt if _is_better(attempt := self._settled(state, others), state) else state
        return state

    def _settled(self, state: _State, left_alone: Collection[Finding]) -> _State:
        """Fixes until nothing more can be, since one fix may uncover the next."""
        edits_before = len(state.draft.edits)
        for _ in range(_MAX_ROUNDS):
            excluded = {identity(finding, state.draft.edits[edits_before:]) for finding in left_alone}
            fixes = [f.fix for f in state.findings if f.fix and identity(f) not in excluded and self._is_own(f.fix)]
            draft = _with_most_of(state.draft, fixes)
            if draft.text == state.draft.text:
                break
            value = apply_edits(self._manifest.value, draft.edits)
            state = _State(draft, self._judge(replace(self._manifest, value=value)))
        return state

    def _is_own(self, fix: Sequence[Edit]) -> bool:
        return not any(
            is_within(path, edit.path) or (path[-1] == edit.path[-1] and edit.value == value)
            for edit in fix
            if edit.value is not None
            for path, value in self._supplied.items()
        )


def _differences(value: object, written: object) -> Iterable[tuple[FieldPath, str]]:
    return (
        (path, item) for path, item in fields_in(value) if isinstance(item, str) and item != value_at(written, path)
    )


def _with_most_of(draft: Draft, fixes: Sequence[Sequence[Edit]]) -> Draft:
    """Of two fixes that touch one field, the later waits for the next round, when its rule has looked again."""
    # A key goes to its right place first, or another fix might fill that place.
    ordered = sorted(fixes, key=lambda fix: all(edit.moved_from is None for edit in fix))
    reaches = Reaches()
    apart = [fix for fix in ordered if reaches.claim(_reach(draft, fix))]
    with suppress(UnwritableError):
        return draft.edited([edit for fix in apart for edit in fix])
    result, reaches = draft, Reaches()
    for fix in ordered:
        with suppress(UnwritableError):
            attempt = result.edited(fix)
            result = attempt if reaches.claim(_reach(draft, fix)) else result
    return result


def _reach(draft: Draft, fix: Sequence[Edit]) -> list[FieldPath]:
    return [path for edit in fix for path in draft.editor.reach(edit)]


def _is_better(after: _State, before: _State) -> bool:
    edits = after.draft.edits[len(before.draft.edits) :]
    return identities(after.findings) < identities(before.findings, edits)
