"""The client, against an API server that is slow, busy or not an API server at all."""

import asyncio
import json
from dataclasses import replace

import pytest

from harness.furnishing import CRDS, add, named
from harness.processes import wait_for
from harness.stand_in import NOT_FOUND, StandIn, with_client
from trainguard.client import api
from trainguard.client.api import MAX_CONNECTIONS, Client, ClusterError
from trainguard.client.informer import Informer, State
from trainguard.client.readers import DirectReader, answer
from trainguard.queries.base import Get, List, Readable
from trainguard.queries.kinds import CONFIG_MAPS, NODES
from trainguard.resources.kinds import TRAINING_RUNTIME, Kind
from trainguard.resources.references import NotFound, Unread


def using(server, work):
    return with_client(Client.from_kubeconfig(server.kubeconfig), work)


def soon(seconds):
    return asyncio.get_running_loop().time() + seconds


async def all_of(items):
    return [item async for item in items]


def read(server, query):
    return using(server, lambda client: answer([query], DirectReader(client).read, soon(60))).get(query)


def test_a_refusal_comes_back_with_its_warnings(tmp_path):
    warnings = [("Warning", f'299 - "say \\"{number}\\", é"'.encode().decode("latin-1")) for number in range(200)]
    with StandIn(tmp_path, lambda request: request.reply(404, NOT_FOUND, warnings)) as stand_in:
        options = {"query": {"dryRun": "All"}, "body": {"a": 1}, "accept": "text/plain"}
        response = using(stand_in, lambda client: client.send("POST", "/pods", **options))
    assert (response.status, response.refusal().reason) == (404, "NotFound")
    assert response.warnings == [f'say "{number}", é' for number in range(200)]
    [request] = stand_in.requests
    assert (request.path, request.body, request.headers["Accept"]) == ("/pods?dryRun=All", b'{"a":1}', "text/plain")


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n"])
def test_an_answer_that_trickles_is_hung_up_on(tmp_path, start):
    with StandIn(tmp_path, lambda request: request.trickle(start)) as stand_in:
        with pytest.raises(ClusterError, match="did not answer in time"):
            using(stand_in, lambda client: client.get("/", soon(1)))
        wait_for(lambda: stand_in.requests[0].was_hung_up_on)


def test_a_full_pool_leaves_the_others_free(tmp_path):
    async def read_beside_hanging_calls(client):
        deadline = asyncio.get_running_loop().time() + 60
        hanging = [asyncio.create_task(client.send("GET", "/hang", deadline, pool="other")) for _ in range(50)]
        await asyncio.to_thread(wait_for, lambda: len(stand_in.requests) == MAX_CONNECTIONS)
        response = await client.send("GET", "/read", deadline)
        assert not any(task.done() for task in hanging)
        for task in hanging:
            task.cancel()
        return response.json()

    with StandIn(tmp_path, lambda r: r.trickle() if r.path == "/hang" else r.reply(200, [1])) as stand_in:
        assert using(stand_in, read_beside_hanging_calls) == [1]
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
    def reply(request):
        request.reply(status if len(stand_in.requests) <= refusals else 200, {}, [("Retry-After", wait)])

    with StandIn(tmp_path, reply) as stand_in:
        assert using(stand_in, lambda client: client.send("GET", "/")).status == last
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
        assert isinstance(read(stand_in, Get(TRAINING_RUNTIME, "team", "torch")), expected)


def test_a_list_goes_on_after_its_token_has_expired(tmp_path):
    answers = {
        "": (200, {"metadata": {"continue": "old"}, "items": [1]}),
        "old": (410, {"kind": "Status", "reason": "Expired", "metadata": {"continue": "fresh"}}),
        "fresh": (200, {"metadata": {}, "items": [2]}),
    }
    with StandIn(tmp_path, lambda request: request.reply(*answers[request.path.partition("continue=")[2]])) as stand_in:
        pages = using(stand_in, lambda client: all_of(client.list(NODES, "", int)))
        assert [page.items for page in pages] == [[1], [2]]
        answers["fresh"] = answers["old"]
        with pytest.raises(ClusterError, match="410"):
            using(stand_in, lambda client: all_of(client.list(NODES, "", int)))


def test_a_list_takes_both_selectors(cluster, namespace):
    for name, team in (("a", "x"), ("b", "x"), ("c", "x"), ("d", "y")):
        add(cluster, {"kind": "ConfigMap", "metadata": {"name": name, "labels": {"team": team}}}, namespace)
    options = {"label_selector": "team=x", "field_selector": "metadata.name!=b", "page_size": 1}
    pages = using(cluster, lambda client: all_of(client.list(CONFIG_MAPS, namespace, dict, **options)))
    assert [item["metadata"]["name"] for page in pages for item in page.items] == ["a", "c"]


