"""From a review to its answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import parse_qs

from trainguard import engine
from trainguard.policy import Policy
from trainguard.resources.commands import whole_number
from trainguard.resources.references import NO_CLUSTER, Fetched, Reference, Unread
from trainguard.webhook.answers import mutation_answer, validation_answer
from trainguard.webhook.reporting import report, report_error
from trainguard.webhook.reviews import Review

_LONGEST_READ_SECONDS = 2.0


@dataclass
class Webhook:
    policy: Policy
    fetch: Callable[[Reference, float], Awaitable[Fetched]] | None = None

    async def mutate(self, review: Review, query: bytes) -> bytes:
        mutated = engine.mutate(review.submission, self.policy) if review.submission else engine.Mutated()
        report("mutate", review, mutated.verdict, mutated.edits)
        return mutation_answer(review, mutated)

    async def validate(self, review: Review, query: bytes) -> bytes:
        submission, policy = review.submission, self.policy
        fetched: Fetched = NO_CLUSTER
        if self.fetch and submission and submission.reference and submission.namespace not in policy.exempt_namespaces:
            fetched = await self.fetch(submission.reference, _read_timeout(query))
            if isinstance(fetched, Unread):
                report_error("read", uid=review.uid, kind=submission.reference.kind.name, error=fetched.reason)
        verdict = engine.validate(submission, policy, fetched) if submission else engine.Verdict()
        report("validate", review, verdict)
        return validation_answer(review, verdict)


def _read_timeout(query: bytes) -> float:
    """The API server says how long it waits, rounded up to a second. Leave it time to get the answer."""
    allowed = whole_number(parse_qs(query.decode("latin-1")).get("timeout", [""])[0].removesuffix("s"))
    return min(allowed * 0.4, _LONGEST_READ_SECONDS) if allowed and allowed > 0 else _LONGEST_READ_SECONDS
