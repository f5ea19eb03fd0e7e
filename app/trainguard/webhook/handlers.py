"""From a review to its answer."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from trainguard import engine
from trainguard.policy import Policy
from trainguard.resources.questions import NO_ANSWERS, Answers, Question
from trainguard.resources.references import Unread
from trainguard.text import whole_number
from trainguard.webhook.answers import mutation_answer, validation_answer
from trainguard.webhook.reporting import report
from trainguard.webhook.reviews import Review

_MAX_WAIT_SECONDS = 2.0
_TOO_SLOW = Unread("the API server did not answer in time")


@dataclass
class Webhook:
    policy: Policy
    ask: Callable[[Sequence[Question[Any]], float], Awaitable[Mapping[Question[Any], object]]] | None = None

    async def mutate(self, review: Review, query: bytes) -> bytes:
        submission, policy, mutated = review.submission, self.policy, engine.Mutated()
        if submission:
            answers = await self._find_out(lambda _: engine.policy_questions(submission, policy), query)
            mutated = engine.mutate(submission, policy, answers)
        report("mutate", review, mutated.verdict, mutated.edits)
        return mutation_answer(review, mutated)

    async def validate(self, review: Review, query: bytes) -> bytes:
        submission, policy, verdict = review.submission, self.policy, engine.Verdict()
        if submission and self.ask:
            answers = await self._find_out(lambda known: engine.open_questions(submission, policy, known), query)
            verdict = engine.validate(submission, policy, _TOO_SLOW, answers)
        elif submission:
            verdict = engine.validate(submission, policy)
        report("validate", review, verdict)
        return validation_answer(review, verdict)

    async def _find_out(self, questions_after: Callable[[Answers], list[Question[Any]]], query: bytes) -> Answers:
        answers = NO_ANSWERS
        if self.ask:
            deadline = asyncio.get_running_loop().time() + _wait_seconds(query)
            while questions := [question for question in questions_after(answers) if question not in answers]:
                answers = answers.extended(questions, await self.ask(questions, deadline))
        return answers


def _wait_seconds(query: bytes) -> float:
    """The API server says how long it waits, rounded up to a second. Leave it time to get the answer."""
    allowed = whole_number(parse_qs(query.decode("latin-1")).get("timeout", [""])[0].removesuffix("s"))
    return min(allowed * 0.4, _MAX_WAIT_SECONDS) if allowed and allowed > 0 else _MAX_WAIT_SECONDS
