"""The rules' verdict on a submission, and what they need to know first."""

from contextlib import suppress
from typing import Any

from trainguard.engine.judging import judge
from trainguard.engine.policies import is_left_alone, policy_in_force, policy_questions
from trainguard.engine.screening import rules_that_fire
from trainguard.engine.subjects import reference_of, subjects_of
from trainguard.engine.verdicts import Verdict, softened, without_silenced
from trainguard.findings import Severity
from trainguard.policy import Policy
from trainguard.resources.questions import NO_ANSWERS, Answers, Question
from trainguard.resources.references import NO_CLUSTER, Fetched
from trainguard.resources.submissions import Submission
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.rules import rules_for


def open_questions(submission: Submission, policy: Policy, answers: Answers) -> list[Question[Any]]:
    """What to find out next. An answer may raise more questions, so ask until there are none."""
    if is_left_alone(submission, policy):
        return []
    if unasked := [question for question in policy_questions(submission, policy) if question not in answers]:
        return unasked
    policy = policy_in_force(submission, policy, answers)
    if (reference := reference_of(submission, policy)) and reference not in answers:
        return [reference]

    questions: dict[Question[Any], None] = {}
    for target, model, context in subjects_of(submission, policy, NO_CLUSTER, answers):
        rules = (r for r in rules_for(target) if policy.severities.get(r.id, r.severity) is not Severity.IGNORE)
        for asks in dict.fromkeys(rule.asks for rule in rules if rule.asks):
            with suppress(Exception):  # `validate` meets the same bug, and reports it
                questions |= dict.fromkeys(asks(model, context))
    return [question for question in questions if question not in answers]


def validate(
    submission: Submission, policy: Policy, fetched: Fetched = NO_CLUSTER, answers: Answers = NO_ANSWERS
) -> Verdict:
    """`answers` holds what came of `open_questions`. A caller that only looks for `submission.reference` gives
    `fetched` instead."""
    verdict = Verdict()
    if is_left_alone(submission, policy):
        return verdict
    policy = policy_in_force(submission, policy, answers)
    for subject in subjects_of(submission, policy, fetched, answers):
        if firing := rules_that_fire(subject):
            judge(subject, firing, verdict)
        if answers:
            # The list itself, so that each of these rules also sees what those before it have found.
            informed = subject._replace(context=subject.context.replace(findings=verdict.findings))
            judge(informed, [rule for rule in rules_for(subject.target) if rule.asks], verdict)
        if isinstance(subject.model, ResolvedTrainJob):
            # What a runtime's author has silenced is not put to each of its users.
            verdict.findings = without_silenced(verdict.findings, subject.model.runtime.metadata)

    verdict.findings = without_silenced(verdict.findings, submission.new.metadata)
    return softened(verdict) if policy.audit else verdict
