"""The client, against an API server that is slow, busy or not an API server at all."""

import asyncio

import pytest
from trainguard.client.objects import Objects
from trainguard.client.sessions import MAX_CONNECTIONS

from harness.processes import wait_for
from harness.stand_in import NOT_FOUND, StandIn
from trainguard.client.api import Api, ClusterError
from trainguard.resources.kinds import TRAINING_RUNTIME
from trainguard.resources.references import NotFound, Reference, Unread

RUNTIME = Reference(TRAINING_RUNTIME, "team", "torch")


def test_a_refusal_comes_back_with_its_warnings(tmp_path):
    warnings = [("Warning", f'299 - "say \\"{number}\\", é"'.encode().decode("latin-1")) for number in range(200)]
    with StandIn(tmp_path, lambda request: request.reply(404, NOT_FOUND, warnings)) as stand_in:
        api = Api.from_kubeconfig(stand_in.kubeconfig)
        response = api.call("POST", "/pods", 30, query={"dryRun": "All"}, body={"a": 1}, accept="text/plain")
    assert (response.status, response.refusal().reason) == (404, "NotFound")
    assert response.warnings == [f'say "{number}", é' for number in range(200)]
    [request] = stand_in.requests
    assert (request.path, request.body, request.headers["Accept"]) == ("/pods?dryRun=All", b'{"a":1}', "text/plain")


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n"])
def test_an_answer_that_trickles_is_hung_up_on(tmp_path, start):
    with StandIn(tmp_path, lambda request: request.trickle(start)) as stand_in:
        with pytest.raises(ClusterError, match="did not answer in time"):
            Api.from_kubeconfig(stand_in.kubeconfig).request("GET", "/", 2)
        wait_for(lambda: stand_in.requests[0].was_hung_up_on)


def test_a_full_pool_leaves_the_others_free(tmp_path):
    async def read_beside_hanging_calls():
        deadline = asyncio.get_running_loop().time() + 60
        hanging = [asyncio.create_task(api.send("GET", "/hang", deadline, pool="other")) for _ in range(50)]
        await asyncio.to_thread(wait_for, lambda: len(stand_in.requests) == MAX_CONNECTIONS)
        response = await api.send("GET", "/read", deadline)
        assert not any(task.done() for task in hanging)
        return response.json()

    with StandIn(tmp_path, lambda r: r.trickle() if r.path == "/hang" else r.reply(200, [1])) as stand_in:
        api = Api.from_kubeconfig(stand_in.kubeconfig)
        assert asyncio.run(read_beside_hanging_calls()) == [1]
    assert len(stand_in.asked_for("/hang")) == MAX_CONNECTIONS


@pytest.mark.parametrize(
    ("status", "wait", "refusals", "requests", "last"),
    [
        (429, "1", 1, 2, 200),
        (503, "0", 3, 4, 200),
        (429, "0", 99, 11, 429),
        (429, "3600", 1, 1, 429),
        (429, "soon", 1, 1, 429),
        (403, "0", 1, 1, 403),
    ],
)
def test_a_busy_server_is_asked_again_as_kubectl_would(tmp_path, status, wait, refusals, requests, last):
    def answer(request):
        request.reply(status if len(stand_in.requests) <= refusals else 200, {}, [("Retry-After", wait)])

    with StandIn(tmp_path, answer) as stand_in:
        assert Api.from_kubeconfig(stand_in.kubeconfig).call("GET", "/", 60).status == last
    assert len(stand_in.requests) == requests


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (NOT_FOUND, NotFound),
        (b"<html>Not Found</html>", Unread),
        (b"\xff", Unread),
        ({"message": "no route", "reason": "NotFound"}, Unread),
    ],
)
def test_only_the_api_servers_own_word_means_absent(tmp_path, body, expected):
    with StandIn(tmp_path, lambda request: request.reply(404, body)) as stand_in:
        assert isinstance(Objects(Api.from_kubeconfig(stand_in.kubeconfig)).fetch(RUNTIME), expected)


def test_a_watch_yields_changes_and_reports_its_faults(cluster, namespace):
    api, path = Api.from_kubeconfig(cluster.kubeconfig), f"/api/v1/namespaces/{namespace}/configmaps"
    version = api.json("GET", path, 30)["metadata"]["resourceVersion"]
    api.request("POST", path, 30, body={"metadata": {"name": "new"}})
    event = next(event for event in api.watch(path, version, 30) if event["type"] != "BOOKMARK")
    assert (event["type"], event["object"]["metadata"]["name"]) == ("ADDED", "new")
    with pytest.raises(ClusterError) as missing:
        list(api.watch("/apis/absent.example/v1/things", "0", 30))
    assert missing.value.status == 404


def test_an_expired_watch_says_so(tmp_path):
    event = b'{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired","message":"too old"}}\n'
    with StandIn(tmp_path, lambda r: r.reply(200, event)) as stand_in, pytest.raises(ClusterError) as expired:
        list(Api.from_kubeconfig(stand_in.kubeconfig).watch("/nodes", "1", 30))
    assert expired.value.status == 410
