"""The server's watches: lag, breaks, missing rights and late CRDs."""

import json

import pytest

from harness.apiserver import warnings_of
from harness.examples import make
from harness.furnishing import (
    CRDS,
    KUEUE,
    WATCHED,
    add,
    catch_up,
    claim,
    furnished,
    merge,
    named,
    node,
    quota,
    serve_queues,
    wait_for_state,
)
from harness.installation import Installation
from harness.paths import DATA
from harness.processes import wait_for
from harness.servers import Server, hurried, review_of
from harness.stand_in import NOT_FOUND, StandIn

_GPUS = {"Worker.main.resources": {"limits": {"nvidia.com/gpu": 1}}}
_DATASET = {
    "Worker.pod.volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "dataset"}}],
    "Worker.main.volumeMounts": [{"name": "data", "mountPath": "/data"}],
}
_QUEUED = {"metadata.labels": {f"{KUEUE}/queue-name": "research"}}
_GOLD_IS_ENFORCED = {"mode": "audit", "namespaces": [{"selector": {"tier": "gold"}, "mode": "enforce"}]}
_GONE = {"kind": "Status", "code": 410, "reason": "Expired", "message": "too old resource version"}


def told(server, changes, namespace="team"):
    """The ids of the rules that speak of a job."""
    response = server.review("/validate", review_of(make("jax", changes), namespace=namespace))
    lines = [*response.get("warnings", ()), *response.get("status", {}).get("message", "").splitlines()]
    return {line.rpartition("[")[2].rstrip("]") for line in lines}


def watch_events(server, source):
    return [
        e.get("state", e["event"]) for e in server.events() if e["event"].startswith("watch-") and e["source"] == source
    ]


@pytest.fixture(scope="module", autouse=True)
def short_periods():
    with hurried():
        yield


@pytest.fixture(scope="module")
def installation(bare_cluster):
    return Installation(bare_cluster)


@pytest.fixture
def replica(installation):
    with installation.replica(behind_service=True).ready() as running:
        wait_for_state(running, "current")
        yield running


def test_it_follows_changes_and_a_restart(bare_cluster, replica):
    with furnished(bare_cluster, [node("node-1")]) as namespace:
        catch_up(bare_cluster, replica)
        assert told(replica, _GPUS, namespace) == {"no-node-fits"}
        merge(bare_cluster, "/api/v1/nodes/node-1/status", {"status": {"allocatable": {"nvidia.com/gpu": "1"}}})
        wait_for(lambda: told(replica, _GPUS, namespace) == {"not-enough-nodes"})

        bare_cluster.stop_api_server()
        try:
            wait_for_state(replica, "failing")
            assert told(replica, _GPUS | _DATASET, namespace) == set()
        finally:
            bare_cluster.start_api_server()
        second = add(bare_cluster, node("node-2", gpu=1))
        wait_for_state(replica, "current")
        catch_up(bare_cluster, replica)
        assert told(replica, _GPUS | _DATASET, namespace) == {"claim-missing"}
        bare_cluster.admin.delete(second)
        wait_for(lambda: told(replica, _GPUS, namespace) == {"not-enough-nodes"})
    assert watch_events(replica, "nodes")[0] == "failing"
    assert watch_events(replica, "nodes")[-1] == "watch-recovered"


def test_kueue_is_noticed_when_it_comes_and_goes(bare_cluster, replica):
    namespace = bare_cluster.new_namespace()
    wait_for_state(replica, "absent", ["localqueues"])
    assert told(replica, _QUEUED, namespace) == set()
    serve_queues(bare_cluster)
    wait_for(lambda: told(replica, _QUEUED, namespace) == {"queue-missing"})
    add(bare_cluster, named("LocalQueue", "research"), namespace)
    assert told(replica, _QUEUED, namespace) == set()
    bare_cluster.admin.delete(f"{CRDS}/localqueues.{KUEUE}").raise_for_status()
    wait_for_state(replica, "absent", ["localqueues"])
    assert told(replica, _QUEUED, namespace) == set()


