"""A team's own kustomization, on top of the shipped ones."""

import json
import os

import pytest

from harness.deploying import MANIFESTS, kustomized, pod_of, webhooks_of
from harness.installation import NAMESPACE

CONFIG = "mode: enforce\nexemptNamespaces: [legacy]\n"
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "trainguard", "namespace": NAMESPACE}}
REPLACE = [{"op": "replace", "path": "/data/config.yaml", "value": CONFIG}]
GENERATOR = {"name": "trainguard", "namespace": NAMESPACE, "literals": [f"config.yaml={CONFIG}"]}
OWN_CONFIGS = {
    "merge patch": {"patches": [{"patch": json.dumps(CONFIG_MAP | {"data": {"config.yaml": CONFIG}})}]},
    "JSON patch": {"patches": [{"target": {"kind": "ConfigMap"}, "patch": json.dumps(REPLACE)}]},
    "generator": {"configMapGenerator": [GENERATOR | {"behavior": "replace"}]},
}


def layer(folder, resource, components=(), **fields):
    folder.mkdir()
    paths = {"resources": [resource], "components": components}
    fields |= {key: [os.path.relpath(MANIFESTS / path, folder) for path in paths[key]] for key in paths}
    (folder / "kustomization.yaml").write_text(json.dumps(fields))
    return folder


@pytest.mark.parametrize("own", OWN_CONFIGS)
@pytest.mark.parametrize("audit", ["inside", "beside", "outside"])
def test_audit_mode_and_a_teams_config_combine(kubernetes_tools, tmp_path, own, audit):
    resource = "overlays/audit" if audit == "inside" else "base"
    top = layer(tmp_path / "own", resource, ["components/audit"] * (audit == "beside"), **OWN_CONFIGS[own])
    objects = kustomized(layer(tmp_path / "outer", top, ["components/audit"]) if audit == "outside" else top)

    assert objects["ConfigMap", "trainguard"]["data"]["config.yaml"] == CONFIG
    assert {"name": "TRAINGUARD_MODE", "value": "audit"} in pod_of(objects)["spec"]["containers"][0]["env"]
    assert {webhook["failurePolicy"] for webhook in webhooks_of(objects)} == {"Ignore"}


def test_the_components_combine_in_any_order(kubernetes_tools, tmp_path):
    components = sorted((MANIFESTS / "components").iterdir())
    forwards = kustomized(layer(tmp_path / "forwards", "base", components))
    assert forwards == kustomized(layer(tmp_path / "backwards", "base", components[::-1]))


@pytest.mark.parametrize("folder", [".", *(f"overlays/{path.name}" for path in (MANIFESTS / "overlays").iterdir())])
def test_only_the_rehearsal_grants_anything_on_pods(kubernetes_tools, folder):
    rules = [rule for (kind, _), role in kustomized(folder).items() if kind.endswith("Role") for rule in role["rules"]]
    assert rules
    assert not {"pods", "*"} & {resource.partition("/")[0] for rule in rules for resource in rule["resources"]}
