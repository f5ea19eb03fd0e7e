"""Playing the API server's part: mutate, apply the patch, then validate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from trainguard.edits import Edit, apply_edits
from trainguard.engine.mutating import mutate
from trainguard.engine.policies import is_left_alone, policy_in_force, policy_questions
from trainguard.engine.subjects import subjects_of
from trainguard.engine.typos import judge_fields
from trainguard.engine.unmutating import as_given
from trainguard.engine.validating import open_questions, validate
from trainguard.engine.verdicts import Verdict
from trainguard.policy import Policy
from trainguard.resources.kinds import Kind
from trainguard.resources.questions import NO_ANSWERS, Answers, Ask, Question
from trainguard.resources.readers import Resource
from trainguard.resources.references import NO_CLUSTER, Fetch, Fetched, Reference
from trainguard.resources.submissions import Submission, WrittenObject, read_submission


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
    # The object as it was given.
    manifest: dict[str, Any]
    # Those of `mutations` that change how the job behaves.
    changes: list[str]

    @property
    def allowed(self) -> bool:
        return not self.verdict.denials

    def outcome(self) -> Resource:
        """What the controller gets: a job, a runtime, or a TrainJob merged with its runtime."""
        *_, last = subjects_of(self.submission, Policy(), self.fetched, NO_ANSWERS)
        model: Resource = last.model
        return model


def admit(
    kind: Kind,
    manifest: dict[str, Any],
    policy: Policy,
    fetch: Fetch = lambda _: NO_CLUSTER,
    old: dict[str, Any] | None = None,
    namespace: str = "",
    *,
    ask: Ask | None = None,
    as_written: bool = False,
) -> Admission:
    """Findings have paths into `manifest` as it was given.

    `fetch` reads a referenced object, and `ask` answers all other questions. `as_written` says that no API server
    has seen the manifest, so its fields are checked too.
    """
    old_source = None if old is None else msgspec.json.encode(old)
    submission = read_submission(kind, msgspec.json.encode(manifest), old_source, namespace)
    answers = _answered(NO_ANSWERS, policy_questions(submission, policy), fetch, ask) if ask else NO_ANSWERS
    mutated = mutate(submission, policy, answers)
    edits = [edit for edits in mutated.edits.values() for edit in edits]
    stored = apply_edits(manifest, edits)
    if edits:
        submission = read_submission(kind, msgspec.json.encode(stored), old_source, namespace)

    if ask:
        while questions := open_questions(submission, policy, answers):
            answers = _answered(answers, questions, fetch, ask)
    reference = submission.reference
    fetched = (answers.get(reference) or fetch(reference)) if reference else NO_CLUSTER
    verdict = validate(submission, policy, fetched, answers)
    verdict.findings = mutated.verdict.findings + [as_given(manifest, edits, f) for f in verdict.findings]
    verdict.failures += mutated.verdict.failures
    if as_written and not is_left_alone(submission, policy):
        judge_fields(
            WrittenObject(kind, manifest),
            submission,
            policy_in_force(submission, policy, answers),
            verdict,
            lambda corrected: admit(kind, corrected, policy, fetch, old, namespace, ask=ask).verdict,
        )
    changes = [name for name, made in mutated.edits.items() if any(edit.changes_behaviour for edit in made)]
    return Admission(
        kind, verdict, list(mutated.edits), edits, mutated.patch, stored, submission, fetched, manifest, changes
    )


def _answered(answers: Answers, questions: Sequence[Question[Any]], fetch: Fetch, ask: Ask) -> Answers:
    fetched: dict[Question[Any], object] = {q: fetch(q) for q in questions if isinstance(q, Reference)}
    others = [question for question in questions if question not in fetched]
    return answers.extended(questions, {**fetched, **(ask(others) if others else {})})
