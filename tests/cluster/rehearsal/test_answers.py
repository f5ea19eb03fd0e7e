"""Answers to a dry run that a real API server cannot be made to give at will."""

import asyncio
import threading

import pytest

from harness.examples import make
from harness.processes import wait_for
from harness.rehearsing import Rehearsing, told
from harness.stand_in import StandIn, with_client
from trainguard.client.api import Client, Response
from trainguard.client.dry_run import MAX_AT_ONCE, Rehearser
from trainguard.client.guard import GUARD_MESSAGE, State, probe
from trainguard.client.readers import answer
from trainguard.findings import Severity
from trainguard.queries.dry_run import DryRun, Rehearsal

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

    async def rehearse_many(client):
        source = Rehearser(client, "Ignore").rehearse
        deadline = asyncio.get_running_loop().time() + 60
        rehearsals = asyncio.gather(*(source(DryRun(f"team-{i}", pod), deadline) for i in range(40)))
        await asyncio.to_thread(wait_for, lambda: len(server.requests) >= 16)
        held = len(server.requests)
        release.set()
        return held, await rehearsals

    with StandIn(tmp_path, lambda request: release.wait(60) and request.reply(201, pod)) as server:
        held, rehearsals = with_client(Client.from_kubeconfig(server.kubeconfig), rehearse_many)
    assert held == 16
    assert all(rehearsal.pod for rehearsal in rehearsals)
    assert len(server.asked_for("/pods?dryRun=All&")) == len(server.requests) == 40


class SkippingLoop(asyncio.SelectorEventLoop):
    """Its clock jumps to the next timer, so a test takes no time and does not depend on the machine's."""

    def __init__(self):
        super().__init__()
        self._now, self._selector.select = 0.0, self._skip

    def time(self):
        return self._now

    def _skip(self, seconds):
        self._now += seconds
        return []


@pytest.mark.parametrize("allowed", [2, 4])
def test_at_far_over_its_capacity_it_judges_as_many_as_it_has_room_for(allowed):
    seconds, count, started = 1.5, 240, []

    class SlowClient:
        async def send(self, *_, body, **__):
            started.append(body)
            await asyncio.sleep(seconds)
            return Response(201, {}, b'{"spec": {"containers": []}}')

    async def submit(rehearser, number):
        await asyncio.sleep(number / (1.6 * MAX_AT_ONCE / seconds))
        query = DryRun("team", b'{"metadata": {}}')
        return (await answer([query], rehearser.rehearse, asyncio.get_running_loop().time() + allowed))[query]

    async def overload():
        rehearser = Rehearser(SlowClient(), "Warn")
        results = await asyncio.gather(*(submit(rehearser, number) for number in range(count)))
        assert (rehearser._free, rehearser._waiting) == (MAX_AT_ONCE, {})
        return sum(isinstance(result, Rehearsal) for result in results)

    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        assert count * 0.6 < runner.run(overload()) == len(started)


_SECURITY = (403, status(f'{FORBIDDEN}violates PodSecurity "baseline:latest": host namespaces (hostIPC=true)'))
_QUOTA = (403, status(f"{FORBIDDEN}failed quota: compute: must specify requests.cpu for: jax"))
_NO_OWNER = (400, status('admission webhook "queue.example" denied the request: no such owner'))
_PASSED = (201, {"spec": {"containers": [{"name": "jax"}]}})


@pytest.mark.parametrize(
    ("answers", "rules"),
    [
        ([_QUOTA, _QUOTA], ["quota-needs-resources"]),
        ([_QUOTA, _PASSED], []),
        ([_QUOTA, (429, status("Too many requests"))], []),
        ([_QUOTA, _NO_OWNER, _QUOTA], ["quota-needs-resources"]),
        ([_QUOTA, _NO_OWNER, _PASSED], []),
        ([_SECURITY, _QUOTA, _QUOTA], ["quota-needs-resources"]),
        ([_SECURITY, _QUOTA, _SECURITY], []),
    ],
)
def test_a_refusal_stands_only_if_it_is_repeated(tmp_path, answers, rules):
    left = list(answers)
    with StandIn(tmp_path, lambda request: request.reply(*left.pop(0))) as server:
        findings = Rehearsing(server.kubeconfig).findings(make("jax"), "team")
    assert ([finding.rule for finding in findings], left) == (rules, [])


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
    def reply(request):
        request.reply(*(code, status(message)) if "/pods" in request.path else (201, {"status": {"allowed": True}}))

    with StandIn(tmp_path, reply) as server:
        found = with_client(Client.from_kubeconfig(server.kubeconfig), lambda c: probe(c, "trainguard-system"))
    assert found[0] is state
