"""Answers to a dry run that a real API server cannot be made to give at will."""

import asyncio
import threading

import pytest
from trainguard.client.rehearsal.sources import command_source

from harness.examples import make
from harness.processes import wait_for
from harness.rehearsing import Rehearsing, told
from harness.stand_in import StandIn
from trainguard.client.api import Api
from trainguard.client.rehearsal.guard import GUARD_MESSAGE, State, probe
from trainguard.findings import Severity
from trainguard.queries.dry_run import DryRun

FORBIDDEN = 'pods "a" is forbidden: '


def status(message):
    return {"kind": "Status", "status": "Failure", "message": message}


@pytest.mark.parametrize(
    ("code", "body", "failures"),
    [
        (403, status(f"{FORBIDDEN}status unknown for quota: compute, resources: pods"), 0),
        (403, status(f"{FORBIDDEN}unable to create new content in namespace team because it is being terminated"), 0),
        (403, status(f"{FORBIDDEN}not yet ready to handle request"), 0),
        (401, status("Unauthorized"), 1),
        (404, status('namespaces "team" not found'), 1),
        (429, status("Too many requests"), 1),
        (500, status("Internal error occurred: TOKEN=hunter2"), 1),
        (403, b"<html>Forbidden by a proxy</html>", 1),
        (200, b"<html>Log in</html>", 1),
        (201, [], 1),
    ],
)
def test_not_knowing_is_no_fault_of_the_job(tmp_path, code, body, failures):
    with StandIn(tmp_path, lambda request: request.reply(code, body)) as server:
        engine = Rehearsing(server.kubeconfig)
        assert engine.findings(make("jax"), "team") == []
    assert len(engine.failures) == failures
    assert "hunter2" not in str(engine.failures)


def test_an_unknown_refusal_never_denies(tmp_path):
    body = status(f"{FORBIDDEN}unable to validate against any constraint, says https://checker.example/admit")
    with StandIn(tmp_path, lambda request: request.reply(403, body)) as server:
        findings = Rehearsing(server.kubeconfig).findings(
            make("jax"), "team", severities={"pod-refused": Severity.DENY}
        )
    assert told(findings) == [("pod-refused", "warn", "spec.jaxReplicaSpecs.Worker.template")]
    assert "checker.example" not in findings[0].message


def test_only_so_many_run_at_once_and_each_is_a_dry_run(tmp_path):
    release, pod = threading.Event(), b'{"metadata": {"annotations": {}}, "spec": {"containers": []}}'

    async def rehearse_many():
        source = command_source(Api.from_kubeconfig(server.kubeconfig))
        deadline = asyncio.get_running_loop().time() + 60
        rehearsals = asyncio.gather(*(source(DryRun(f"team-{i}", pod), deadline) for i in range(40)))
        await asyncio.to_thread(wait_for, lambda: len(server.requests) >= 16)
        held = len(server.requests)
        release.set()
        return held, await rehearsals

    with StandIn(tmp_path, lambda request: release.wait(60) and request.reply(201, pod)) as server:
        held, rehearsals = asyncio.run(rehearse_many())
    assert held == 16
    assert all(rehearsal.pod for rehearsal in rehearsals)
    assert len(server.asked_for("/pods?dryRun=All&")) == len(server.requests) == 40


@pytest.mark.parametrize(
    ("code", "message", "state"),
    [
        (
            403,
            f"{FORBIDDEN}ValidatingAdmissionPolicy 'a' with binding 'a' denied request: {GUARD_MESSAGE}",
            State.GUARDED,
        ),
        (403, f'admission webhook "a" denied the request: {GUARD_MESSAGE}', State.UNGUARDED),
        (500, 'Internal error occurred: failed calling webhook "a": refused', State.UNGUARDED),
        (403, 'pods is forbidden: User "a" cannot create resource "pods"', State.NO_RIGHT),
        (403, f"{FORBIDDEN}not yet ready to handle request", State.UNKNOWN),
        (429, "Too many requests", State.UNKNOWN),
    ],
)
def test_only_the_guards_own_refusal_proves_it(tmp_path, code, message, state):
    def answer(request):
        request.reply(*(code, status(message)) if "/pods" in request.path else (201, {"status": {"allowed": True}}))

    with StandIn(tmp_path, answer) as server:
        assert asyncio.run(probe(Api.from_kubeconfig(server.kubeconfig), "trainguard-system"))[0] is state
