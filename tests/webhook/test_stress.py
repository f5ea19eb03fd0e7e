"""A replica whose API server, clients or standard output stop cooperating."""

import json
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import stress
from harness.examples import make
from harness.processes import wait_for
from harness.servers import Server, program_after, review_of
from harness.stand_in import NOT_FOUND, StandIn
from trainguard.logs import LineWriter
from trainguard.webhook.cluster import _wait_seconds

# The Deployment's limit is 512, for more clients than these tests have.
MAX_MEBIBYTES = 320
RUNTIME = make("torch-runtime")
TRAIN_JOB = review_of(make("trainjob"), namespace="team")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    with StandIn(tmp_path_factory.mktemp("api"), None) as running:
        running.answer = lambda r: running.on_read(r) if "trainingruntimes/" in r.path else r.reply(403, {})
        yield running


@pytest.fixture(scope="module")
def server(stand_in, tmp_path_factory):
    with Server.standalone(tmp_path_factory.mktemp("server"), "--kubeconfig", stand_in.kubeconfig) as running:
        yield running


def test_a_blocked_stdout_costs_counted_lines_and_nothing_else(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    program = ("sh", "-c", f'exec "$@" >{tmp_path}/pipe 2>&1', "sh", sys.executable, "-m", "trainguard")
    containers = [{"name": f"c{number}"} for number in range(50)]
    review = review_of(make("mpi-v2", {"Worker.pod.containers": containers}))
    with open(reader), Server.standalone(tmp_path, "--drain-seconds=0", program=program) as server:
        for _ in range(300):
            assert not server.review("/validate", review)["allowed"]
        assert server.metric("trainguard_log_lines_dropped_total") > 0
        assert server.status("/healthz") == 200
        server.client.close()
        server.process.terminate()
        assert server.process.wait(60) == -signal.SIGTERM


def test_lines_that_were_held_up_arrive_whole_and_in_order():
    read_end, write_end = os.pipe()
    writer, lines = LineWriter(write_end), [b"%d %s\n" % (i, b"x" * (i * 37 % 9000)) for i in range(600)]
    for line in lines:
        writer.write(line)
    with open(read_end, "rb") as pipe, ThreadPoolExecutor() as threads:
        reading = threads.submit(pipe.readlines)
        writer.flush(60)
        os.close(write_end)
        received = reading.result()
    assert 0 < writer.dropped == len(lines) - len(received)
    assert received == [line for line in lines if line in set(received)]


def test_equal_reads_are_shared(server, stand_in):
    stand_in.requests.clear()
    stand_in.on_read = lambda request: request.trickle()
    with stress.clients(server, 100, stress.request_for(TRAIN_JOB)) as answers:
        assert set(answers) == {"HTTP/1.1 200 OK"}
    assert len(stand_in.asked_for("trainingruntimes/")) < 50


def test_a_review_never_gets_an_answer_from_before_it_arrived(server, stand_in):
    is_first, may_answer = threading.Lock(), threading.Event()

    def on_read(request):
        """The runtime is created while the answer to the first read is on its way."""
        if not is_first.acquire(blocking=False):
            return request.reply(200, RUNTIME)
        may_answer.wait(60)
        request.reply(404, NOT_FOUND)

    stand_in.on_read = on_read
    with ThreadPoolExecutor() as threads:
        threads.submit(server.review, "/validate", TRAIN_JOB)
        wait_for(is_first.locked)
        try:
            assert server.review("/validate", TRAIN_JOB) == {"uid": "1", "allowed": True}
        finally:
            may_answer.set()


@pytest.mark.parametrize(("status", "lines"), [(404, 3), (403, 1)])
def test_a_failed_read_admits_with_a_warning_and_is_counted(server, stand_in, status, lines):
    stand_in.on_read = lambda request: request.reply(status, b"<html>No</html>")
    series, uid = 'trainguard_errors_total{source="read"}', f"failed-{status}"
    before = server.metric(series)
    for _ in range(3):
        response = server.review("/validate", {"request": TRAIN_JOB["request"] | {"uid": uid}})
        assert response["allowed"]
        assert response["warnings"][0].endswith("[runtime-unchecked]")
    logged = [(e["kind"], e["error"]) for e in server.events() if (e["event"], e.get("uid")) == ("read-failed", uid)]
    assert logged == [(RUNTIME["kind"], f"the API server answered {status}")] * lines
    assert server.metric(series) == before + 3


def test_with_no_cluster_labels_mean_the_top_level_and_are_counted(tmp_path):
    (tmp_path / "config.yaml").write_text("{mode: audit, namespaces: [{selector: {tier: gold}, mode: enforce}]}")
    with Server.standalone(tmp_path, "--config", tmp_path / "config.yaml") as server:
        for _ in range(3):
            assert server.review("/validate", review_of(make("tf", {"Chief.replicas": 2}), namespace="team"))["allowed"]
        assert server.metric('trainguard_errors_total{source="namespaces"}') == 3
        assert not [event for event in server.events() if event["event"] == "namespaces-failed"]


@pytest.mark.parametrize(("timeout", "warnings"), [("1s", 1), ("30s", 0)])
def test_the_time_for_a_read_follows_the_webhooks_timeout(server, stand_in, timeout, warnings):
    # Longer than a review waits under the default timeout.
    stand_in.on_read = lambda request: stand_in.ended.wait(2.2) or request.reply(200, RUNTIME)
    assert len(server.review(f"/validate?timeout={timeout}", TRAIN_JOB).get("warnings", [])) == warnings


def test_every_timeout_leaves_most_of_its_time_for_the_answer():
    for seconds in range(1, 31):
        assert seconds / 6 < _wait_seconds(f"timeout={seconds}s".encode()) < seconds / 2
    assert _wait_seconds(b"timeout=10s") == _wait_seconds(b"") == 2


def test_a_crash_in_a_source_fails_no_admission(tmp_path, stand_in):
    program = program_after("from trainguard.client import readers", "readers._fetch = lambda *_: {}['hunter2']")
    with Server.standalone(tmp_path, "--kubeconfig", stand_in.kubeconfig, program=program) as server:
        assert server.review("/validate", TRAIN_JOB)["allowed"]
        logged = json.dumps(server.events())
    assert "KeyError" in logged
    assert "hunter2" not in logged


@linux_only
@pytest.mark.parametrize(
    ("count", "make_request"),
    [(20, stress.large_update), (150, stress.dense_create), (200, lambda: stress.job_of(1000))],
)
def test_reviews_that_wait_stay_within_memory(tmp_path, stand_in, count, make_request):
    stand_in.on_read = lambda request: request.trickle()
    with (
        Server.standalone(tmp_path, "--kubeconfig", stand_in.kubeconfig) as server,
        stress.clients(server, count, make_request()) as answers,
    ):
        # On a busy machine the clients themselves may be too slow.
        assert set(answers) - {"HTTP/1.1 408 Request Timeout"} == {"HTTP/1.1 200 OK"}
        peak = stress.mebibytes(server, "VmHWM")
    assert peak < MAX_MEBIBYTES
