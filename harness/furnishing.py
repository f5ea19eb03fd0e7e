"""Filling a test cluster with the objects of a case or example, and doing what its missing controllers would."""

import json
import re
from contextlib import contextmanager
from functools import partial

import click

from harness.examples import kind_of
from harness.installation import Installation
from harness.processes import wait_for
from harness.rehearsing import pod_policy
from trainguard.cli.cluster_access import ClusterAccess
from trainguard.client.api import Client
from trainguard.engine.admission import admitting
from trainguard.policy import Policy
from trainguard.queries.base import run

KUEUE = "kueue.x-k8s.io"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
WATCHED = ("namespaces", "nodes", "resourcequotas", "persistentvolumeclaims")
_CLUSTER_WIDE = (
    "Node",
    "PriorityClass",
    "RuntimeClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
)
_API_VERSIONS = {"LocalQueue": f"{KUEUE}/v1beta2"}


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


def collection_path(document, namespace):
    kind = document["kind"]
    version = document.get("apiVersion", _API_VERSIONS.get(kind, "v1"))
    plural = re.sub("ys$", "ies", re.sub("sss$", "sses", f"{kind.lower()}s"))
    scope = "" if kind in _CLUSTER_WIDE else f"/namespaces/{namespace}"
    return f"/{'api' if version == 'v1' else 'apis'}/{version}{scope}/{plural}"


def add(cluster, document, namespace=""):
    """Returns its path."""
    kind, collection = document["kind"], collection_path(document, namespace)
    body = document if kind != "LocalQueue" else {"apiVersion": _API_VERSIONS[kind], **document}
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
    elif kind == "PersistentVolumeClaim" and "status" in document:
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


def serve_queues(cluster):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": KUEUE,
        "scope": "Namespaced",
        "names": {"kind": "LocalQueue", "plural": "localqueues"},
        "versions": [{"name": "v1beta2", "served": True, "storage": True, "schema": schema}],
    }
    cluster.admin.post(CRDS, json={"metadata": {"name": f"localqueues.{KUEUE}"}, "spec": spec}).raise_for_status()
    wait_for(lambda: cluster.admin.get(f"/apis/{KUEUE}/v1beta2/localqueues").is_success)
    wait_for(lambda: cluster.admin.get(f"/apis/{KUEUE}").is_success)


def wait_for_state(server, state, sources=WATCHED):
    series = [f'trainguard_watch_state{{source="{source}",state="{state}"}}' for source in sources]
    wait_for(lambda: all(map(server.metric, series)))


def catch_up(cluster, server, sources=WATCHED):
    """Wait until the server's watches have seen every write so far."""
    only_metadata = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
    for source in sources:
        items = cluster.admin.get(f"/api/v1/{source}", headers=only_metadata).json()["items"] or []
        newest = max((int(item["metadata"]["resourceVersion"]) for item in items), default=1)
        wait_for(partial(_has_seen, server, source, len(items), newest))


def _has_seen(server, source, count, version):
    if server.metric(f'trainguard_watch_resource_version{{source="{source}"}}') < version:
        return False
    return server.metric(f'trainguard_watch_objects{{source="{source}"}}') == count


@contextmanager
def rehearsing_replica(cluster):
    """The shipped install with its second step, running behind its Service."""
    installation = Installation(cluster)
    installation.exempt_seeder()
    Installation(cluster, "rehearsal")
    with installation.replica(behind_service=True).ready() as replica:
        wait_for(lambda: "trainguard_rehearsal_guarded 1.0" in replica.metrics())
        yield replica
