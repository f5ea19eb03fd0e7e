import json
import os
import sys

import pytest
import yaml

from harness.deploying import CHART, MANIFESTS, RELEASED_CHART, kustomized, pod_of, rendered, webhooks_of
from harness.installation import NAMESPACE
from harness.paths import DATA, ROOT
from harness.processes import run
from trainguard import __version__


@pytest.fixture
def template(helm, tmp_path):
    def with_values(**values):
        (tmp_path / "values.yaml").write_text(json.dumps(values))
        return rendered(helm, "template", CHART, "-f", tmp_path / "values.yaml")

    return with_values


@pytest.mark.parametrize(
    ("folders", "values"),
    [
        (["."], {}),
        (["overlays/fail-open"], {"failurePolicy": "Ignore"}),
        (["overlays/cert-manager"], {"certManager": {"enabled": True}}),
        (["overlays/monitoring"], {"monitoring": {"enabled": True}}),
        ([".", "policy"], {"admissionPolicy": {"enabled": True}}),
    ],
)
def test_the_chart_equals_kustomize(template, folders, values):
    assert template(**values) == {key: value for folder in folders for key, value in kustomized(folder).items()}


def test_what_kustomize_applies_is_current(helm, tmp_path):
    """`make manifests` writes it. Only kustomizations are written by hand."""
    path = os.path.dirname(helm) + os.pathsep + os.environ["PATH"]
    assert run(sys.executable, ROOT / "scripts" / "render_manifests.py", tmp_path, PATH=path).stderr == ""

    def resources(top):
        files = [file for file in top.rglob("*.yaml") if file.stem != "kustomization" and CHART not in file.parents]
        return {file.relative_to(top): file.read_text() for file in files}

    assert resources(tmp_path) == resources(MANIFESTS)


def test_the_chart_follows_the_releases_namespace(helm):
    features = ",".join(f"{name}.enabled=true" for name in ("certManager", "monitoring", "rehearsal", "networkPolicy"))
    objects = rendered(helm, "template", CHART, "--namespace", "platform", "--set", features)
    assert NAMESPACE not in json.dumps(list(objects.values()))
    assert objects["Service", "trainguard"]["metadata"]["namespace"] == "platform"


@pytest.mark.parametrize(
    ("values", "policy"),
    [
        ({"config": {"mode": "enforce"}}, "Fail"),
        ({"config": {"mode": "audit"}}, "Ignore"),
        ({"config": {"mode": "audit", "namespaces": [{"names": ["prod-*"], "mode": "enforce"}]}}, "Ignore"),
        ({"config": {"mode": "audit"}, "failurePolicy": "Fail"}, "Fail"),
    ],
)
def test_the_failure_policy_follows_the_mode_unless_it_is_chosen(template, values, policy):
    objects = template(**values)
    assert [webhook["failurePolicy"] for webhook in webhooks_of(objects)] == [policy, policy, policy, "Ignore"]
    assert yaml.safe_load(objects["ConfigMap", "trainguard"]["data"]["config.yaml"]) == values["config"]


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("registry.example:5000/trainguard:1", "registry.example:5000/trainguard:1"),
        ({"repository": "registry.example/guard"}, f"registry.example/guard:{__version__}"),
        ({"repository": "guard", "tag": 20260101}, "guard:20260101"),
        ({"tag": "1.10", "digest": "sha256:ab"}, "trainguard:1.10@sha256:ab"),
    ],
)
def test_the_image_is_one_string_or_its_parts(template, image, expected):
    assert pod_of(template(image=image))["spec"]["containers"][0]["image"] == expected


