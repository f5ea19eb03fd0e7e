"""Upgrades and runbooks on a real API server, from copies of the last release's manifests."""

import shutil

import pytest
import yaml

from tests.support.deploying import CHART, MANIFESTS, RELEASED, documented, shell
from tests.support.examples import make
from tests.support.installation import CONFIG_MAP, CONFIGURATIONS, NAMESPACE, Installation
from tests.support.paths import ROOT
from tests.support.processes import wait_for

DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/trainguard"
OWN_CONFIG = "# The team's own.\nmode: audit\nexemptNamespaces: [légacy, 'a $b']\n"
CLOSED, OPEN = ["Fail", "Fail", "Fail", "Ignore"], ["Ignore"] * 4
NEIGHBOURS = {
    "cert-manager.io": ["Issuer", "Certificate"],
    "monitoring.coreos.com": ["ServiceMonitor", "PrometheusRule"],
}


class Site:
    """A cluster as its administrator sees it."""

    def __init__(self, cluster):
        self.cluster = cluster

    def run(self, script, **options):
        return shell(self.cluster, script, **options)

    def install_released_chart(self, values):
        self.run(f"helm install trainguard {RELEASED}/helm/trainguard -n {NAMESPACE} --set {values}")

    def helm_upgrade(self, options, **more):
        return self.run(f"helm upgrade --install trainguard {CHART} -n {NAMESPACE} {options}", **more)

    def edit_config(self, text):
        headers = {"Content-Type": "application/merge-patch+json"}
        self.cluster.admin.patch(CONFIG_MAP, json={"data": {"config.yaml": text}}, headers=headers).raise_for_status()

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


@pytest.fixture(scope="module")
def prepared(bare_cluster):
    bare_cluster.new_namespace(name=NAMESPACE)
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for group, kind in [(group, kind) for group, kinds in NEIGHBOURS.items() for kind in kinds]:
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": f"{kind.lower()}s"}}
        spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
        crd = {"metadata": {"name": f"{kind.lower()}s.{group}"}, "spec": spec}
        bare_cluster.admin.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=crd).raise_for_status()
    bare_cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    return Site(bare_cluster)


@pytest.fixture
def site(prepared):
    yield prepared
    # No controller would empty a deleted namespace here.
    namespaced = "secret,configmap,deployment,service,serviceaccount,pdb,role,rolebinding,prometheusrule"
    cluster_wide = "mutatingwebhookconfiguration,validatingwebhookconfiguration,clusterrole,clusterrolebinding"
    prepared.run(f"""
        kubectl delete {cluster_wide} trainguard trainguard-certificates --ignore-not-found --wait=false
        kubectl delete -n {NAMESPACE} {namespaced} --all --wait=false""")


@pytest.mark.parametrize("overlay", ["base", "overlays/audit", "overlays/cert-manager", "overlays/monitoring"])
@pytest.mark.parametrize("tool", ["make", "kubectl"])
def test_an_upgrade_keeps_the_overlay_and_an_edited_config(site, overlay, tool):
    site.run(f"kubectl apply -k {RELEASED / overlay}")
    site.edit_config(OWN_CONFIG)
    arguments = site.container["args"]
    if tool == "make":
        upgrade = again = "make deploy IMAGE=trainguard:0.2.0"
    else:
        again = f"kubectl apply -k manifests/{overlay}"
        upgrade = documented("install.md", "last-applied-configuration") + again

    for command in (upgrade, again):
        output = site.run(command).stdout
        assert site.config == OWN_CONFIG
        assert site.failure_policies == (OPEN if overlay == "overlays/audit" else CLOSED)
        assert (site.container["image"], site.container["args"]) == ("trainguard:0.2.0", arguments)
        assert ("prometheusrule" in output) == (overlay == "overlays/monitoring")


@pytest.mark.parametrize("upgrade", ["make deploy IMAGE=b", "kubectl apply -k manifests/overlays/audit"])
def test_audit_mode_ends_only_when_base_is_named(site, upgrade):
    site.run(f"kubectl apply -k {RELEASED}/overlays/audit; {upgrade}")
    assert (site.mode, site.failure_policies) == ("audit", OPEN)

    refused = site.run("make deploy IMAGE=c OVERLAY=overlays/monitoring", check=False)
    assert "is in audit mode" in refused.stderr
    site.run("make deploy IMAGE=c")
    assert (site.mode, site.failure_policies) == ("audit", OPEN)

    site.run("make deploy IMAGE=c OVERLAY=base")
    assert (site.mode, site.failure_policies) == ("enforce", CLOSED)


def test_an_audit_overlay_that_was_edited_to_enforce_goes_on_enforcing(site):
    site.run(f"kubectl apply -k {RELEASED}/overlays/audit")
    site.edit_config("mode: enforce\n")
    site.run("make deploy IMAGE=b")
    assert (site.mode, site.failure_policies) == ("enforce", OPEN)


def test_a_teams_own_overlay_is_remembered(site, tmp_path):
    shutil.copytree(MANIFESTS, tmp_path / "manifests")
    shutil.copy(ROOT / "Makefile", tmp_path)
    own = tmp_path / "manifests" / "overlays" / "own"
    own.mkdir()
    kustomization = documented("install.md", "resources:").replace("trainguard/manifests", "../..")
    (own / "kustomization.yaml").write_text(kustomization)
    (own / "config.yaml").write_text("events: true\n")
    site.run("make deploy IMAGE=a OVERLAY=overlays/own", cwd=tmp_path)

    (own / "config.yaml").write_text("events: false\n")
    site.run("make deploy IMAGE=b", cwd=tmp_path)
    assert (site.mode, site.config, site.container["image"]) == ("audit", "events: false\n", "b")


