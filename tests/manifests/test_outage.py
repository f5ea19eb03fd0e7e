"""What can still change while no replica answers."""

import copy
import random

import pytest

from harness.crds import small_crd
from harness.deploying import kustomized, webhooks_of
from harness.examples import BASES, kind_of, make
from harness.installation import Installation
from harness.processes import wait_for
from trainguard.resources.kinds import JOBS, TRAIN_JOB

MERGE = {"Content-Type": "application/merge-patch+json"}
SCALARS = [0, 7, "", "x"]


@pytest.fixture(scope="module")
def down(prepared):
    cluster = prepared.cluster
    Installation(cluster).exempt_seeder()
    for job in (make("jax"), make("trainjob")):
        path = cluster.path(job, "default") + "?dryRun=All"
        wait_for(lambda job=job, path=path: "failed calling webhook" in cluster.admin.post(path, json=job).text)
        wait_for(lambda job=job, path=path: cluster.seeder.post(path, json=job).is_success)
    yield cluster
    prepared.clear()


def passes(answer):
    assert answer.is_success or "failed calling webhook" in answer.text, answer.text
    return answer.is_success


@pytest.mark.parametrize(
    "kind",
    [kind for kind in (*JOBS, TRAIN_JOB) if not getattr(kind, "legacy", False)],
    ids=lambda kind: f"{kind.name}-{kind.version}",
)
def test_a_job_can_be_suspended_and_resumed_and_no_more(down, kind):
    job = next(make(base) for base in BASES if kind_of(BASES[base]) is kind)
    job["spec"].pop("runPolicy", None)
    namespace = down.new_namespace()
    down.seed(job, namespace)

    def change(suspend, beside=(), spec=(), **metadata):
        policy = {"suspend": suspend, **dict(beside)}
        patch = {"metadata": metadata, "spec": (policy if kind is TRAIN_JOB else {"runPolicy": policy}) | dict(spec)}
        return passes(down.admin.patch(down.path(job, namespace, named=True), json=patch, headers=MERGE))

    if kind is not TRAIN_JOB:
        role = next(iter(job["spec"][kind.replica_field]))
        assert not change(True, beside={"backoffLimit": 9})
        assert not change(True, spec={kind.replica_field: {role: {"replicas": 9}}})
        assert not change(True, spec={kind.replica_field: {role: None}})
    assert change(True)
    assert change(False, labels={"team": "a"}, annotations={"note": "b"})
    assert change(None)


def without_suspend(spec):
    if not isinstance(spec, dict):
        return spec
    rest = {key: value for key, value in spec.items() if key != "suspend"}
    if isinstance(policy := rest.get("runPolicy"), dict):
        rest["runPolicy"] = {key: value for key, value in policy.items() if key != "suspend"}
    return {key: value for key, value in rest.items() if (key, value) != ("runPolicy", {})}


def edited(value, chance, depth=0):
    """With a key added, removed or changed, here or further down."""
    if not isinstance(value, dict) or depth == 3:
        return copy.deepcopy(chance.choice([*SCALARS, {}, {}, {}, {"suspend": 7}, [{}]]))
    key = chance.choice(["suspend", "runPolicy", "runPolicy", "other"])
    rest = {name: item for name, item in value.items() if name != key}
    if chance.random() < 0.2:
        return rest
    return rest | {key: chance.choice(SCALARS) if key == "suspend" else edited(value.get(key), chance, depth + 1)}


def test_nothing_rides_along_whatever_the_specs_are(down):
    """With an open schema, so that every key and type arrives."""
    down.serve(TRAIN_JOB, small_crd(TRAIN_JOB))
    namespace, chance, outcomes = down.new_namespace(), random.Random(1), []
    for number in range(40):
        old = {"runPolicy": {"other": {}}} if number % 2 else {}
        for _ in range(chance.randrange(5)):
            old = edited(old, chance)
        job = make("trainjob", {"metadata.name": f"job-{number}", "spec": old})
        stored = down.seeder.post(down.path(job, namespace), json=job).raise_for_status().json()
        for _ in range(5):
            new = edited(old, chance)
            new = edited(new, chance) if chance.random() < 0.5 else new
            answer = down.admin.put(down.path(job, namespace, named=True) + "?dryRun=All", json=stored | {"spec": new})
            outcomes.append(passes(answer))
            assert outcomes[-1] == (without_suspend(old) == without_suspend(new)), (old, new)
    assert 40 < sum(outcomes) < 160


def test_every_webhook_but_that_for_scale_has_these_conditions(kubernetes_tools):
    mutate, validate, scale, jobset = (hook.get("matchConditions") for hook in webhooks_of(kustomized(".")))
    assert (mutate, jobset[:2], scale) == (validate, validate, None)
