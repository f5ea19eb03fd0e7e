"""Kueue's rules on records alone: beside real Kueue's verdicts, and beside a plain search of every assignment."""

import json
import random
from collections import Counter
from itertools import product

import pytest

from harness.crds import KUEUE
from harness.examples import kind_of, make
from harness.furnishing import answers_from, named
from harness.paths import DATA
from tests.support.cases import Case
from trainguard.engine import admit
from trainguard.policy import Policy
from trainguard.queries import kinds
from trainguard.queries.base import List
from trainguard.scheduling.kueue import pod_sets_of
from trainguard.workloads import workload_of

WORLDS = [json.loads(line) for line in (DATA / "observed" / "kueue.jsonl").read_text().splitlines()]
GPU = "nvidia.com/gpu"
QUEUED = {"metadata.labels": {f"{KUEUE}/queue-name": "research"}}
WEBHOOK = named("MutatingWebhookConfiguration", "kueue-mutating-webhook-configuration")


def admission(job, cluster, old=None, unreadable=()):
    result = admit(kind_of(job), job, Policy(), answers_from(cluster, unreadable), old, "team")
    assert not result.verdict.failures
    return result


def told(*arguments, **options):
    return {f.rule: f for f in admission(*arguments, **options).verdict.findings if f.rule.startswith("queue-")}


@pytest.mark.parametrize("world", WORLDS, ids=lambda world: world["seed"])
def test_it_warns_exactly_when_real_kueue_never_admits(world):
    found = told(world["job"], world["cluster"])
    assert bool(found) != world["admitted"], world["message"]
    for words, rule in {
        "inactive": "inactive",
        "namespace": "refuses-namespace",
        "unavailable": "resource-uncovered",
    }.items():
        assert words not in world["message"] or f"queue-{rule}" in found
    assert all("other-" not in finding.message and finding.message in finding.within(200) for finding in found.values())
    pod_sets = pod_sets_of(workload_of(admission(world["job"], world["cluster"]).outcome()))
    assert {pods.name.lower(): pods.count for pods in pod_sets} == world["podSets"]


def groups(**quotas):
    """By flavor, its GPUs or all its fields."""
    flavors = [
        {"name": name, "resources": [{"name": GPU, **(quota if isinstance(quota, dict) else {"nominalQuota": quota})}]}
        for name, quota in quotas.items()
    ]
    return [{"coveredResources": [GPU], "flavors": flavors}]


def cluster_of(flavors=None, queue=None, **quotas):
    return [
        *(named("ResourceFlavor", name, spec=(flavors or {}).get(name, {})) for name in quotas),
        named(
            "ClusterQueue",
            "shared",
            spec={"namespaceSelector": {}, "resourceGroups": groups(**quotas), **(queue or {})},
        ),
        named("LocalQueue", "research", spec={"clusterQueue": "shared"}),
    ]


def jobset(*gpus, changes=None, templates=None):
    steps = []
    for i, count in enumerate(gpus):
        container = {"name": "a", "image": "a:1", "resources": {"limits": {GPU: count}}}
        extra = templates[i] if templates else {}
        template = extra | {"spec": {"containers": [container], **extra.get("spec", {})}}
        steps.append({"name": f"step-{i}", "template": {"spec": {"template": template}}})
    return make("jobset", {"spec": {"replicatedJobs": steps}} | QUEUED | (changes or {}))


def plain_maximum(name, flavor, parents, quotas):
    def total(node):
        lent = (total(child) - kept(child) for child, parent in parents.items() if parent == node)
        return quotas.get(node, {}).get(flavor, {}).get("nominalQuota", 0) + sum(lent)

    def kept(node):
        return max(total(node) - quotas.get(node, {}).get(flavor, {}).get("lendingLimit", 10**6), 0)

    if not parents.get(name):
        return total(name)
    limit = quotas.get(name, {}).get(flavor, {}).get("borrowingLimit", 10**6)
    return min(kept(name) + plain_maximum(parents[name], flavor, parents, quotas), total(name) + limit)


