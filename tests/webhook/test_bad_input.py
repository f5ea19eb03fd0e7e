import resource

import pytest

from harness.bad_requests import BAD_REQUESTS, send_unfinished
from harness.examples import STANDARD_REVIEW, make, replaced
from harness.servers import Server, review_of
from tests.support.strategies import paths_in

CHUNKED = b"Transfer-Encoding: chunked"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server.standalone(tmp_path_factory.mktemp("capped")) as running:
        if hasattr(resource, "prlimit"):
            resource.prlimit(running.process.pid, resource.RLIMIT_AS, (2**31, 2**31))
        yield running
        assert running.review("/validate", STANDARD_REVIEW)["allowed"]
        assert [event for event in running.events() if event["level"] == "error"] == []


@pytest.mark.parametrize("name", BAD_REQUESTS)
def test_a_bad_request_gets_a_small_answer(server, name):
    make_body, status, allowed = BAD_REQUESTS[name]
    body = make_body()
    mutated, validated = (server.client.post(route, content=body) for route in ("/mutate", "/validate"))
    assert (mutated.status_code, validated.status_code) == (status, status)
    assert max(len(mutated.content), len(validated.content)) < 64_000
    assert validated.json().get("response", {}).get("allowed") == allowed


def test_the_answer_says_how_many_faults_were_left_out(server):
    job = make("mpi-v2", {"Worker.pod.containers": [{"name": f"c{i}"} for i in range(200)], "Launcher.replicas": 2})
    message = server.review("/validate", review_of(job))["status"]["message"]
    assert message.endswith("\n152 more faults were left out")
    assert "[two-chiefs]" in message


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "truncated"),
        ("kind: TFJob", "JSON"),
        ("[]", "Expected `object`"),
        ('{"kind": "TFJob"}', "trainguard review"),
        ('{"request": {}}', "uid"),
        ('{"apiVersion": "v1", "request": {"uid": "1"}}', "apiVersion"),
    ],
)
def test_what_is_no_review_gets_400_with_the_cause(server, body, cause):
    answer = server.client.post("/validate", content=body)
    assert answer.status_code == 400
    assert cause in answer.json()["message"]


@pytest.mark.parametrize("request_kind", [None, STANDARD_REVIEW["request"]["kind"]])
@pytest.mark.parametrize(
    ("value", "field"),
    [
        (None, "object"),
        ("x", "object"),
        ([], "object"),
        (make("tf", {"PS.replicas": False, "Chief.replicas": 0}), "spec.tfReplicaSpecs.PS.replicas"),
        (make("tf", {"spec.tfReplicaSpecs": [1]}), "spec.tfReplicaSpecs"),
    ],
)
def test_a_wrong_type_passes_mutate_and_is_named_by_validate(server, request_kind, value, field):
    review = review_of(value, kind=request_kind)
    assert server.review("/mutate", review) == {"uid": "1", "allowed": True}
    assert server.review("/validate", review)["status"]["message"].startswith(f"{field}: must be")


def test_each_field_of_a_real_review_with_each_wrong_type(server):
    # One role stands for the three, and nothing reads managedFields' insides.
    paths = [path for path in paths_in(STANDARD_REVIEW) if not {"fieldsV1", "Chief", "PS"} & set(path[:-1])]
    for path in paths:
        for value in (None, True, -1, 0.5, "x", [{}], {"": []}):
            for route in ("/mutate", "/validate"):
                status = server.client.post(route, json=replaced(STANDARD_REVIEW, path, value)).status_code
                assert status in ((200,) if path[:2] == ("request", "object") else (200, 400)), (path, value)


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        (b"Content-Length: 9999999999", b"", 413),
        (CHUNKED, b"800000\r\n" + b" " * 2**23, 413),
        (CHUNKED, b"1\r\n{\r\n", 408),
        (b"Content-Length: 10", b"{", 408),
    ],
    ids=["declared", "streamed", "stalled chunks", "stalled"],
)
def test_a_body_that_never_ends(server, headers, body, status):
    assert send_unfinished(server, headers, body).startswith(f"HTTP/1.1 {status}")