def test_the_documented_way_to_set_a_config_outlasts_an_apply(site, tmp_path):
    (tmp_path / "config.yaml").write_text("mode: audit\n")
    site.run("kubectl apply -k manifests")
    site.run(documented("install.md", "--from-file"), cwd=tmp_path)
    site.run("kubectl apply -k manifests; kubectl apply -k manifests")
    assert site.config == "mode: audit\n"


@pytest.mark.parametrize(("overlay", "error"), [("overlays/adit", "there is no"), ("rehearsal/", "a step of its own")])
def test_a_wrong_overlay_is_refused(prepared, overlay, error):
    assert error in prepared.run(f"make deploy IMAGE=a OVERLAY={overlay}", check=False).stderr


def test_nothing_is_applied_if_the_cluster_cannot_be_read(site):
    site.run("make deploy IMAGE=a OVERLAY=overlays/audit")
    result = site.run("make deploy IMAGE=b KUBECTL='kubectl --as=nobody'", check=False)
    assert result.stderr.count("Forbidden") == 1
    assert (result.returncode, site.container["image"]) == (2, "a")


def test_the_audit_overlay_outranks_the_config_but_not_its_namespaces(site):
    installation = Installation(site.cluster, "overlays/audit")
    site.edit_config("mode: enforce\nnamespaces: [{names: [prod], mode: enforce}]\n")
    installation.mount_config()
    faulty = make("torch-runtime", {"node.main.name": "train"})
    with installation.replica(behind_service=True).ready():
        enforcing = site.cluster.new_namespace(name="prod")
        wait_for(lambda: site.cluster.create(faulty, enforcing, dryRun="All").status_code == 422)
        answer = site.cluster.create(faulty, site.cluster.new_namespace(), dryRun="All")
    assert answer.status_code == 201
    assert "required-container" in answer.headers["warning"]


def test_an_upgrade_keeps_the_keys_and_the_bundles_of_the_webhooks_that_fail_closed(site):
    site.run(f"kubectl apply -k {RELEASED}")
    installation = Installation(site.cluster, overlay=None)
    with installation.replica().ready():
        secret = installation.secret()
    site.run("make deploy IMAGE=b")
    assert [w["failurePolicy"] for w in site.webhooks if "caBundle" not in w["clientConfig"]] == ["Ignore"]
    with installation.replica().ready():
        wait_for(lambda: installation.bundles() == {secret["ca.crt"]})
    assert installation.secret() == secret


@pytest.mark.parametrize("reuse", ["--reuse-values", "--reset-then-reuse-values", ""])
def test_a_helm_upgrade_keeps_audit_mode_and_the_config(helm, site, reuse):
    site.install_released_chart("image=a,replicas=3,config.mode=audit,config.rules.shm-missing=ignore")
    site.helm_upgrade(f"{reuse} --set image=b")
    assert (site.mode, site.failure_policies, site.container["image"]) == ("audit", OPEN, "b")
    assert yaml.safe_load(site.config)["rules"] == {"shm-missing": "ignore"}
    assert "trainguard-rehearsal" not in site.run(f"helm get manifest trainguard -n {NAMESPACE}").stdout


def test_helm_enforces_only_when_told_to(helm, site):
    site.install_released_chart("config.mode=audit")
    assert "Set config.mode" in site.helm_upgrade("--set config.events=false", check=False).stderr
    assert "Use helm upgrade" in site.run("make deploy IMAGE=b", check=False).stderr
    assert site.mode == "audit"
    site.helm_upgrade("--reuse-values --set config.mode=enforce")
    assert (site.mode, site.failure_policies) == ("enforce", CLOSED)


def test_the_documented_helm_upgrade_keeps_a_config_that_was_edited_in_place(helm, site):
    site.install_released_chart("image=a")
    site.edit_config(OWN_CONFIG)
    site.run(documented("install.md", "--reset-then-reuse-values"))
    assert site.config == OWN_CONFIG


def test_the_runbook_opens_every_webhook_until_the_next_deploy(site):
    site.run("make deploy IMAGE=a")
    site.run(documented("operations.md", "kubectl patch"))
    assert site.failure_policies == OPEN
    site.run("make deploy IMAGE=b")
    assert site.failure_policies == CLOSED


def test_the_runbook_for_helm_leaves_no_conflict(helm, site):
    site.helm_upgrade("--set image=a")
    site.run(documented("operations.md", "failurePolicy=Ignore"))
    site.helm_upgrade("--reuse-values --set image=b")
    assert site.failure_policies == OPEN
    site.helm_upgrade("--reuse-values --set failurePolicy=")
    assert (site.failure_policies, site.container["image"]) == (CLOSED, "b")


def test_the_uninstall_leaves_no_right_or_webhook(site):
    site.run("make deploy IMAGE=a")
    site.run(documented("install.md", "kubectl apply -k manifests/rehearsal"))
    kinds = "clusterrole,clusterrolebinding,validatingadmissionpolicy,validatingwebhookconfiguration,flowschema"
    assert site.run(f"kubectl get {kinds} -o name").stdout.count("trainguard") == 9
    site.run(documented("install.md", "kubectl delete").replace("-not-found", "-not-found --wait=false"))
    assert "trainguard" not in site.run(f"kubectl get {kinds},mutatingwebhookconfiguration -o name").stdout

    # Finish what the namespace controller would, and leave the cluster as the other tests expect it.
    path = f"/api/v1/namespaces/{NAMESPACE}"
    site.cluster.admin.put(f"{path}/finalize", json=site.cluster.admin.get(path).json() | {"spec": {}})
    site.cluster.new_namespace(name=NAMESPACE)
