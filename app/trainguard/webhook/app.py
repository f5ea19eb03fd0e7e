"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.routing import APIRoute
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from trainguard import __version__, logs
from trainguard.logs import describe
from trainguard.webhook.answers import failure
from trainguard.webhook.body import MAX_BODY_BYTES, PATIENCE_SECONDS, SMALL_BODY_BYTES, BadRequestError, BodyReader
from trainguard.webhook.handlers import UndecidedError, Webhook
from trainguard.webhook.reporting import duration, report_bad_request, report_error
from trainguard.webhook.reviews import AdmissionReview, Review, read_review

_FLUSH_SECONDS = 1
_CLOSE = {"Connection": "close"}
_SCHEMAS = "#/components/schemas/"
_FAILURES = {
    "400": "The body is no AdmissionReview.",
    "408": f"The body did not arrive within {PATIENCE_SECONDS} seconds.",
    "413": f"The body is larger than {MAX_BODY_BYTES // 2**20} MiB.",
    "503": "The namespace's labels could not be read, and the answer depends on them.",
}


class _App(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        """The routes answer their own errors, bound their own bodies and open nothing, so only 404 and 405 are left."""
        return ExceptionMiddleware(self.router, self.exception_handlers)


class _RequestRoute(APIRoute):
    """For an endpoint that takes the request and returns a response, and so has no dependencies to solve or close."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.app = self._respond

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.endpoint(Request(scope, receive))
        await response(scope, receive, send)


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

    app = _App(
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

    # The first example has a role to remove, and the second a fault to deny.
    @app.post("/mutate", openapi_extra=_described(_example(chiefs=0)))
    async def mutate(request: Request) -> Response:
        """Removes roles that have 0 replicas and completes the termination policy. The answer holds a JSON Patch."""
        return await answer("mutate", request, webhook.mutate)

    @app.post("/validate", openapi_extra=_described(_example(chiefs=2)))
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
        schemas = msgspec.json.schema_components([AdmissionReview], ref_template=_SCHEMAS + "{name}")[1]
        document = app.openapi() | {"components": {"schemas": schemas}}
        return Response(msgspec.json.encode(document), media_type="application/json")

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
            report_bad_request(route, error.status)
            response = _refusal(error.status, str(error))
        except UndecidedError as error:
            response = _refusal(503, str(error))
        except Exception as error:
            report_error("request", uid=review and review.uid, error=describe(error))
            response = _refusal(500, "Trainguard failed on this review; its log says where")
        duration(route).observe(perf_counter() - started)
        return response

    return app


def _refusal(status: int, cause: str) -> Response:
    # Not after a 413: the rest is then read and dropped, so that a client that is still sending sees the answer.
    headers = _CLOSE if status == 408 else None
    return Response(failure(status, cause), status, headers, "application/json")


def _described(example: dict[str, Any]) -> dict[str, Any]:
    """By hand, since FastAPI would decode the whole of a body that is declared as a parameter."""

    def content(schema: str, **more: object) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": {"$ref": _SCHEMAS + schema}, **more}}}

    answer = {"description": "The answer, whether it allows or denies.", **content("AdmissionReview")}
    failures = {code: {"description": text, **content("Status")} for code, text in _FAILURES.items()}
    request = {"required": True, **content("AdmissionReview", example=example)}
    return {"requestBody": request, "responses": {"200": answer, **failures}}


def _example(chiefs: int) -> dict[str, Any]:
    template = {"spec": {"containers": [{"name": "tensorflow", "image": "registry.example/mnist:1"}]}}
    roles = {"Chief": {"replicas": chiefs, "template": template}, "Worker": {"replicas": 2, "template": template}}
    job = {"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "metadata": {"name": "mnist"}}
    request = {"uid": "1", "operation": "CREATE", "object": job | {"spec": {"tfReplicaSpecs": roles}}}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
