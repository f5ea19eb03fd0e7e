"""Playing the API server's part: mutate, apply the patch, then validate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from trainguard.edits import Edit, FieldPath, apply_edits, value_at
from trainguard.engine.mutation import mutating
from trainguard.engine.validation import reading_referenced, validating
from trainguard.engine.verdicts import Verdict
from trainguard.findings import Finding
from trainguard.kube.views import TooLargeError
from trainguard.policy import Policy
from trainguard.queries.base import Fetch, Results, Steps, run_with
from trainguard.resources.kinds import Kind
from trainguard.resources.references import NO_CLUSTER, Reference
from trainguard.resources.submissions import (
    Referenced,
    Resource,
    Submission,
    Unreadable,
    WrittenObject,
    read_submission,
)
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.fields.keys import UNKNOWN_KEY_RULES
from trainguard.rules.registry import rules_for
from trainguard.workloads import resolve


class Admission(NamedTuple):
    kind: Kind
    verdict: Verdict
    mutations: list[str]
    edits: list[Edit]
    patch: list[dict[str, Any]]
    # The object as it would be stored.
    stored: dict[str, Any]
    submission: Submission
    referenced: Referenced | None
    # The object as it was given.
    manifest: dict[str, Any]
    # Those of `mutations` that change how the job behaves.
    changes: list[str]

    @property
    def allowed(self) -> bool:
        return not self.verdict.denials

    @property
    def runtime_ref(self) -> Reference | None:
        return self.submission.new.reference if isinstance(self.submission.new, TrainJob) else None

    def outcome(self) -> Resource:
        """What the controller gets: a job, a runtime, or a TrainJob merged with its runtime."""
        new, wrong_types = self.submission.new, self.submission.wrong_types
        try:
            return Unreadable(new.metadata, wrong_types) if wrong_types else resolve(new, self.referenced)
        except TooLargeError:
            return new


def admit(
    kind: Kind,
    manifest: dict[str, Any],
    policy: Policy,
    fetch: Fetch = NO_CLUSTER,
    old: dict[str, Any] | None = None,
    namespace: str = "",
    *,
    as_written: bool = False,
) -> Admission:
    """`fetch` answers each query. Findings have paths into `manifest` as it was given.

    `as_written` says that no API server has seen the manifest, so its fields are checked too.
    """
    return run_with(admitting(kind, manifest, policy, fetch is not NO_CLUSTER, old, namespace, as_written), fetch)


def admitting(
    kind: Kind,
    manifest: dict[str, Any],
    policy: Policy,
    has_cluster: bool,
    old: dict[str, Any] | None = None,
    namespace: str = "",
    as_written: bool = False,
) -> Steps[Admission]:
    """It may yield a query more than once."""
    old_source = None if old is None else msgspec.json.encode(old)
    submission = read_submission(kind, msgspec.json.encode(manifest), old_source, namespace)
    mutated = yield from mutating(submission, policy, has_cluster)
    edits = [edit for edits in mutated.edits.values() for edit in edits]
    stored = apply_edits(manifest, edits)
    if edits:
        submission = read_submission(kind, msgspec.json.encode(stored), old_source, namespace)
    verdict = yield from validating(
        submission, policy, has_cluster, WrittenObject(kind, manifest) if as_written else None
    )
    verdict.findings = mutated.verdict.findings + [_as_given(manifest, edits, f) for f in verdict.findings]
    verdict.failures += mutated.verdict.failures
    if typos := [f for f in verdict.findings if f.rule in UNKNOWN_KEY_RULES and f.is_denial]:
        # What goes away with a typo is only its consequence, such as a missing image beside `imgae`.
        corrected = apply_edits(manifest, [edit for typo in typos for edit in typo.fix])
        after = yield from admitting(kind, corrected, policy, has_cluster, old, namespace)
        lasting = {(f.rule, f.path) for f in after.verdict.findings}
        places, own = {typo.path for typo in typos}, {rule.id for rule in rules_for(WrittenObject)}
        verdict.findings = [
            f for f in verdict.findings if f.rule in own or ((f.rule, f.path) in lasting and f.path not in places)
        ]
    referenced = yield from reading_referenced(submission, policy, Results())
    changes = [name for name, made in mutated.edits.items() if any(edit.changes_behaviour for edit in made)]
    return Admission(
        kind, verdict, list(mutated.edits), edits, mutated.patch, stored, submission, referenced, manifest, changes
    )


def _as_given(manifest: dict[str, Any], mutations: Sequence[Edit], finding: Finding) -> Finding:
    """Rules judge the mutated object, and a finding must fit the manifest that its author wrote."""
    removed = sorted(edit.path for edit in mutations if edit.is_removal and isinstance(edit.path[-1], int))
    fix: list[Edit] = []
    for edit in finding.fix:
        path, source = _unshifted(edit.path, removed), edit.moved_from and _unshifted(edit.moved_from, removed)
        if source and value_at(manifest, path) is not None:
            fix = []  # moving would overwrite something that the author wrote
            break
        if (
            edit.is_removal
            and path[-2:-1] in (("labels",), ("annotations",))
            and len(value_at(manifest, path[:-1]) or ()) == 1
        ):
            path = path[:-1]
        fix.append(edit._replace(path=path, moved_from=source))
    return replace(finding, path=_unshifted(finding.path, removed), fix=tuple(fix))


def _unshifted(path: FieldPath, removed: Sequence[FieldPath]) -> FieldPath:
    """Undo the shift that removing entries from a legacy job's list of roles caused."""
    match path:
        case ("spec", field, int(position), *rest):
            for role in removed:
                position += role[:-1] == ("spec", field) and int(role[-1]) <= position
            return ("spec", field, position, *rest)
    return path
