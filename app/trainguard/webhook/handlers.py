"""From a review to its answer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar, cast

from trainguard import engine
from trainguard.policy import Policy
from trainguard.queries.base import Steps
from trainguard.queries.kinds import NAMESPACES
from trainguard.text import quote
from trainguard.webhook.answers import Told, answer
from trainguard.webhook.reporting import errors, report, report_undecided
from trainguard.webhook.reviews import Review

if TYPE_CHECKING:  # a server that has no cluster does not load the client
    from trainguard.webhook.cluster import ClusterSources, Events


T = TypeVar("T")


@dataclass
class Webhook:
    policy: Policy
    cluster: "ClusterSources | None" = None
    events: "Events | None" = None

    async def mutate(self, review: Review, deadline: float) -> bytes:
        mutated = engine.Mutated()
        if submission := review.submission:
            mutated = await self._run(engine.mutating(submission, self.policy, bool(self.cluster)), review, deadline)
        told = Told("mutate", mutated.verdict)
        report(review, told, mutated.edits)
        return answer(review, told, mutated)

    async def validate(self, review: Review, deadline: float) -> bytes:
        verdict = engine.Verdict()
        if submission := review.submission:
            verdict = await self._run(engine.validating(submission, self.policy, bool(self.cluster)), review, deadline)
            if verdict.is_undecided:
                report_undecided(review, submission.namespace)
                cause = f"the labels of namespace {quote(submission.namespace)} could not be read"
                raise UndecidedError(f"{cause}, and the policies that could apply there disagree on this object")
        told = Told("validate", verdict)
        if submission and self.events and self.policy.events and not review.is_dry_run and not told.denials:
            self.events.record(submission, told)
        report(review, told)
        return answer(review, told)

    async def _run(self, steps: Steps[T], review: Review, deadline: float) -> T:
        try:
            queries = next(steps)
            while True:
                if self.cluster:
                    queries = steps.send(await self.cluster.answer(queries, deadline, review.uid))
                    continue
                if queries[0].source == NAMESPACES.plural:
                    errors(NAMESPACES.plural).inc()
                queries = steps.send({})
        except StopIteration as end:
            return cast(T, end.value)


class UndecidedError(Exception):
    """The call must fail, so that the team's failurePolicy decides."""
