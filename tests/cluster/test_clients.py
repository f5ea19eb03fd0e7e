"""What users see through kubectl."""

import json

import pytest

from harness.apiserver import warnings_of
from harness.crds import small_crd
from harness.examples import kind_of, make, role
from trainguard.resources.kinds import TF_JOB, TRAIN_JOB, TRAINING_RUNTIME

ZERO_ROLES = {
    "tf": make("tf", {"PS.replicas": 0, "Chief.replicas": 0}),
    "pytorch": make("pytorch", {"Worker.replicas": 0}),
    "mpi": make("mpi-v2", {"Worker.replicas": 0}),
    "legacy": make("first-legacy", {"2.replicas": 0, "2.tfReplicaType": "WORKER"}),
}


@pytest.mark.parametrize("verb", [["apply"], ["apply", "--server-side"], ["replace"]], ids=" ".join)
@pytest.mark.parametrize("name", ZERO_ROLES)
def test_the_same_file_again_changes_nothing(cluster, namespace, name, verb):
    job = ZERO_ROLES[name]
    cluster.serve(kind_of(job))
    first = cluster.kubectl("-n", namespace, *(["create"] if verb == ["replace"] else verb), manifest=job)
    before = cluster.stored(job, namespace)
    cluster.kubectl("-n", namespace, *verb, manifest=job)
    after = cluster.stored(job, namespace)

    assert "Warning: " in first.stderr
    assert '"replicas": 0' not in json.dumps(before["spec"])
    assert (after["metadata"]["generation"], after["spec"]) == (1, before["spec"])
    assert after["metadata"]["annotations"] == before["metadata"]["annotations"]


def test_a_zero_ps_is_admitted_under_a_crd_with_a_minimum(cluster, namespace):
    job = make("tf", {"PS.replicas": 0})
    cluster.serve(TF_JOB, small_crd(TF_JOB, minimum=1))
    try:
        assert cluster.seeder.post(cluster.path(job, namespace), json=job).status_code == 422
        cluster.kubectl("-n", namespace, "apply", manifest=job)
        stored = cluster.stored(job, namespace)
    finally:
        cluster.serve(TF_JOB)
    assert list(stored["spec"]["tfReplicaSpecs"]) == ["Chief", "Worker"]
    assert stored["metadata"]["annotations"]["trainguard/removed-roles"] == "PS"


def test_kubectl_shows_every_fault_on_its_own_line(cluster, namespace):
    cluster.serve(TF_JOB)
    job = make("tf", {"Chief.replicas": 2, "PS.main.name": "ps", "Evaluater": role(), "\x1b[2J": role()})
    error = cluster.kubectl("-n", namespace, "create", manifest=job, check=False).stderr
    assert 'The TFJob "demo" is invalid' in error
    assert "* spec.tfReplicaSpecs.Chief.replicas: " in error
    assert "* spec.tfReplicaSpecs.PS.template.spec.containers: " in error
    assert "* spec.tfReplicaSpecs.\\x1b[2J: " in error
    assert "Warning: spec.tfReplicaSpecs.Evaluater: " in error


def test_a_forced_apply_of_a_denied_update_leaves_the_object_alone(cluster, namespace):
    runtime, renamed = make("torch-runtime"), make("torch-runtime", {"node.main.name": "train"})
    cluster.serve(TRAINING_RUNTIME)
    cluster.kubectl("-n", namespace, "apply", manifest=runtime)
    before = cluster.stored(runtime, namespace)
    assert "Forbidden" in cluster.kubectl("-n", namespace, "apply", "--force", manifest=renamed, check=False).stderr
    assert cluster.stored(runtime, namespace) == before


def test_a_wrong_type_gets_the_schemas_own_answer(cluster, namespace):
    answer = cluster.create(make("tf", {"PS.replicas": False}), namespace)
    assert answer.status_code == 422
    assert "must be of type integer" in answer.text


def test_a_generated_name_is_measured(cluster, namespace):
    fits, too_long = (make("jax", {"metadata": {"generateName": "a" * length}}) for length in (49, 50))
    assert cluster.create(fits, namespace).status_code == 201
    assert "[name-too-long]" in cluster.create(too_long, namespace).text


def test_many_warnings_arrive_whole(cluster, namespace):
    roles = {f"{name}{'x' * 40}{i}": role(replicas=n) for name, n in (("Zero", 0), ("Odd", 1)) for i in range(30)}
    warnings = warnings_of(cluster.create(make("tf", roles), namespace))
    assert len(warnings) == 20
    assert all(warning.endswith(("]", "left out")) for warning in warnings)


def test_a_runtime_applied_a_moment_earlier_is_seen(cluster, namespace):
    cluster.serve(TRAIN_JOB)
    for number in range(10):
        runtime = make("torch-runtime", {"metadata.name": f"r{number}"})
        job = make("trainjob", {"metadata.name": f"j{number}", "spec.runtimeRef.name": f"r{number}"})
        assert cluster.create(runtime, namespace).status_code == 201
        answer = cluster.create(job, namespace)
        assert (answer.status_code, warnings_of(answer)) == (201, [])


@pytest.mark.parametrize("base", ["pytorch", "paddle"])
@pytest.mark.parametrize("count", [2, 0])
def test_scaling_a_stripped_job_is_refused(cluster, namespace, base, count):
    job = make(base, {"Worker.replicas": 0})
    before = cluster.create(job, namespace).raise_for_status().json()
    result = cluster.kubectl("-n", namespace, "scale", job["kind"], "demo", f"--replicas={count}", check=False)
    assert result.returncode == 1
    assert "[scale-without-worker]" in result.stderr
    assert cluster.stored(job, namespace) == before


@pytest.mark.parametrize("changes", [{}, {"Worker.replicas": None}])
def test_scaling_a_job_with_workers_passes(cluster, namespace, changes):
    job = make("pytorch", changes)
    cluster.create(job, namespace).raise_for_status()
    assert cluster.kubectl("-n", namespace, "scale", "pytorchjob", "demo", "--replicas=3").stderr == ""
    assert cluster.stored(job, namespace)["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] == 3
