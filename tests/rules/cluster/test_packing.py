"""Roles of different sizes, beside a search of every way to place them."""

import random
from collections import Counter

from harness.examples import kind_of, make
from tests.support.runs import IS_FULL
from trainguard.engine import admit
from trainguard.policy import Policy
from trainguard.queries.base import List, Listing
from trainguard.queries.kinds import NODES, Node

_ROLES = ("Chief", "Worker", "PS")


def can_be_placed(pods, nodes, placed=()):
    if not pods:
        return True
    pod, *rest = pods
    for name, (pool, cpus, gpus) in nodes.items():
        beside = [other for other, where in placed if where == name]
        clashes = any((pod["port"] and o["port"]) or pod["apart"] or o["apart"] for o in beside)
        has_room = all(sum(p[key] for p in (pod, *beside)) <= most for key, most in (("cpu", cpus), ("gpu", gpus)))
        if (
            pod["pool"] in (None, pool)
            and has_room
            and not clashes
            and can_be_placed(rest, nodes, (*placed, (pod, name)))
        ):
            return True
    return False


def spec_of(pod):
    limits = {"cpu": pod["cpu"], "nvidia.com/gpu": pod["gpu"]}
    ports = [{"containerPort": 80, "hostPort": 80}] * pod["port"]
    terms = [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}] * pod["apart"]
    return {
        "containers": [{"name": "tensorflow", "image": "train:1", "resources": {"limits": limits}, "ports": ports}],
        "nodeSelector": {"pool": pod["pool"]} if pod["pool"] else {},
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
    }


def rules_for(job, nodes):
    records = [
        Node(
            name,
            {"kubernetes.io/hostname": name, "pool": pool},
            frozenset(),
            {"cpu": cpus * 1000, "nvidia.com/gpu": gpus, "pods": 9},
        )
        for name, (pool, cpus, gpus) in nodes.items()
    ]
    listing = Listing({node.name: node for node in records})
    verdict = admit(
        kind_of(job), job, Policy(), lambda query: listing if query == List(NODES) else None, namespace="team"
    ).verdict
    assert not verdict.failures
    return {finding.rule for finding in verdict.findings}


def test_a_job_that_can_be_placed_is_never_accused_and_most_others_are():
    rng, seen = random.Random(0), Counter()
    for _ in range(1000 if IS_FULL else 250):
        nodes = {
            f"node-{i}": (rng.choice("ab"), rng.randint(4, 8), rng.choice([4, 8])) for i in range(rng.randint(2, 4))
        }
        pods, changes = [], {}
        for role in _ROLES:
            pod = {"cpu": rng.randint(1, 5), "gpu": rng.randint(0, 5), "pool": rng.choice([None, None, None, "a"])}
            pod |= {"port": rng.random() < 0.15, "apart": rng.random() < 0.15}
            count = 1 if role == "Chief" else rng.randint(1, 2)
            pods += [pod] * count
            changes |= {f"{role}.pod": spec_of(pod), f"{role}.replicas": count}
        is_accused = bool(rules_for(make("tf", changes), nodes) & {"no-node-fits", "not-enough-nodes"})
        seen[can_be_placed(pods, nodes), is_accused] += 1
    assert seen[True, True] == 0
    assert seen[True, False] > (200 if IS_FULL else 50)
    assert seen[False, True] > 3 * seen[False, False], seen
