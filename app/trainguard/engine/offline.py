"""Playing the API server's part: mutate, apply the patch, then validate."""

from typing import Any, NamedTuple

import msgspec

from trainguard.engine.mutating import mutate
from trainguard.engine.validating import subjects_of, validate
from trainguard.engine.verdicts import Verdict
from trainguard.findings import FieldPath, Finding
from trainguard.mutations.edits import Edit
from trainguard.policy import Policy
from trainguard.resources.kinds import Kind
from trainguard.resources.references import NO_CLUSTER, Fetch, Fetched
from trainguard.resources.submissions import Resource, Submission, read_submission


class Admission(NamedTuple):
    kind: Kind
    verdict: Verdict
    mutations: list[str]
    edits: list[Edit]
    patch: list[dict[str, Any]]
    # The object as it would be stored.
    stored: dict[str, Any]
    submission: Submission
    fetched: Fetched

    @property
    def allowed(self) -> bool:
        return not self.verdict.denials

    def outcome(self) -> Resource:
        """What the controller gets: a job, a runtime, or a TrainJob merged with its runtime."""
        *_, last = subjects_of(self.submission, Policy(), self.fetched)
        return last.new


def admit(
    kind: Kind,
    manifest: dict[str, Any],
    policy: Policy,
    fetch: Fetch = lambda _: NO_CLUSTER,
    old: dict[str, Any] | None = None,
    namespace: str = "",
) -> Admission:
    """Findings have paths into `manifest` as it was given."""
    old_source = None if old is None else msgspec.json.encode(old)
    submission = read_submission(kind, msgspec.json.encode(manifest), old_source, namespace)
    mutated = mutate(submission, policy)
    edits = [edit for edits in mutated.edits.values() for edit in edits]
    for edit in edits:
        manifest = _edited(manifest, edit.path, edit.value)
    if edits:
        submission = read_submission(kind, msgspec.json.encode(manifest), old_source, namespace)

    fetched = fetch(submission.reference) if submission.reference else NO_CLUSTER
    verdict = validate(submission, policy, fetched)
    verdict.findings = mutated.verdict.findings + [_before(edits, finding) for finding in verdict.findings]
    verdict.failures += mutated.verdict.failures
    return Admission(kind, verdict, list(mutated.edits), edits, mutated.patch, manifest, submission, fetched)


def _edited(parent: Any, path: FieldPath, value: object) -> Any:
    """A copy with one edit. Only the path is copied, since YAML aliases share their parts."""
    copy, key = (parent or {}).copy(), path[0]
    if len(path) > 1:
        copy[key] = _edited(copy.get(key), path[1:], value)
    elif value is None:
        del copy[key]
    else:
        copy[key] = value
    return copy


def _before(edits: list[Edit], finding: Finding) -> Finding:
    """Undo the shift that removing entries from a legacy job's list of roles caused."""
    match finding.path:
        case ("spec", field, int(position), *rest):
            for removed in sorted(int(edit.path[-1]) for edit in edits if edit.path[:-1] == ("spec", field)):
                position += removed <= position
            return finding._replace(path=("spec", field, position, *rest))
    return finding
