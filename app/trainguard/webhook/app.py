"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.routing import APIRoute
from starlette.routing import request_response

from trainguard import __version__, logs
from trainguard.logs import describe, log
from trainguard.webhook import metrics, openapi
from trainguard.webhook.body import SMALL_BODY_BYTES, BadRequestError, BodyReader
from trainguard.webhook.handlers import UndecidedError, Webhook
from trainguard.webhook.reporting import report_error
from trainguard.webhook.reviews import Review, read_review

_FLUSH_SECONDS = 1
_CLOSE = {"Connection": "close"}


class _RequestRoute(APIRoute):
    """For an endpoint that takes the request and returns a response, and so has no dependencies to solve or close."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.app = request_response(self.endpoint)


def create_app(
    webhook: Webhook, is_ready: Callable[[], bool], background: Sequence[Callable[[], Coroutine[Any, Any, None]]] = ()
) -> FastAPI:
    """`background` runs for as long as the app does."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(work()) for work in background]
        yield
        for task in tasks:
            task.cancel()
        if webhook.events:
            await webhook.events.queue.flush(_FLUSH_SECONDS)
        logs.stdout.flush(_FLUSH_SECONDS)

    app = FastAPI(
        title="Trainguard",
        summary="An admission webhook for Kubeflow training resources",
        version=__version__,
        lifespan=lifespan,
        # Routes are tried in order, so it is added last. That also leaves out the pages that load outside scripts.
        openapi_url=None,
        # It costs time on each request, and would record exceptions' messages, which may quote an object.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.router.route_class = _RequestRoute
    bodies = BodyReader()

    @app.post("/mutate", **openapi.MUTATE)
    async def mutate(request: Request) -> Response:
        """Removes roles that have 0 replicas and completes the termination policy. The answer holds a JSON Patch."""
        return await answer("mutate", request, webhook.mutate)

    @app.post("/validate", **openapi.VALIDATE)
    async def validate(request: Request) -> Response:
        """Runs the rules. The answer allows the object, with or without warnings, or denies it."""
        return await answer("validate", request, webhook.validate)

    @app.get("/healthz", response_class=PlainTextResponse)
    async def healthz(_: Request) -> Response:
        """Passes while the process answers."""
        return PlainTextResponse("ok\n")

    @app.get("/readyz", response_class=PlainTextResponse)
    async def readyz(_: Request) -> Response:
        """Passes while the certificate is one that the API server trusts."""
        return PlainTextResponse("ok\n") if is_ready() else PlainTextResponse("no trusted certificate\n", 503)

    @app.get("/openapi.json", include_in_schema=False)
    async def describe_routes(_: Request) -> Response:
        return JSONResponse(app.openapi())

    async def answer(route: str, request: Request, handle: Callable[[Review, float], Awaitable[bytes]]) -> Response:
        started, review, cluster = perf_counter(), None, webhook.cluster
        try:
            deadline = cluster.deadline(request.scope["query_string"]) if cluster else 0.0
            body = await bodies.read(request)
            if cluster:
                await cluster.make_room(body)
            review = read_review(body)
            # A connection's TLS buffers keep the size that a large body gave them.
            headers = _CLOSE if len(body) > SMALL_BODY_BYTES else None
            response = Response(await handle(review, deadline), 200, headers, "application/json")
        except BadRequestError as error:
            metrics.reviews(route, "other", "bad_request").inc()
            log("warning", "bad-request", route=route, status=error.status)
            response = _refusal(error.status, str(error))
        except UndecidedError as error:
            response = _refusal(503, str(error))
        except Exception as error:
            report_error("request", uid=review and review.uid, error=describe(error))
            response = _refusal(500, "Trainguard failed on this review; its log says where")
        metrics.duration(route).observe(perf_counter() - started)
        return response

    return app


def _refusal(status: int, cause: str) -> Response:
    """In the form of a Status, whose message the API server passes on."""
    body = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": status, "message": cause}
    # Not after a 413: the rest is then read and dropped, so that a client that is still sending sees the answer.
    headers = _CLOSE if status == 408 else None
    return Response(msgspec.json.encode(body), status, headers, "application/json")