def test_each_value_reaches_its_field(template):
    term = {"matchExpressions": [{"key": "pool", "operator": "In", "values": ["system"]}]}
    pod_spec = {
        "imagePullSecrets": [{"name": "registry"}],
        "priorityClassName": "system-cluster-critical",
        "nodeSelector": {"spot": "false"},
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
        "tolerations": [{"operator": "Exists"}],
    }
    objects = template(
        **pod_spec,
        image={"pullPolicy": "Always"},
        podLabels={"team": "1", "app.kubernetes.io/name": "other"},
        podAnnotations={"linkerd.io/inject": "enabled", "note": "a: b\n# c"},
        namespaceSelector=term,
    )
    pod = pod_of(objects)
    assert {field: pod["spec"][field] for field in pod_spec} == pod_spec
    assert pod["spec"]["containers"][0]["imagePullPolicy"] == "Always"
    assert pod["metadata"] == {
        "labels": {"team": "1", "app.kubernetes.io/name": "trainguard", "sidecar.istio.io/inject": "false"},
        "annotations": {"linkerd.io/inject": "enabled", "note": "a: b\n# c"},
    }
    assert [webhook["namespaceSelector"] for webhook in webhooks_of(objects)] == [term] * 4


def test_the_hosts_network_gets_a_namespace_that_admits_it(template):
    labels = template(hostNetwork=True)["Namespace", NAMESPACE]["metadata"]["labels"]
    assert set(labels.values()) == {"privileged"}


def test_the_network_policy_cuts_off_neither_the_api_server_nor_the_scraper(template):
    objects = template(networkPolicy={"enabled": True})
    policy, pod = objects["NetworkPolicy", "trainguard"]["spec"], pod_of(objects)
    assert policy["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    ports = [{"port": port["containerPort"]} for port in pod["spec"]["containers"][0]["ports"]]
    assert (policy["ingress"], policy["egress"]) == ([{"ports": ports}], [{}])


def test_a_teams_issuer_signs_the_certificate_whose_ca_is_injected(template):
    issuer = {"kind": "ClusterIssuer", "name": "internal"}
    objects = template(certManager={"enabled": True, "issuerRef": issuer})
    ((key, certificate),) = [item for item in objects.items() if item[0][0] in ("Issuer", "Certificate")]
    assert certificate["spec"]["issuerRef"] == issuer
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        annotations = objects[kind, "trainguard"]["metadata"]["annotations"]
        assert annotations == {"cert-manager.io/inject-ca-from": f"{NAMESPACE}/{key[1]}"}


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("replicaCount=5", "replicaCount"),
        ("certmanager.enabled=true", "certmanager"),
        ("rehearsal.enable=true", "enable"),
        ("image.name=x", "name"),
        ("resources.limit.memory=1Gi", "limit"),
        ("tolerations[0].opertor=Exists", "opertor"),
        ("namespaceSelector.team=ml", "team"),
        ("failurePolicy=ignore", "failurePolicy"),
        ("timeoutSeconds=31", "timeoutSeconds"),
        ("extraEnv[0].nmae=TZ", "nmae"),
        ("certManager.issuerRef.kind=Issuer", "name"),
        ("config.mdoe=audit", "mdoe"),
        ("config.mode=Audit", "mode"),
        ("config.rules.shm-mising=ignore", "shm-mising"),
        ("config.limits.maxGpus=many", "maxGpus"),
    ],
)
def test_a_misspelt_value_is_refused(helm, value, named):
    result = run(helm, "template", CHART, "--set", value)
    assert result.returncode == 1
    assert named in result.stderr.partition("schema")[2]


def test_the_values_of_the_last_release_still_work(template):
    assert template(**yaml.safe_load((RELEASED_CHART / "values.yaml").read_text())) == template()

    config = yaml.safe_load((DATA / "released" / "config.yaml").read_text())
    objects = template(config=config, replicas="3", resources=None, enabled=True, **{"global": {"region": "eu"}})
    assert yaml.safe_load(objects["ConfigMap", "trainguard"]["data"]["config.yaml"]) == config
    assert objects["Deployment", "trainguard"]["spec"]["replicas"] == 3


def test_the_values_schema_is_current():
    """`make docs` writes it."""
    schema = (CHART / "values.schema.json").read_text()
    assert schema == run(sys.executable, ROOT / "scripts" / "chart_schema.py").stdout
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert json.loads(schema)["properties"].keys() - values.keys() == {"enabled", "global"}


def test_the_version_is_the_same_everywhere():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == __version__
    assert f"IMAGE ?= trainguard:{__version__}\n" in (ROOT / "Makefile").read_text()
