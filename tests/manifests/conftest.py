"""One control plane for every test that installs, upgrades or removes Trainguard."""

import json
import os

import pytest
import yaml

from harness.apiserver import Cluster
from harness.deploying import CHART, MANIFESTS, RELEASED_CHART, shell
from harness.installation import CONFIG_MAP, CONFIGURATIONS, NAMESPACE

DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/trainguard"
NEIGHBOURS = {
    "cert-manager.io": ["Issuer", "Certificate"],
    "monitoring.coreos.com": ["ServiceMonitor", "PrometheusRule"],
}
CLUSTER_WIDE = {
    "admissionregistration.k8s.io/v1": "mutatingwebhookconfigurations validatingwebhookconfigurations "
    "validatingadmissionpolicies validatingadmissionpolicybindings",
    "rbac.authorization.k8s.io/v1": "clusterroles clusterrolebindings",
    "flowcontrol.apiserver.k8s.io/v1": "flowschemas prioritylevelconfigurations",
}
NAMESPACED = {
    "v1": "secrets configmaps services serviceaccounts pods",
    "apps/v1": "deployments replicasets",
    "policy/v1": "poddisruptionbudgets",
    "networking.k8s.io/v1": "networkpolicies",
    "rbac.authorization.k8s.io/v1": "roles rolebindings",
    **{f"{group}/v1": " ".join(f"{kind.lower()}s" for kind in kinds) for group, kinds in NEIGHBOURS.items()},
}


class Site:
    """A cluster as its administrator sees it."""

    def __init__(self, cluster):
        self.cluster = cluster

    def run(self, script, **options):
        return shell(self.cluster, script, **options)

    def apply_released(self, values="replicas=2", components=()):
        """As kustomize installed 0.2.0, whose base equals its chart, and whose audit component is today's."""
        folder = self.cluster.folder / "released"
        folder.mkdir(exist_ok=True)
        paths = [os.path.relpath(MANIFESTS / "components" / name, folder) for name in components]
        (folder / "kustomization.yaml").write_text(json.dumps({"resources": ["all.yaml"], "components": paths}))
        self.run(f"helm template {RELEASED_CHART} --set {values} >{folder}/all.yaml; kubectl apply -k {folder}")

    def install_released_chart(self, values):
        self.run(f"helm install trainguard {RELEASED_CHART} -n {NAMESPACE} --set {values}")

    def helm_upgrade(self, options, **more):
        return self.run(f"helm upgrade --install trainguard {CHART} -n {NAMESPACE} {options}", **more)

    def edit_config(self, text):
        headers = {"Content-Type": "application/merge-patch+json"}
        self.cluster.admin.patch(CONFIG_MAP, json={"data": {"config.yaml": text}}, headers=headers).raise_for_status()

    def installed(self):
        """The paths of Trainguard's cluster-wide objects."""
        collections = [f"/apis/{api}/{plural}" for api, plurals in CLUSTER_WIDE.items() for plural in plurals.split()]
        return [
            f"{path}/{item['metadata']['name']}"
            for path in collections
            for item in self.cluster.admin.get(path).json().get("items", [])
            if item["metadata"]["name"].startswith("trainguard")
        ]

    def clear(self):
        for path in self.installed():
            self.cluster.admin.delete(path)
        # No controller would empty a deleted namespace here.
        for api, plurals in NAMESPACED.items():
            for plural in plurals.split():
                root = "api" if api == "v1" else "apis"
                self.cluster.admin.delete(f"/{root}/{api}/namespaces/{NAMESPACE}/{plural}").raise_for_status()

    @property
    def config(self):
        return self.cluster.admin.get(CONFIG_MAP).json()["data"].get("config.yaml", "")

    @property
    def container(self):
        return self.cluster.admin.get(DEPLOYMENT).json()["spec"]["template"]["spec"]["containers"][0]

    @property
    def mode(self):
        variables = {variable["name"]: variable.get("value") for variable in self.container["env"]}
        return variables.get("TRAINGUARD_MODE") or (yaml.safe_load(self.config) or {}).get("mode", "enforce")

    @property
    def webhooks(self):
        return [webhook for path in CONFIGURATIONS for webhook in self.cluster.admin.get(path).json()["webhooks"]]

    @property
    def failure_policies(self):
        return [webhook["failurePolicy"] for webhook in self.webhooks]


@pytest.fixture(scope="package")
def prepared(helm, tmp_path_factory):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.new_namespace(name=NAMESPACE)
        for group, kind in [(group, kind) for group, kinds in NEIGHBOURS.items() for kind in kinds]:
            spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": f"{kind.lower()}s"}}
            spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
            crd = {"metadata": {"name": f"{kind.lower()}s.{group}"}, "spec": spec}
            cluster.admin.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=crd).raise_for_status()
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield Site(cluster)


@pytest.fixture
def site(prepared):
    yield prepared
    prepared.clear()