def test_each_kind_is_read_in_the_first_version_that_has_it(cluster):
    group, schema = "versions.example", {"openAPIV3Schema": {"type": "object"}}
    for kind, version in (("Queue", "v2"), ("Cohort", "v1")):
        names = {"kind": kind, "plural": f"{kind.lower()}s"}
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        spec = {"group": group, "scope": "Cluster", "names": names, "versions": versions}
        cluster.admin.post(CRDS, json={"metadata": {"name": f"{names['plural']}.{group}"}, "spec": spec})
        wait_for(lambda: kind in cluster.admin.get(f"/apis/{group}/{version}").text)  # noqa: B023
    cohorts = Readable(group=group, version="v3", older_versions=("v2", "v1"), name="Cohort", namespaced=False)
    cohort = {"apiVersion": f"{group}/v1", **named("Cohort", "all")}
    cluster.admin.post(f"/apis/{group}/v1/cohorts", json=cohort).raise_for_status()
    assert read(cluster, List(cohorts)) == {"all": True}
    absent = replace(cohorts, name="Topology")
    assert (read(cluster, List(absent)), read(cluster, Get(absent, "", "all"))) == (NotFound(), None)


def test_an_informer_needs_only_the_right_to_one_name(cluster, namespace):
    rbac, name = "/apis/rbac.authorization.k8s.io/v1", f"only-{namespace}"
    rule = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [name], "verbs": ["list", "watch"]}
    cluster.admin.post(f"{rbac}/clusterroles", json=named("ClusterRole", name, rules=[rule])).raise_for_status()
    subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": namespace}]
    binding = named("ClusterRoleBinding", name, roleRef={"kind": "ClusterRole", "name": name}, subjects=subjects)
    cluster.admin.post(f"{rbac}/clusterrolebindings", json=binding).raise_for_status()

    async def follow(client):
        informer = Informer(client, replace(CONFIG_MAPS, field_selector=f"metadata.name={name}"))
        task = asyncio.create_task(informer.run())
        await asyncio.to_thread(wait_for, lambda: informer.state is State.CURRENT)
        for each in ("other", name):
            add(cluster, named("ConfigMap", each), namespace)
        await asyncio.to_thread(wait_for, lambda: informer.records)
        task.cancel()
        return informer.listing(namespace), informer.lists

    kubeconfig = cluster.kubeconfig_for(cluster.token_of(namespace, "default"))
    assert with_client(Client.from_kubeconfig(kubeconfig), follow) == ({name: True}, 1)


def test_a_large_listing_stays_one_object_and_is_renewed_by_its_changes_alone(cluster, namespace, monkeypatch):
    monkeypatch.setattr("trainguard.client.informer.PAGE_SIZE", 0)
    path = add(cluster, named("ConfigMap", "first"), namespace)

    async def follow(client):
        informer = Informer(client, replace(CONFIG_MAPS, field_selector=f"metadata.namespace={namespace}"))
        task = asyncio.create_task(informer.run())
        await asyncio.to_thread(wait_for, lambda: informer.state is State.CURRENT)
        listing, version = informer.listing(""), informer.version
        cluster.admin.put(path, json=named("ConfigMap", "first", data={"unread": "field"})).raise_for_status()
        await asyncio.to_thread(wait_for, lambda: informer.version != version)
        assert informer.listing("") is listing
        task.cancel()
        client.list = None
        add(cluster, named("ConfigMap", "second"), namespace)
        return listing, await informer.listing_afresh("")

    stale, fresh = using(cluster, follow)
    assert (list(stale), list(fresh)) == ([f"{namespace}/first"], [f"{namespace}/first", f"{namespace}/second"])


def test_a_watch_yields_changes_and_reports_its_faults(cluster, namespace):
    version = cluster.admin.get(f"/api/v1/namespaces/{namespace}/configmaps").json()["metadata"]["resourceVersion"]
    add(cluster, named("ConfigMap", "new", data={"large": "x" * 500_000}), namespace)
    kind = replace(CONFIG_MAPS, only_metadata=False, field_selector=f"metadata.namespace={namespace}")
    events = using(cluster, lambda client: all_of(client.watch(kind, version, 1)))
    event = next(event for event in events if event.type != "BOOKMARK")
    assert (event.type, json.loads(bytes(event.object))["metadata"]["name"]) == ("ADDED", "new")
    with pytest.raises(ClusterError) as missing:
        using(cluster, lambda client: all_of(client.watch(Kind(group="absent.example", name="Thing"), "0", 30)))
    assert missing.value.status == 404


def test_an_expired_watch_says_so(tmp_path):
    event = b'{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired","message":"too old"}}\n'
    with StandIn(tmp_path, lambda r: r.reply(200, event)) as stand_in, pytest.raises(ClusterError) as expired:
        using(stand_in, lambda client: all_of(client.watch(NODES, "1", 30)))
    assert expired.value.status == 410


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_watch_that_hangs_is_not_current_for_long(tmp_path, monkeypatch, start):
    monkeypatch.setattr("trainguard.client.informer._WATCH_SECONDS", 0)
    monkeypatch.setattr(api, "_WATCH_PATIENCE_SECONDS", 0.2)

    def reply(request):
        is_first = len(stand_in.requests) == 1
        request.reply(200, {"metadata": {"resourceVersion": "1"}, "items": []}) if is_first else request.trickle(start)

    async def follow(client):
        informer = Informer(client, NODES)
        task = asyncio.create_task(informer.run())
        await asyncio.to_thread(wait_for, lambda: informer.state is State.FAILING)
        task.cancel()
        return informer.lists

    with StandIn(tmp_path, reply) as stand_in:
        assert using(stand_in, follow) == 1
