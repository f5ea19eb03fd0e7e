"""What `kubectl describe` shows of an admitted object, and what logs and Events must not hold."""

import json
import re
from collections import Counter

import pytest

from harness.apiserver import warnings_of
from harness.examples import make, role
from harness.processes import wait_for
from harness.stand_in import with_client
from trainguard.client import events
from trainguard.client.api import Client
from trainguard.findings import Finding, Severity
from trainguard.resources.kinds import TF_JOB

WARNED = {"Evaluater": role()}
ZERO = {"PS.replicas": 0}
CONFIG = {"namespaces": [{"names": ["audit-*"], "mode": "audit"}], "rules": {"required-container": "warn"}}


@pytest.fixture(scope="module", autouse=True)
def configured(cluster):
    with cluster.installation.configured(cluster.replica, CONFIG):
        yield


def events_of(cluster, stored):
    query = {"fieldSelector": f"involvedObject.uid={stored['metadata']['uid']}"}
    return cluster.admin.get("/api/v1/events", params=query).json()["items"]


def messages_of(cluster, stored):
    return sorted(event["message"] for event in events_of(cluster, stored))


def counted(cluster, outcome):
    return cluster.replica.metric(f'trainguard_events_total{{outcome="{outcome}"}}')


def settle(cluster):
    """Wait until an Event about a later object has arrived."""
    later = cluster.create(make("tf", WARNED), cluster.new_namespace()).raise_for_status().json()
    wait_for(lambda: events_of(cluster, later))


def test_describe_shows_each_warning_once_however_often_the_file_is_applied(cluster, namespace):
    job = make("tf", ZERO | WARNED)
    stored = cluster.create(job, namespace).raise_for_status().json()
    before = wait_for(lambda: len(posted := events_of(cluster, stored)) == 2 and posted)
    shown = cluster.kubectl("-n", namespace, "describe", "tfjob", "demo").stdout
    assert re.search(r'Warning +StripZeroReplicas .* trainguard .*"PS".*\[strip-zero-replicas\]\n', shown)
    assert re.search(r"Warning .*Evaluater.*\[[a-z-]+\]\n", shown)

    cluster.kubectl("-n", namespace, "apply", manifest=job)
    cluster.kubectl("-n", namespace, "apply", manifest=make("tf", ZERO | WARNED | {"Worker.main.image": "other:2"}))
    settle(cluster)
    assert events_of(cluster, stored) == before


@pytest.mark.parametrize(
    ("base", "changes", "prefix", "rules"),
    [
        ("tf", ZERO | {"metadata": {"generateName": "run-"}}, "in", ["strip-zero-replicas"]),
        ("tf", {"Chief": None, "spec.runPolicy": None}, "in", ["default-termination-policy"]),
        (
            "tf",
            {"Chief.replicas": 0, "spec.runPolicy": None},
            "in",
            ["strip-zero-replicas", "default-termination-policy"],
        ),
        ("tf", {"Chief": None, "spec.runPolicy": {"cleanPodPolicy": "None"}}, "in", []),
        ("tf", ZERO | {"metadata.annotations": {"trainguard/ignore": "strip-zero-replicas"}}, "in", []),
        ("tf", ZERO | {"Chief.replicas": 2}, "audit", ["strip-zero-replicas", "two-chiefs"]),
        ("pytorch", {"Worker.replicas": 0}, "in", ["strip-zero-replicas"]),
        ("first-legacy", {"2.replicas": 0, "2.tfReplicaType": "WORKER"}, "in", ["strip-zero-replicas"]),
    ],
)
def test_the_events_are_the_warnings(cluster, request, base, changes, prefix, rules):
    namespace = cluster.new_namespace(name=f"{prefix}-{request.node.callspec.id}")
    answer = cluster.create(make(base, changes), namespace).raise_for_status()
    told = sorted(warnings_of(answer))
    assert all(any(warning.endswith(f"[{rule}]") for warning in told) for rule in rules)
    if not told:
        settle(cluster)
    wait_for(lambda: len(events_of(cluster, answer.json())) >= len(told))
    endings = [sorted(text[-40:] for text in texts) for texts in (messages_of(cluster, answer.json()), told)]
    assert endings[0] == endings[1]


def test_a_role_that_an_update_brings_and_loses_gets_an_event(cluster, namespace):
    cluster.path(make("tf"), namespace)
    for changes in ({"PS": None}, ZERO | {"Worker.main.image": "other:2"}):
        cluster.kubectl("-n", namespace, "apply", manifest=make("tf", changes))
    stored = cluster.stored(make("tf"), namespace)
    assert 'removed the role "PS"' in wait_for(lambda: messages_of(cluster, stored))[0]


def test_a_cluster_wide_runtime_shows_its_events(cluster):
    runtime = make(
        "torch-runtime", {"kind": "ClusterTrainingRuntime", "metadata.name": "warned", "node.main.name": "train"}
    )
    stored = cluster.create(runtime, "").raise_for_status().json()
    wait_for(lambda: events_of(cluster, stored))
    assert (
        "[required-container]"
        in cluster.kubectl("describe", "clustertrainingruntime", stored["metadata"]["name"]).stdout
    )
    cluster.admin.delete(cluster.path(runtime, "", named=True)).raise_for_status()


