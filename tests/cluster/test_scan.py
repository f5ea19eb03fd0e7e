import json

import pytest

from harness.examples import make
from harness.processes import free_port, trainguard


@pytest.fixture(scope="module")
def populated(bare_cluster):
    """Jobs stored with no webhook, under only a few of the CRDs."""
    cluster = bare_cluster
    cluster.admin.post("/api/v1/namespaces", json={"metadata": {"name": "sound"}}).raise_for_status()
    for i in range(25):
        cluster.seed(make("tf", {"metadata.name": f"tf-{i:02}", "Chief.replicas": i % 3}), "default")
    cluster.seed(make("torch-runtime", {"dataset-initializer.pod.volumes.0": {"name": "initializer"}}), "sound")
    cluster.seed(make("trainjob"), "sound")
    cluster.seed(make("trainjob"), "default")
    cluster.seed(make("torch-runtime", {"kind": "ClusterTrainingRuntime", "node.main.name": "train"}), "")
    return cluster


def scan(kubeconfig, *arguments):
    return trainguard("scan", "--kubeconfig", kubeconfig, "--page-size", "4", *arguments)


def test_every_page_is_read_and_nothing_is_written(populated):
    before = populated.admin.get("/apis/kubeflow.org/v1/tfjobs").json()["items"]
    result = scan(populated.kubeconfig, "-A", "--output", "json")
    report = json.loads(result.stdout)

    assert (result.returncode, report["notes"], report["errors"], len(report["results"])) == (1, [], [], 29)
    assert {(row["namespace"], row["effect"], row["rule"]): len(row["objects"]) for row in report["summary"]} == {
        ("", "deny", "required-container"): 1,
        ("default", "deny", "runtime-missing"): 1,
        ("default", "deny", "two-chiefs"): 8,
        ("default", "change", "default-termination-policy"): 25,
        ("default", "change", "strip-zero-replicas"): 9,
    }
    assert populated.admin.get("/apis/kubeflow.org/v1/tfjobs").json()["items"] == before


def test_one_namespace(populated):
    sound, default = scan(populated.kubeconfig, "-n", "sound"), scan(populated.kubeconfig)
    assert (sound.returncode, default.returncode) == (0, 1)
    assert sound.stdout.splitlines()[-1].startswith("Scanned 2 training objects in namespace sound: 0 would be denied")
    assert ["default", "deny", "two-chiefs", "8"] in [line.split()[:4] for line in default.stdout.splitlines()]


def test_a_forbidden_kind_is_named_and_the_rest_go_on(populated):
    populated.kubectl("create", "serviceaccount", "reader")
    populated.kubectl("create", "role", "reader", "--verb=get,list", "--resource=tfjobs,trainingruntimes")
    populated.kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount=default:reader")
    result = scan(populated.kubeconfig_for(populated.token_of("default", "reader")))

    assert result.returncode == 2
    assert [line.split()[1] for line in result.stderr.splitlines() if line.startswith("error:")] == ["TrainJob"]
    assert "forbidden" in result.stderr
    assert "Scanned 25 training objects" in result.stdout


def test_no_cluster_is_a_clear_error(populated):
    for result, cause in (
        (scan(populated.kubeconfig_for("x", f"https://127.0.0.1:{free_port()}")), "could not be reached"),
        (scan(populated.kubeconfig_for("wrong")), "401"),
        (scan(populated.kubeconfig, "--context", "other"), "other"),
        (scan(populated.folder / "absent"), "no such file"),
    ):
        [error] = [line for line in result.stderr.splitlines() if not line.startswith("note: ")]
        assert (result.returncode, cause in error) == (2, True)


@pytest.mark.parametrize(("name", "status"), [("demo", 0), ("other", 1), ("../trainingruntimes/demo", 1)])
def test_check_reads_a_runtime_from_the_cluster(populated, name, status):
    job = make("trainjob", {"metadata.namespace": "sound", "spec.runtimeRef.name": name})
    result = trainguard("check", "-", "--strict", "--kubeconfig", populated.kubeconfig, stdin=json.dumps(job))
    assert result.returncode == status
    assert ("[runtime-missing]" in result.stdout) == bool(status)
