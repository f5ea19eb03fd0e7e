"""What commands read of a cluster, with the user's own rights."""

import json

import pytest

from harness.examples import make
from harness.furnishing import add, claim, furnished, merge, named, node, quota
from harness.stand_in import StandIn
from tests.support.checking import run_check, run_command
from trainguard.cli.main import main

_NEEDY = {
    "Worker.main.resources": {"limits": {"nvidia.com/gpu": 1}},
    "Worker.main.envFrom": [{"secretRef": {"name": "token"}}, {"configMapRef": {"name": "settings"}}],
    "Worker.main.volumeMounts": [{"name": "data", "mountPath": "/data"}],
    "Worker.pod.volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "dataset"}}],
}
_ALL_FIVE = {"no-node-fits", "quota-exceeded", "claim-missing", "secret-missing", "config-map-missing"}


def check(folder, kubeconfig, namespace, *documents):
    (folder / "input.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    (folder / "config.yaml").write_text("mode: enforce")
    options = ["--kubeconfig", kubeconfig, "-n", namespace, "--config", "config.yaml", "--output", "json"]
    result = run_check(folder, *options, "input.yaml")
    return result, {finding["rule"] for entry in json.loads(result.stdout)["results"] for finding in entry["findings"]}


@pytest.fixture(scope="module")
def poor(cluster):
    with furnished(cluster, [node("node-1"), quota({"pods": 1})]) as namespace:
        yield namespace


def test_check_plan_and_scan_tell_the_same(cluster, poor, tmp_path):
    result, rules = check(tmp_path, cluster.kubeconfig, poor, make("jax", _NEEDY))
    assert (result.exit_code, rules) == (1, _ALL_FIVE)
    assert "note:" not in result.stderr
    cluster.seed(make("jax", _NEEDY), poor)
    for command in (("plan", tmp_path / "input.yaml"), ("scan", "--output", "json")):
        output = run_command(main, tmp_path, *command, "--kubeconfig", cluster.kubeconfig, "-n", poor).stdout
        assert [rule for rule in _ALL_FIVE if rule not in output] == []


def test_objects_in_the_same_input_are_not_missing(cluster, poor, tmp_path):
    beside = [
        {"apiVersion": "v1", **d} for d in (claim("dataset"), named("Secret", "token"), named("ConfigMap", "other"))
    ]
    _, rules = check(tmp_path, cluster.kubeconfig, poor, make("jax", _NEEDY), *beside)
    assert rules == _ALL_FIVE - {"claim-missing", "secret-missing"}


def test_each_forbidden_source_gets_one_note_and_the_check_passes(cluster, poor, tmp_path):
    kubeconfig = cluster.kubeconfig_for(cluster.token_of(poor, "default"))
    result, rules = check(tmp_path, kubeconfig, poor, make("jax", _NEEDY), make("jax", _NEEDY | {"metadata.name": "b"}))
    assert (result.exit_code, rules) == (0, set())
    noted = sorted(line.split()[1] for line in result.stderr.splitlines() if line.startswith("note:"))
    assert noted == ["configmaps", "namespaces", "nodes", "persistentvolumeclaims", "resourcequotas", "secrets"]


def test_each_source_is_read_once_and_of_secrets_only_the_metadata(tmp_path):
    jobs = [make("jax", _NEEDY | {"metadata.name": name}) for name in "abc"]
    with StandIn(tmp_path, lambda request: request.reply(200, {"metadata": {}, "items": []})) as api:
        check(tmp_path, api.kubeconfig, "team", *jobs)
    paths = [request.path for request in api.requests]
    assert len(paths) == len(set(paths))
    assert len([path for path in paths if "kueue" not in path]) == 6
    for source in ("secrets", "configmaps"):
        (request,) = api.asked_for(source)
        assert request.headers["Accept"] == "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


def test_every_page_is_read(cluster, tmp_path):
    with furnished(cluster, [named("ConfigMap", f"a-{i}") for i in range(100)]) as namespace:
        add(cluster, named("ConfigMap", "settings"), namespace)
        assert "config-map-missing" not in check(tmp_path, cluster.kubeconfig, namespace, make("jax", _NEEDY))[1]


def test_scan_counts_only_other_pods_and_skips_finished_jobs(cluster):
    spec = {"containers": [{"name": "jax", "image": "train:1"}]}
    metadata = [{"name": f"running-{i}", "labels": {"training.kubeflow.org/job-name": "running"}} for i in range(2)]
    pods = [{"kind": "Pod", "metadata": entry, "spec": spec} for entry in metadata]
    jobs = [make("jax", {"metadata.name": name}) for name in ("running", "waiting", "finished")]
    with furnished(cluster, [quota({"pods": 3}), *pods, *jobs]) as namespace:
        ended = {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
        merge(cluster, f"{cluster.path(jobs[2], namespace, named=True)}/status", ended)
        result = run_command(main, ".", "scan", "--kubeconfig", cluster.kubeconfig, "-n", namespace, "-o", "json")
    report = json.loads(result.stdout)
    assert [entry["name"] for entry in report["results"] if "quota-full" in json.dumps(entry)] == ["waiting"]
