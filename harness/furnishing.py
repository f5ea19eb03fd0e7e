"""Filling a test cluster with the objects of a case or example, and doing what its missing controllers would."""

import json
import re
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import click
import msgspec

from harness.crds import KUEUE, crd_for, small_crd
from harness.examples import kind_of
from harness.installation import Installation
from harness.paths import ROOT
from harness.processes import wait_for
from harness.rehearsing import pod_policy
from trainguard.cli.cluster_access import ClusterAccess
from trainguard.client.api import Client
from trainguard.engine.admission import admitting
from trainguard.policy import Policy
from trainguard.queries.base import List, Listing, run
from trainguard.queries.kinds import READABLE
from trainguard.resources.kinds import Kind
from trainguard.resources.references import NotFound

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
WATCHED = ("namespaces", "nodes", "resourcequotas", "persistentvolumeclaims")
QUEUE_KINDS = [kind for kind in READABLE if kind.group == KUEUE]
_READABLE = {kind.name: kind for kind in READABLE}
_CLUSTER_WIDE = (
    *(kind.name for kind in READABLE if not kind.namespaced),
    "AdmissionCheck",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
)
# Trainguard reads what a ClusterQueue's status says of these, so only cases have them.
_ADMISSION_CHECKS = Kind(group=KUEUE, version="v1beta2", name="AdmissionCheck", namespaced=False)


def node(name, labels=None, taints=(), unschedulable=False, **allocatable):
    """`gpu` is short for nvidia.com/gpu."""
    amounts = {"cpu": 16, "memory": "64Gi", "ephemeral-storage": "100Gi", "pods": 110, **allocatable}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": {"taints": list(taints), "unschedulable": unschedulable},
        "status": {"allocatable": {"nvidia.com/gpu" if key == "gpu" else key: str(v) for key, v in amounts.items()}},
    }


def named(kind, name, **fields):
    return {"kind": kind, "metadata": {"name": name}, **fields}