def test_a_scale_that_would_be_denied_shows_on_its_job(cluster):
    namespace = cluster.new_namespace(name="audit-scale")
    cluster.create(make("pytorch", {"Worker": None}), namespace).raise_for_status()
    cluster.kubectl("-n", namespace, "scale", "pytorchjob", "demo", "--replicas=2")
    describe = ("-n", namespace, "describe", "pytorchjob", "demo")
    wait_for(lambda: re.search(r"would be denied.*\[scale-without-worker\]", cluster.kubectl(*describe).stdout))


def test_what_is_not_stored_gets_no_event(cluster, namespace):
    cluster.create(make("tf", {"metadata.name": "taken"}), namespace).raise_for_status()
    before = counted(cluster, "not_stored")
    answers = [
        cluster.create(make("tf", WARNED), namespace, dryRun="All"),
        cluster.create(make("tf", ZERO | WARNED | {"Chief.replicas": 2}), namespace),
        cluster.create(make("tf", WARNED | {"metadata.name": "taken"}), namespace),
    ]
    assert [answer.status_code for answer in answers] == [201, 422, 409]
    wait_for(lambda: counted(cluster, "not_stored") > before)
    settle(cluster)
    assert cluster.admin.get(f"/api/v1/namespaces/{namespace}/events").json()["items"] == []


def test_the_queue_posts_only_about_what_was_stored_and_only_once(cluster, namespace, monkeypatch):
    """Two of these are as a later webhook's denial of a create, and of an update, would leave them."""
    uid = cluster.create(make("tf"), namespace).raise_for_status().json()["metadata"]["uid"]
    monkeypatch.setattr(events, "_PAUSES", (0, 0))
    monkeypatch.setattr(events, "MAX_QUEUED_OBJECTS", 4)
    outcomes = Counter()

    async def post(client):
        warning = Finding("rule", Severity.WARN, ("spec",), "odd")
        queue = events.EventQueue(client, lambda outcome, count: outcomes.update({outcome: count}))
        for name, generation in (("absent", 1), ("demo", 2), ("demo", 1), ("demo", 1), ("demo", 1)):
            queue.add(events.Admitted(TF_JOB, namespace, name, events.Revision(uid, generation)), [warning])
        await queue.flush(60)

    with_client(Client.from_kubeconfig(cluster.kubeconfig), post)
    assert outcomes == {"not_stored": 2, "posted": 1, "repeated": 1, "dropped": 1}


def test_the_config_turns_events_off(cluster, namespace):
    def load(value):
        def loads():
            return sum(event["event"] == "config-loaded" for event in cluster.replica.events())

        before, config = loads(), cluster.installation.config
        config.with_suffix(".next").write_text(json.dumps(value))
        config.with_suffix(".next").replace(config)
        wait_for(lambda: loads() > before)

    load(CONFIG | {"events": False})
    stored = cluster.create(make("tf", WARNED), namespace).raise_for_status().json()
    load(CONFIG)
    settle(cluster)
    assert events_of(cluster, stored) == []


def test_the_log_says_who_was_told_what(cluster, namespace):
    answer = cluster.create(make("tf", WARNED), namespace, dryRun="All")
    [line] = [e for e in cluster.replica.events() if e.get("namespace") == namespace and e["event"] == "warned"]
    assert (line["user"], line["dryRun"], line["messages"]) == ("admin", True, warnings_of(answer))


def test_a_secret_that_a_warning_quotes_reaches_no_log_and_no_event(cluster, namespace):
    job = make("pytorch", {"Worker.main.command": ["sh", "-c", "python train.py", "hunter2"]})
    answer = cluster.create(job, namespace).raise_for_status()
    assert "hunter2" in "".join(warnings_of(answer))
    posted = wait_for(lambda: events_of(cluster, answer.json()))
    assert "hunter2" not in json.dumps(posted) + cluster.replica.log.read_text()


def test_an_images_password_reaches_no_log_and_no_event(cluster):
    job = make("jax", {"Worker.main.image": "bot:hunter2@registry.example/train:1"})
    stored = cluster.create(job, cluster.new_namespace(name="audit-image")).raise_for_status().json()
    assert "***@registry.example/train:1" in wait_for(lambda: messages_of(cluster, stored))[0]
    assert "hunter2" not in json.dumps(events_of(cluster, stored)) + cluster.replica.log.read_text()


def test_without_the_right_to_post_only_a_metric_moves(cluster, namespace):
    path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/trainguard"
    rules = cluster.admin.get(path).json()["rules"]
    released = [rule for rule in rules if not {"events", "tfjobs"} & {*rule["resources"]}]
    cluster.installation.patch(path, [{"op": "replace", "path": "/rules", "value": released}])
    lines = len(cluster.replica.events())
    try:
        job = make("tf", WARNED | {"metadata": {"generateName": "run-"}})
        wait_for(lambda: cluster.create(job, namespace).raise_for_status() and counted(cluster, "forbidden"))
    finally:
        cluster.installation.patch(path, [{"op": "replace", "path": "/rules", "value": rules}])
    assert "events" not in json.dumps([line["event"] for line in cluster.replica.events()[lines:]])
    assert 'trainguard_errors_total{source="events"} 0.0' in cluster.replica.metrics()
