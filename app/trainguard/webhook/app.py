"""The routes."""

from collections.abc import Awaitable, Callable
from time import perf_counter

import msgspec
from fastapi import FastAPI
from fastapi.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from trainguard.logs import describe, log
from trainguard.webhook import metrics
from trainguard.webhook.body import BadRequestError, BodyReader
from trainguard.webhook.handlers import Webhook
from trainguard.webhook.reporting import report_error
from trainguard.webhook.reviews import Review, read_review


class App(FastAPI):
    def __init__(self, webhook: Webhook, is_ready: Callable[[], bool]) -> None:
        super().__init__(openapi_url=None)
        self._review_routes = {
            "/mutate": _ReviewRoute("mutate", webhook.mutate),
            "/validate": _ReviewRoute("validate", webhook.validate),
        }
        for path, route in self._review_routes.items():
            self.router.add_route(path, route, ["POST"])  # type: ignore[arg-type]

        @self.get("/healthz")
        async def healthz() -> PlainTextResponse:
            return PlainTextResponse("ok\n")

        @self.get("/readyz")
        async def readyz() -> PlainTextResponse:
            return PlainTextResponse("ok\n") if is_ready() else PlainTextResponse("no trusted certificate\n", 503)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Reviews handle their own errors, so they skip the middleware, which costs as much as all their rules.
        if scope.get("method") == "POST" and (route := self._review_routes.get(scope["path"])):
            await route(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


class _ReviewRoute:
    def __init__(self, name: str, answer: Callable[[Review, bytes], Awaitable[bytes]]) -> None:
        self._name, self._answer = name, answer
        self._bodies = BodyReader()
        self._duration = metrics.duration(name)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, review = perf_counter(), None
        try:
            review = read_review(await self._bodies.read(scope, receive))
            status, body = 200, await self._answer(review, scope["query_string"])
        except BadRequestError as error:
            metrics.reviews(self._name, "other", "bad_request").inc()
            log("warning", "bad-request", route=self._name, status=error.status)
            status, body = _refusal(error.status, str(error))
        except Exception as error:
            report_error("request", uid=review and review.uid, error=describe(error))
            status, body = _refusal(500, "Trainguard failed on this review; its log says where")
        self._duration.observe(perf_counter() - started)

        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        # Not after a 413: the rest is then read and dropped, so that a client that is still sending sees the answer.
        if status == 408:
            headers.append((b"connection", b"close"))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def _refusal(status: int, cause: str) -> tuple[int, bytes]:
    """In the form of a Status, whose message the API server passes on."""
    body = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": status, "message": cause}
    return status, msgspec.json.encode(body)