def claim(name, mode="ReadWriteMany"):
    return named(
        "PersistentVolumeClaim", name, spec={"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    )


def quota(hard, name="compute"):
    return named("ResourceQuota", name, spec={"hard": hard})


def _api_version(document):
    kind = _READABLE.get(document["kind"])
    return document.get("apiVersion", kind.api_version if kind else "v1")


def collection_path(document, namespace):
    kind, version = document["kind"], _api_version(document)
    plural = re.sub("ys$", "ies", re.sub("sss$", "sses", f"{kind.lower()}s"))
    scope = "" if kind in _CLUSTER_WIDE else f"/namespaces/{namespace}"
    return f"/{'api' if version == 'v1' else 'apis'}/{version}{scope}/{plural}"


def add(cluster, document, namespace=""):
    """Returns its path."""
    kind, collection = document["kind"], collection_path(document, namespace)
    body = {"apiVersion": _api_version(document), **document}
    if kind == "Node" and "status" not in document:
        body = node(document["metadata"]["name"]) | document
    answer = cluster.admin.post(collection, json=body)
    assert answer.status_code == 201, answer.text
    path = f"{collection}/{document['metadata']['name']}"
    if kind == "Node":  # it has gained the taint node.kubernetes.io/not-ready
        merge(cluster, path, {"spec": {"taints": document.get("spec", {}).get("taints")}})
    elif kind == "ResourceQuota":
        hard = document["spec"]["hard"]
        counted = [key for key in hard if "/" not in key or key.startswith(("requests.", "count/"))]
        used = dict.fromkeys(counted, "0") | document.get("status", {}).get("used", {})
        merge(cluster, f"{path}/status", {"status": {"hard": hard, "used": used}})
    elif kind != "Pod" and "status" in document:
        merge(cluster, f"{path}/status", {"status": document["status"]})
    return path


def merge(cluster, path, patch):
    answer = cluster.admin.patch(path, json=patch, headers={"Content-Type": "application/merge-patch+json"})
    assert answer.is_success, answer.text


@contextmanager
def furnished(cluster, documents):
    """A fresh namespace, with the labels of any Namespace among the documents. Cluster-wide objects go at the end."""
    labels = next((d["metadata"].get("labels") for d in documents if d["kind"] == "Namespace"), None)
    namespace, added = cluster.new_namespace(labels), {}
    kinds = {document["kind"] for document in documents}
    try:
        for document in documents:
            if "apiVersion" in document and kind_of(document):
                cluster.seed(document, namespace)
            elif document["kind"] != "Namespace":
                added[add(cluster, document, namespace)] = document["kind"]
        if "ValidatingAdmissionPolicyBinding" in kinds:
            _wait_for_policies(cluster)
        yield namespace
    finally:
        for path, kind in added.items():
            if kind in _CLUSTER_WIDE:
                cluster.admin.delete(path).raise_for_status()
        if "ValidatingAdmissionPolicyBinding" in kinds:
            _wait_for_policies(cluster)


def _wait_for_policies(cluster):
    """They are loaded all together, about once a second, so a later one in force shows that earlier ones are."""
    with pod_policy(cluster, cluster.new_namespace(), "false"):
        pass


def consulted(kubeconfig, manifests, namespace, rehearse=False, runtime=None, old=None):
    """Each manifest's findings, as in one run of a command."""
    with click.Context(click.Command("check")):
        ask, fetched = ClusterAccess(Client.from_kubeconfig(kubeconfig), rehearse).ask, json.dumps(runtime).encode()

        def answer(queries):
            others = [query for query in queries if query.source != "read"]
            return dict.fromkeys(queries, fetched) | dict.fromkeys(others) | ask(others)

        verdicts = [run(admitting(kind_of(m), m, Policy(), True, old, namespace), answer).verdict for m in manifests]
    assert not [failure for verdict in verdicts for failure in verdict.failures]
    return [verdict.findings for verdict in verdicts]


def serve_queues(cluster, versions=None):
    """Kueue's CRDs. `versions` gives an older one for each kind's name, and the kinds that it lacks are not served."""
    kinds = [*QUEUE_KINDS, _ADMISSION_CHECKS]
    if versions:
        kinds = [replace(kind, version=versions[kind.name]) for kind in kinds if kind.name in versions]
    for kind in kinds:
        crd = small_crd(kind) if versions else crd_for(kind)
        # Without Kueue's conversion webhook the other versions lose fields, and a watch may find one of them first.
        only = [version | {"storage": True} for version in crd["spec"]["versions"] if version["name"] == kind.version]
        answer = cluster.admin.post(CRDS, json=crd | {"spec": crd["spec"] | {"versions": only}})
        assert answer.status_code in (201, 409), answer.text
    for kind in kinds:
        wait_for(partial(_is_served, cluster, kind))


def _is_served(cluster, kind):
    path = f"/apis/{kind.api_version}"
    return cluster.admin.get(f"{path}/{kind.plural}").is_success and f'"{kind.plural}"' in cluster.admin.get(path).text


def remove_queues(cluster):
    paths = [f"{CRDS}/{kind.plural}.{KUEUE}" for kind in (*QUEUE_KINDS, _ADMISSION_CHECKS)]
    for path in paths:
        cluster.admin.delete(path)
    wait_for(lambda: all(cluster.admin.get(path).status_code == 404 for path in paths))
    wait_for(lambda: KUEUE not in cluster.admin.get("/apis").text)


def answers_from(documents, unreadable=()):
    """What `admit` takes in place of a cluster that holds these objects, in whichever namespace."""
    listings = {kind: Listing() for kind in READABLE if kind not in unreadable}
    sources = {}
    for document in documents:
        name, kind = document["metadata"]["name"], _READABLE.get(document["kind"])
        sources[document["kind"], name] = document
        if document["kind"] == "Namespace":
            labels = {"kubernetes.io/metadata.name": name, **document["metadata"].get("labels", {})}
            document = {"metadata": {"name": name, "labels": labels}}
        if kind in listings:
            listings[kind][name] = msgspec.convert(document, kind.view).record()

    def answer(query):
        if query.source == "read":
            return json.dumps(sources[query.kind.name, query.name]).encode()
        listing = listings.get(getattr(query, "kind", None))
        if listing is None or isinstance(query, List):
            return listing
        return listing.get(query.name, NotFound.among(listing))

    return answer


def wait_for_state(server, state, sources=WATCHED):
    lines = {f'trainguard_watch_state{{source="{source}",state="{state}"}} 1.0' for source in sources}
    wait_for(lambda: lines.issubset(server.metrics().splitlines()))


def catch_up(cluster, server, sources=WATCHED):
    """Wait until the server's watches have seen every write so far."""
    only_metadata = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
    wanted = {}
    for kind in (kind for kind in READABLE if kind.plural in sources):
        path = f"/{'apis' if kind.group else 'api'}/{kind.api_version}/{kind.plural}"
        items = cluster.admin.get(path, params={"fieldSelector": kind.field_selector}, headers=only_metadata).json()
        versions = [int(item["metadata"]["resourceVersion"]) for item in items["items"] or []]
        wanted[kind.plural] = len(versions), max(versions, default=1)

    def has_seen_all():
        found = re.findall(r'^trainguard_watch_(\w+)\{source="(\w+)"\} (\S+)', server.metrics(), re.M)
        seen = {(metric, source): float(value) for metric, source, value in found}
        return all(
            seen["objects", source] == count and seen["resource_version", source] >= version
            for source, (count, version) in wanted.items()
        )

    wait_for(has_seen_all)


def install_with_rehearsal(cluster):
    """The shipped install with its second step."""
    installation = Installation(cluster)
    installation.exempt_seeder()
    for overlay in ("rehearsal", "rehearsal/grant"):
        cluster.kubectl("apply", "-k", ROOT / "manifests" / overlay)
    return installation


@contextmanager
def rehearsing_replica(cluster):
    """It runs behind its Service."""
    with install_with_rehearsal(cluster).replica(behind_service=True).ready() as replica:
        wait_for(lambda: "trainguard_rehearsal_guarded 1.0" in replica.metrics())
        yield replica