def test_it_warns_exactly_when_no_assignment_fits_in_a_random_tree_of_cohorts():
    rng, seen = random.Random(0), Counter()
    for _ in range(400):
        flavors, cohorts = ["a", "b", "c"][: rng.randint(1, 3)], [f"cohort-{i}" for i in range(rng.randint(1, 4))]
        parents = {name: rng.choice(["", "objectless", *cohorts[:i] * 3]) for i, name in enumerate(cohorts)}
        parents |= {name: rng.choice([*cohorts * 3, "objectless", ""]) for name in ("shared", "other-1", "other-2")}
        quotas = {
            name: {
                flavor: {"nominalQuota": rng.randint(0, 4)}
                | {
                    key: rng.randint(0, 4)
                    for key in ("borrowingLimit", "lendingLimit")
                    if parent and rng.random() < 0.4
                }
                for flavor in flavors
                if name == "shared" or rng.random() < 0.7
            }
            for name, parent in parents.items()
        }
        labelled = {flavor: {"nodeLabels": {"model": flavor}} for flavor in flavors}
        cluster = cluster_of(labelled, {"cohortName": parents["shared"]}, **quotas["shared"])
        for name in parents.keys() - {"shared"}:
            kind, field = ("Cohort", "parentName") if name in cohorts else ("ClusterQueue", "cohortName")
            cluster.append(named(kind, name, spec={field: parents[name], "resourceGroups": groups(**quotas[name])}))
        sizes = [rng.randint(1, 6) for _ in range(rng.randint(1, 4))]
        choices = [rng.choice([flavors, flavors, [rng.choice(flavors)]]) for _ in sizes]
        templates = [{"spec": {"nodeSelector": {"model": own[0]}}} if len(own) == 1 else {} for own in choices]

        maxima = Counter({flavor: plain_maximum("shared", flavor, parents, quotas) for flavor in flavors})
        fits = any(
            Counter(flavor for flavor, size in zip(chosen, sizes, strict=True) for _ in range(size)) <= maxima
            for chosen in product(*choices)
        )
        found = told(jobset(*sizes, templates=templates), cluster)
        assert list(found) == ([] if fits else ["queue-too-small"]), (cluster, sizes, choices)
        seen["fits" if fits else "split" if "one flavor" in found["queue-too-small"].message else "short"] += 1
    assert min(seen["fits"], seen["short"], seen["split"]) >= 10, seen


def test_past_its_bound_the_search_says_nothing():
    assert "queue-too-small" in told(jobset(*[2] * 4), cluster_of(a=3, b=3, c=3))
    assert not told(jobset(*[2] * 17), cluster_of(**{f"f{i}": 3 for i in range(16)}))


def test_pod_sets_of_one_topology_group_share_a_flavor():
    cluster = cluster_of({name: {"topologyName": "t"} for name in "ab"}, a=4, b=4)
    cluster.append(named("Topology", "t", spec={"levels": [{"nodeLabel": "rack"}]}))

    def asking(**annotations):
        keys = {f"{KUEUE}/podset-{key.replace('_', '-')}": value for key, value in annotations.items()}
        return list(told(jobset(3, 3, templates=[{"metadata": {"annotations": keys}}] * 2), cluster))

    assert asking(required_topology="rack") == asking(unconstrained_topology="true") == []
    assert asking(required_topology="rack", group_name="g") == ["queue-too-small"]
    assert asking(preferred_topology="row") == asking(slice_required_topology="row") == ["queue-no-flavor"]


@pytest.mark.parametrize(
    ("changes", "cluster", "is_judged"),
    [
        # Kueue's webhook has had its turn.
        ({"metadata.uid": "1"}, [WEBHOOK], False),
        ({"metadata.uid": "1", "spec.suspend": True}, [WEBHOOK], True),
        # A file has yet to meet it.
        ({}, [WEBHOOK], True),
        ({"metadata.resourceVersion": "1"}, [], False),
        ({"metadata.resourceVersion": "1", "metadata.uid": "1", "spec.suspend": True}, [WEBHOOK], True),
        ({"spec.managedBy": f"{KUEUE}/multikueue"}, [], True),
    ],
)
def test_only_a_job_that_waits_for_kueue_is_judged(changes, cluster, is_judged):
    assert list(told(jobset(9, changes=changes), cluster_of(a=8) + cluster)) == ["queue-too-small"] * is_judged
    assert list(told(jobset(9, changes=changes), cluster)) == ["queue-missing"] * is_judged