def test_without_the_rehearsal_a_quota_denies_and_a_deleted_claim_warns(bare_cluster, replica):
    with furnished(bare_cluster, [quota({"pods": 1}), claim("dataset")]) as namespace:
        bare_cluster.admin.delete(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/dataset")
        catch_up(bare_cluster, replica)
        refused = bare_cluster.create(make("jax", _DATASET), namespace)
        assert 'needs 2 pods at once, and quota "compute" allows 1' in refused.json()["message"]
        assert "is being deleted" in warnings_of(refused)[0]
        # No controller brings the status up to date here.
        merge(bare_cluster, f"/api/v1/namespaces/{namespace}/resourcequotas/compute", {"spec": {"hard": {"pods": 2}}})
        assert bare_cluster.create(make("jax"), namespace).status_code == 201


def test_with_the_last_releases_rights_it_is_silent_until_they_grow(bare_cluster, installation):
    bare_cluster.kubectl("apply", "-f", DATA / "released" / "manifests" / "base" / "rbac.yaml")
    objects = [node("node-1"), quota({"pods": 1})]
    with furnished(bare_cluster, objects) as namespace, installation.replica().ready() as server:
        wait_for_state(server, "forbidden")
        for _ in range(3):
            assert told(server, _GPUS | _DATASET | _QUEUED, namespace) == set()
        for source in WATCHED:
            assert watch_events(server, source) == ["forbidden"]
            assert server.metric(f'trainguard_errors_total{{source="{source}"}}') == 0
        assert not [event for event in server.events() if event["level"] == "error"]
        installation.apply()
        all_three = {"no-node-fits", "quota-exceeded", "claim-missing"}
        wait_for(lambda: told(server, _GPUS | _DATASET, namespace) == all_three)


def test_labels_that_cannot_be_read_leave_a_doubtful_job_to_the_failure_policy(bare_cluster, installation):
    path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/trainguard"
    rules = bare_cluster.admin.get(path).json()["rules"]
    without = [rule | {"resources": [r.replace("namespaces", "none") for r in rule["resources"]]} for rule in rules]
    installation.patch(path, [{"op": "replace", "path": "/rules", "value": without}])
    installation.config.write_text(json.dumps(_GOLD_IS_ENFORCED))
    namespace, faulty = bare_cluster.new_namespace({"tier": "gold"}), make("tf", {"Chief.replicas": 2})
    try:
        with installation.replica(behind_service=True).ready() as server:
            wait_for_state(server, "forbidden", ["namespaces"])
            wait_for(lambda: bare_cluster.create(make("tf"), namespace).status_code == 201)
            message = bare_cluster.create(faulty, namespace).json()["message"]
            assert "failed calling webhook" in message
            assert f'the labels of namespace "{namespace}" could not be read' in message
            assert server.metric('trainguard_reviews_total{kind="TFJob",outcome="undecided",route="validate"}') == 1
            assert server.metric('trainguard_errors_total{source="namespaces"}') >= 4
            errors = [
                (event["event"], event.get("namespace")) for event in server.events() if event["level"] == "error"
            ]
            assert errors == [("namespaces-failed", None), ("undecided", namespace)]
    finally:
        installation.patch(path, [{"op": "replace", "path": "/rules", "value": rules}])
        installation.mount_config()


class Scripted:
    """A stand-in's answers. Its watches tell nothing unless `watch` is replaced, so they lag for ever."""

    def __init__(self, **objects):
        self.objects = objects

    def __call__(self, request):
        path = request.path.partition("?")[0].split("/")
        if path[1] != "api":
            request.reply(404, b"404 page not found")
        elif "watch=true" in request.path:
            self.watch(request, path[-1])
        elif path[-1] in WATCHED:
            request.reply(200, {"metadata": {"resourceVersion": "1"}, "items": self.objects.get(path[-1], [])})
        elif found := [item for item in self.objects.get(path[-2], []) if item["metadata"]["name"] == path[-1]]:
            request.reply(200, found[0])
        else:
            request.reply(404, NOT_FOUND)

    def watch(self, request, source):
        request.server.ended.wait()


def enforced(pods):
    metadata, hard = {"name": "compute", "namespace": "team"}, {"hard": {"pods": pods}}
    return {"metadata": metadata, "spec": hard, "status": hard | {"used": {"pods": 0}}}


def tiered(tier, name="team"):
    return {"metadata": {"name": name, "labels": {"tier": tier}}}


def serving(folder, stand_in, *arguments):
    return Server.standalone(folder, "--kubeconfig", stand_in.kubeconfig, *arguments)


def test_a_lagging_watch_neither_denies_nor_calls_a_new_object_missing(tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps(_GOLD_IS_ENFORCED))
    script = Scripted(resourcequotas=[enforced(1)], namespaces=[tiered("silver")])
    with StandIn(tmp_path, script) as api, serving(tmp_path, api, "--config", tmp_path / "config.yaml") as server:
        wait_for_state(server, "current")
        assert told(server, _DATASET) == {"quota-exceeded", "claim-missing"}
        assert len(api.asked_for("persistentvolumeclaims/dataset")) == 1
        script.objects["namespaces"] += [tiered("gold", "new")]
        faulty = review_of(make("tf", {"Chief.replicas": 2}), namespace="new")
        assert not server.review("/validate", faulty)["allowed"]
        script.objects |= {"resourcequotas": [enforced(2)], "persistentvolumeclaims": [claim("dataset")]}
        assert told(server, _DATASET) == set()
        assert not api.asked_for("secrets") + api.asked_for("configmaps")


def test_a_denial_rests_on_no_old_label_node_or_quota(tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps(_GOLD_IS_ENFORCED | {"rules": {"no-node-fits": "deny"}}))
    stale = {"namespaces": [tiered("gold")], "nodes": [node("node-1")], "resourcequotas": [enforced(1)]}
    script, review = Scripted(**stale), review_of(make("jax", _GPUS), namespace="team")
    with StandIn(tmp_path, script) as api, serving(tmp_path, api, "--config", tmp_path / "config.yaml") as server:
        wait_for_state(server, "current")
        assert len(server.review("/validate", review)["status"]["details"]["causes"]) == 2
        script.objects = stale | {"namespaces": [tiered("silver")]}
        assert server.review("/validate", review)["allowed"]
        script.objects = stale | {"nodes": [node("node-1", gpu=2)], "resourcequotas": [enforced(2)]}
        assert server.review("/validate", review) == {"uid": "1", "allowed": True}


@pytest.mark.parametrize("as_event", [True, False])
def test_it_lists_again_after_410_gone(tmp_path, as_event):
    class Expiring(Scripted):
        def watch(self, request, source):
            if source != "nodes" or self.objects:
                return super().watch(request, source)
            self.objects["nodes"] = [node("node-1")]
            event = json.dumps({"type": "ERROR", "object": _GONE}).encode() + b"\n"
            return request.reply(200, event) if as_event else request.reply(410, _GONE)

    with StandIn(tmp_path, Expiring()) as api, serving(tmp_path, api) as server:
        wait_for(lambda: told(server, _GPUS) == {"no-node-fits"})
        assert server.metric('trainguard_watch_lists_total{source="nodes"}') == 2
        assert watch_events(server, "nodes") == []


def test_a_first_list_that_hangs_holds_up_no_review(tmp_path):
    with StandIn(tmp_path, lambda request: request.trickle()) as api, serving(tmp_path, api) as server:
        assert told(server, _GPUS | _DATASET | _QUEUED) == set()
        wait_for_state(server, "starting")
        assert not api.asked_for("/team")


def test_an_api_server_that_starts_to_hang_accuses_nobody(tmp_path):
    with StandIn(tmp_path, Scripted(resourcequotas=[enforced(1)])) as api, serving(tmp_path, api) as server:
        wait_for_state(server, "current")
        api.answer = lambda request: request.trickle()
        response = server.review("/validate", review_of(make("jax", _DATASET), namespace="team"))
        assert response["allowed"]
        assert [warning.endswith("[quota-exceeded]") for warning in response["warnings"]] == [True]
        assert server.metric('trainguard_errors_total{source="persistentvolumeclaims"}') == 1


def test_a_forbidden_source_costs_a_review_no_request(tmp_path):
    with StandIn(tmp_path, lambda request: request.reply(403, {})) as api, serving(tmp_path, api) as server:
        wait_for_state(server, "forbidden", [*WATCHED, "localqueues"])
        assert told(server, _GPUS | _DATASET | _QUEUED) == set()
        assert not api.asked_for("/team")
