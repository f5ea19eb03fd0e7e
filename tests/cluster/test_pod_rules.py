"""The rules that predict the API server's refusal of a pod, beside its real answer."""

import pytest
import yaml

from tests.support.examples import make
from tests.support.paths import DATA

_EXAMPLES = yaml.safe_load((DATA / "rule_examples" / "pods.yaml").read_text())


@pytest.mark.parametrize(
    "example",
    [pytest.param(e, id=rule) for rule, examples in _EXAMPLES.items() for e in examples if e["base"] == "jax"],
)
def test_the_api_server_refuses_exactly_the_denied_pods(cluster, example):
    template = make("jax", example["set"])["spec"]["jaxReplicaSpecs"]["Worker"]["template"]
    pod = template | {"metadata": template.get("metadata", {}) | {"name": "demo"}}
    answer = cluster.admin.post("/api/v1/namespaces/default/pods", json=pod, params={"dryRun": "All"})
    assert answer.status_code in ((400, 422) if example["expect"] == "deny" else (201,)), answer.text