def test_kinds_that_kueue_may_not_manage_are_judged_only_if_suspended():
    big = QUEUED | {"Worker.main.resources": {"limits": {GPU: 9}}}
    cluster = [*cluster_of(a=8), WEBHOOK]
    assert not told(make("pytorch", big), cluster)
    assert told(make("pytorch", big | {"spec.runPolicy.suspend": True}), cluster)
    assert not told(make("mpi-v1", big | {"spec.runPolicy.suspend": True}), cluster)


def test_an_update_is_judged_while_the_job_waits_and_on_what_it_changes():
    waiting, cluster = {"spec.suspend": True}, cluster_of(queue={"stopPolicy": "Hold"}, a=8)
    assert list(told(jobset(9, changes=waiting), cluster, jobset(8, changes=waiting))) == ["queue-too-small"]
    assert not told(jobset(9, changes=waiting), cluster, jobset(8))
    assert not told(jobset(9), cluster, jobset(8, changes=waiting))


@pytest.mark.parametrize(
    "kind",
    [
        kinds.CLUSTER_QUEUES,
        kinds.COHORTS,
        kinds.FLAVORS,
        kinds.LIMIT_RANGES,
        kinds.DEVICE_CLASSES,
        kinds.KUEUE_WEBHOOKS,
    ],
    ids=lambda kind: kind.plural,
)
def test_a_source_that_cannot_be_read_is_not_taken_for_empty(kind):
    job, cluster = jobset(9, changes={"metadata.uid": "1"}), cluster_of(queue={"cohortName": "lab"}, a=8)
    assert told(job, cluster)
    assert not told(job, cluster, unreadable=[kind])


def test_a_trainjob_must_be_too_large_for_each_release_of_trainer():
    def judged(in_runtime, own):
        runtime = make("torch-runtime", {"node.main.resources": in_runtime})
        job = make("trainjob", QUEUED | {"spec.trainer.resourcesPerNode": own, "spec.trainer.numNodes": 1})
        return "queue-too-small" in told(job, [*cluster_of(a=8), runtime])

    assert judged({"limits": {"cpu": 1}}, {"limits": {GPU: 9}})
    assert not judged({"limits": {GPU: 9}}, {"limits": {"cpu": 1}})


def test_a_job_that_no_queue_manages_asks_only_whether_there_is_a_default_queue():
    asked, answer = [], answers_from(cluster_of(a=8))
    job = make("tf")
    admit(kind_of(job), job, Policy(), lambda query: asked.append(query) or answer(query), None, "team")
    new_kinds = set(kinds.READABLE[kinds.READABLE.index(kinds.LIMIT_RANGES) :])
    assert [query for query in asked if getattr(query, "kind", None) in new_kinds] == [List(kinds.LOCAL_QUEUES, "team")]


def test_what_a_device_class_serves_is_sought_neither_on_nodes_nor_in_queues():
    """The test API server drops the field, which is behind a feature gate."""
    case = Case.read(DATA / "cases" / "doubts" / "special" / "dra-extended-resource.yaml")
    served, other = (named("DeviceClass", "gpu", spec={"extendedResourceName": name}) for name in (GPU, "a.io/b"))

    def rules(*extra, **options):
        return [f.rule for f in admission(case.submitted, [case.documents[0], *extra], **options).verdict.findings]

    assert rules(served) == []
    assert rules(other) == rules(unreadable=[kinds.DEVICE_CLASSES]) == ["no-node-fits"]
    assert not told(jobset(9), [*cluster_of(a=8), served])
