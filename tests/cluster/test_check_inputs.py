import json

import yaml

from harness.examples import make
from tests.support.checking import run_check


def test_what_the_inputs_create_or_leave_unknown_is_not_missed_in_the_cluster(cluster, tmp_path):
    def rules(claim):
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        mounts = [{"name": "data", "mountPath": "/data"}]
        job = make(
            "jax", {"Worker.pod.volumes": volumes, "Worker.main.volumeMounts": mounts, "Worker.replicas": "${N}"}
        )
        (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
        result = run_check(tmp_path, ".", "--kubeconfig", cluster.kubeconfig, "-n", "default", "-o", "json")
        return [finding["rule"] for finding in json.loads(result.stdout)["results"][0]["findings"]]

    (tmp_path / "claim.yaml").write_text("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n")
    assert (rules("other"), rules("data"), rules("${CLAIM}")) == (["claim-missing"], [], [])
