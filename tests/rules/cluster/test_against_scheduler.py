"""The rules about Nodes beside a real kube-scheduler, on seeded random Nodes and pods. No kubelet runs."""

import random
from collections import Counter
from contextlib import contextmanager

import pytest

from harness.examples import make
from harness.furnishing import add, consulted, furnished, node
from harness.processes import end, start, wait_for
from tests.support.runs import IS_FULL

_LABELS = {"pool": ["batch", "serving"], "zone": ["a", "b", "c"], "generation": ["1", "02", "10", "new"]}
_TAINTS = ("dedicated", "spot")
_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")
_AMOUNTS = {
    "cpu": [0, "500m", 1, 2, 3, 4, "4001m"],
    "memory": ["1Gi", "4G", "4Gi", "8Gi"],
    "ephemeral-storage": ["10Gi"],
}


@pytest.fixture(scope="module")
def cluster(site, kube_scheduler):
    flags = [f"--kubeconfig={site.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
    process = start([kube_scheduler, *flags, "--kube-api-qps=1000"], site.folder / "scheduler.log")
    yield site
    end(process)


def some(rng, make_one, most):
    return [make_one(rng) for _ in range(rng.randint(0, most))]


def a_node(rng, name):
    labels = {key: rng.choice(values) for key, values in _LABELS.items() if rng.random() < 0.7}
    taints = [
        {"key": k, "value": rng.choice(["", "x"]), "effect": rng.choice(_EFFECTS)}
        for k in _TAINTS
        if rng.random() < 0.3
    ]
    sizes = {"cpu": rng.choice([2, 4, "7500m"]), "memory": rng.choice(["4Gi", "12Gi"]), "gpu": rng.choice([0, 2, 4])}
    return node(name, labels, taints, rng.random() < 0.2, **sizes, **{"ephemeral-storage": rng.choice(["10Gi", "1Ti"])})


def a_requirement(rng):
    key = rng.choice([*_LABELS, "absent"])
    operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
    if operator in ("Gt", "Lt"):
        return {"key": "generation", "operator": operator, "values": [rng.choice(["1", "2", "10", "two"])]}
    values = rng.sample(_LABELS.get(key, ["x", "y"]), rng.randint(1, 2)) if operator.endswith("In") else []
    return {"key": key, "operator": operator, "values": values}


def a_term(rng):
    by_name = {"key": "metadata.name", "operator": rng.choice(["In", "NotIn"]), "values": [f"node-{rng.randrange(6)}"]}
    return {"matchExpressions": some(rng, a_requirement, 2), "matchFields": [by_name] * (rng.random() < 0.2)}


def a_toleration(rng):
    key = rng.choice([*_TAINTS, *_TAINTS, "node.kubernetes.io/unschedulable", ""])
    match = (
        rng.choice([{"operator": "Exists"}, {"operator": "Equal", "value": "x"}, {}]) if key else {"operator": "Exists"}
    )
    return {"key": key, "effect": rng.choice(["", "", *_EFFECTS]), **match}


def a_container(rng, name):
    resources = {"requests": {}, "limits": {}}
    for resource, choices in _AMOUNTS.items():
        if rng.random() < 0.35:
            resources[rng.choice(list(resources))][resource] = rng.choice(choices)
    if rng.random() < 0.2:
        resources["limits"]["nvidia.com/gpu"] = rng.randint(0, 3)
    return {"name": name, "image": "train:1", "resources": resources}


def a_pod(rng):
    pod = {"containers": [a_container(rng, name) for name in ("jax", "helper")[: rng.randint(1, 2)]]}
    starters = [a_container(rng, f"init-{i}") for i in range(rng.choice([0, 0, 1, 3]))]
    pod["initContainers"] = [c | rng.choice([{}, {"restartPolicy": "Always"}]) for c in starters]
    pod["tolerations"] = some(rng, a_toleration, 2)
    if rng.random() < 0.3:
        pod["nodeSelector"] = {key: rng.choice(_LABELS[key]) for key in rng.sample(list(_LABELS), rng.randint(1, 2))}
    if rng.random() < 0.4:
        terms = {"nodeSelectorTerms": [a_term(rng), *some(rng, a_term, 1)]}
        pod["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    if rng.random() < 0.15:
        pod["resources"] = {rng.choice(["requests", "limits"]): {"cpu": rng.choice([4, 5, 8])}}
    return pod


class Scheduler:
    def __init__(self, cluster, namespace):
        self._client, self._pods = cluster.admin, f"/api/v1/namespaces/{namespace}/pods"

    def binds(self, specs):
        """Whether it binds all of them on empty Nodes, or None if one is no valid pod."""
        bodies = [{"metadata": {"generateName": "pod-", "labels": {"app": "demo"}}, "spec": spec} for spec in specs]
        try:
            if any(self._client.post(self._pods, json=body).status_code == 422 for body in bodies):
                return None
            wait_for(lambda: None not in self._decisions())
            return all(self._decisions())
        finally:
            self._client.delete(self._pods, params={"gracePeriodSeconds": 0}).raise_for_status()

    def _decisions(self):
        pods = self._client.get(self._pods).json()["items"]
        return [
            True if "nodeName" in pod["spec"] else False if pod["status"].get("conditions") else None for pod in pods
        ]


@contextmanager
def scheduling(cluster, nodes):
    with furnished(cluster, nodes) as namespace:
        scheduler = Scheduler(cluster, namespace)
        # It hears of Nodes in order, so once it uses a later one it knows these.
        marker = add(cluster, node(namespace))
        probe = {"containers": [{"name": "a", "image": "a"}], "nodeSelector": {"kubernetes.io/hostname": namespace}}
        wait_for(lambda: scheduler.binds([probe]))
        cluster.admin.delete(marker).raise_for_status()
        wait_for(lambda: not scheduler.binds([probe]))
        yield namespace, scheduler


def warned(cluster, namespace, jobs, rule, rehearse):
    results = consulted(cluster.kubeconfig, jobs, namespace, rehearse)
    return [any(finding.rule == rule for finding in findings) for findings in results]


@pytest.mark.parametrize("seed", range(5 if IS_FULL else 2))
def test_no_node_fits_exactly_when_the_scheduler_finds_none(cluster, seed):
    rng, seen = random.Random(seed), Counter()
    nodes, pods = [a_node(rng, f"node-{i}") for i in range(rng.randint(3, 6))], [a_pod(rng) for _ in range(50)]
    jobs = [make("jax", {"Worker.replicas": 1, "Worker.pod": pod}) for pod in pods]
    with scheduling(cluster, nodes) as (namespace, scheduler):
        ours = [warned(cluster, namespace, jobs, "no-node-fits", rehearse) for rehearse in (False, True)]
        for pod, from_template, from_rehearsal in zip(pods, *ours, strict=True):
            if (is_bound := scheduler.binds([pod])) is not None:
                assert from_template == from_rehearsal == (not is_bound), (pod, nodes)
                seen[is_bound] += 1
    assert min(seen[True], seen[False]) >= 5, seen


@pytest.mark.parametrize("seed", range(2 if IS_FULL else 1))
def test_identical_pods_are_too_many_exactly_when_one_stays_pending(cluster, seed):
    rng, seen = random.Random(seed), Counter()
    zones = [{"zone": rng.choice("ab")} for _ in range(3)]
    nodes = [node(f"node-{i}", zone, cpu=rng.randint(4, 8), gpu=rng.choice([4, 8])) for i, zone in enumerate(zones)]
    with scheduling(cluster, nodes) as (namespace, scheduler):
        for _ in range(15):
            limits = {"cpu": rng.randint(1, 4), "nvidia.com/gpu": rng.randint(0, 4)}
            ports = [{"containerPort": 80, "hostPort": 80}] * (rng.random() < 0.2)
            pod = {"containers": [{"name": "jax", "image": "train:1", "resources": {"limits": limits}, "ports": ports}]}
            if rng.random() < 0.3:
                term = {"topologyKey": rng.choice(["zone", "kubernetes.io/hostname", "absent"]), "labelSelector": {}}
                pod["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
            count = rng.randint(2, 6)
            job = make("jax", {"Worker.replicas": count, "Worker.pod": pod})
            all_are_bound = scheduler.binds([pod] * count)
            assert warned(cluster, namespace, [job], "not-enough-nodes", False) == [not all_are_bound], (job, nodes)
            seen[all_are_bound] += 1
    assert min(seen[True], seen[False]) >= 3, seen
