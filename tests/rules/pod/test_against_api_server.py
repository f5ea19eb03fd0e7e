"""The rules that predict the API server's refusal of a pod, beside its real answer."""

import pytest
import yaml

from harness.examples import make
from harness.paths import DATA

_EXAMPLES = yaml.safe_load((DATA / "rule_examples" / "pod.yaml").read_text())


@pytest.mark.parametrize(
    "example",
    [pytest.param(e, id=rule) for rule, examples in _EXAMPLES.items() for e in examples if e["base"] == "jax"],
)
def test_the_api_server_refuses_exactly_the_reported_pods(cluster, namespace, example):
    template = make("jax", example["set"])["spec"]["jaxReplicaSpecs"]["Worker"]["template"]
    pod = template | {"metadata": template.get("metadata", {}) | {"name": "demo"}}
    if account := pod["spec"].get("serviceAccountName"):
        # An invalid name shows here, since a missing account hides every other fault of a pod.
        answer = cluster.admin.post(
            f"/api/v1/namespaces/{namespace}/serviceaccounts", json={"metadata": {"name": account}}
        )
        assert answer.status_code == (422 if example["expect"] == "deny" else 201), answer.text
        return
    answer = cluster.admin.post(f"/api/v1/namespaces/{namespace}/pods", json=pod, params={"dryRun": "All"})
    assert answer.status_code in ((201,) if example["expect"] == "quiet" else (400, 422)), answer.text
