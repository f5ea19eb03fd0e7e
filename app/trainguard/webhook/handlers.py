"""From a review to its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from trainguard import engine
from trainguard.policy import Policy
from trainguard.resources.questions import NO_ANSWERS, Answers, Question
from trainguard.resources.references import NO_CLUSTER
from trainguard.webhook import metrics
from trainguard.webhook.answers import mutation_answer, validation_answer
from trainguard.webhook.reporting import report
from trainguard.webhook.reviews import Review

if TYPE_CHECKING:  # a server that has no cluster does not load the client
    from trainguard.webhook.cluster_sources import ClusterSources
    from trainguard.webhook.events import Events


@dataclass
class Webhook:
    policy: Policy
    cluster: "ClusterSources | None" = None
    events: "Events | None" = None

    async def mutate(self, review: Review, deadline: float) -> bytes:
        submission, policy = review.submission, self.policy
        if submission is None:
            mutated = engine.Mutated()
        else:
            answers = await self._find_out(lambda _: engine.policy_questions(submission, policy), review, deadline)
            mutated = engine.mutate(submission, policy, answers)
        report("mutate", review, mutated.verdict, mutated.edits)
        return mutation_answer(review, mutated)

    async def validate(self, review: Review, deadline: float) -> bytes:
        submission, policy = review.submission, self.policy
        if submission is None:
            verdict = engine.Verdict()
        else:
            answers = await self._find_out(partial(engine.open_questions, submission, policy), review, deadline)
            verdict = engine.validate(submission, policy, NO_CLUSTER, answers)
            if self.events and policy.events and not review.is_dry_run and not verdict.denials:
                self.events.record(submission, policy, answers, verdict)
        report("validate", review, verdict)
        return validation_answer(review, verdict)

    async def _find_out(
        self, questions_after: Callable[[Answers], list[Question[Any]]], review: Review, deadline: float
    ) -> Answers:
        if self.cluster:
            return await self.cluster.find_out(questions_after, deadline, review.uid)
        if self.policy.namespaces and review.submission:
            for question in engine.policy_questions(review.submission, self.policy):
                metrics.errors(question.source).inc()
        return NO_ANSWERS
