"""The routes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import perf_counter

import msgspec
from fastapi import FastAPI, Request, Response

from trainguard import engine
from trainguard.logs import describe, log
from trainguard.policy import Policy
from trainguard.resources.commands import whole_number
from trainguard.resources.references import NO_CLUSTER, Fetched, Reference, Unread
from trainguard.webhook import metrics
from trainguard.webhook.answers import mutation_answer, validation_answer
from trainguard.webhook.body import BadRequestError, read_body
from trainguard.webhook.reporting import report, report_error
from trainguard.webhook.reviews import Review, read_review

_JSON = "application/json"
_LONGEST_READ_SECONDS = 2.0


@dataclass
class Webhook:
    policy: Policy
    fetch: Callable[[Reference, float], Awaitable[Fetched]] | None = None
    is_ready: Callable[[], bool] = lambda: True

    async def mutate(self, review: Review, request: Request) -> bytes:
        mutated = engine.mutate(review.submission, self.policy) if review.submission else engine.Mutated()
        report("mutate", review, mutated.verdict, mutated.edits)
        return mutation_answer(review, mutated)

    async def validate(self, review: Review, request: Request) -> bytes:
        verdict, submission, policy = engine.Verdict(), review.submission, self.policy
        if submission and submission.namespace not in policy.exempt_namespaces:
            fetched: Fetched = NO_CLUSTER
            if self.fetch and (reference := submission.reference):
                fetched = await self.fetch(reference, _read_timeout(request))
                if isinstance(fetched, Unread):
                    report_error("read", uid=review.uid, kind=reference.kind.name, error=fetched.reason)
            verdict = engine.validate(submission, policy, fetched)
        report("validate", review, verdict)
        return validation_answer(review, verdict)

    async def healthz(self, request: Request) -> Response:
        return Response("ok\n", media_type="text/plain")

    async def readyz(self, request: Request) -> Response:
        text, status = ("ok\n", 200) if self.is_ready() else ("no valid, trusted certificate\n", 503)
        return Response(text, status, media_type="text/plain")


def create_app(webhook: Webhook) -> FastAPI:
    app = FastAPI(openapi_url=None)
    # Plain routes: dependency injection costs time, and its own 422s would reach users as opaque errors.
    app.add_route("/validate", _endpoint("validate", webhook.validate), ["POST"])
    app.add_route("/mutate", _endpoint("mutate", webhook.mutate), ["POST"])
    app.add_route("/healthz", webhook.healthz, ["GET"])
    app.add_route("/readyz", webhook.readyz, ["GET"])
    return app


def _endpoint(
    route: str, answer: Callable[[Review, Request], Awaitable[bytes]]
) -> Callable[[Request], Awaitable[Response]]:
    duration = metrics.duration(route)

    async def endpoint(request: Request) -> Response:
        started, review = perf_counter(), None
        try:
            review = read_review(await read_body(request))
            return Response(await answer(review, request), media_type=_JSON)
        except BadRequestError as error:
            metrics.reviews(route, "other", "bad_request").inc()
            log("warning", "bad-request", route=route, status=error.status)
            return _refusal(error.status, str(error))
        except Exception as error:
            report_error("request", uid=review and review.uid, error=describe(error))
            return _refusal(500, "Trainguard failed on this review; its log says where")
        finally:
            duration.observe(perf_counter() - started)

    return endpoint


def _refusal(status: int, cause: str) -> Response:
    """In the form of a Status, whose message the API server passes on."""
    body = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": status, "message": cause}
    # After a 413 the rest is read and dropped, so that a client that is still sending can see the answer.
    headers = {"Connection": "close"} if status == 408 else None
    return Response(msgspec.json.encode(body), status, headers, _JSON)


def _read_timeout(request: Request) -> float:
    """The API server says how long it waits, rounded up to a second. Leave it time to get the answer."""
    allowed = whole_number(request.query_params.get("timeout", "").removesuffix("s"))
    return min(allowed * 0.4, _LONGEST_READ_SECONDS) if allowed and allowed > 0 else _LONGEST_READ_SECONDS
