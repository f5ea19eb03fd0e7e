"""Upgrades and runbooks on a real API server, from a copy of the last release's chart."""

import shutil

import pytest
import yaml

from harness.deploying import MANIFESTS, RELEASED, documented
from harness.examples import make
from harness.installation import NAMESPACE, Installation
from harness.paths import ROOT
from harness.processes import wait_for
from trainguard import __version__

OWN_CONFIG = "# The team's own.\nmode: audit\nexemptNamespaces: [légacy, 'a $b']\n"
CLOSED, OPEN = ["Fail", "Fail", "Fail", "Ignore"], ["Ignore"] * 4
IMAGE = f"trainguard:{__version__}"
# How the last release is installed with each overlay.
OVERLAYS = {
    "base": {},
    "overlays/audit": {"components": ["audit"]},
    "overlays/cert-manager": {"values": "certManager.enabled=true"},
    "overlays/monitoring": {"values": "monitoring.enabled=true"},
}


@pytest.mark.parametrize("overlay", OVERLAYS)
@pytest.mark.parametrize("tool", ["make", "kubectl"])
def test_an_upgrade_keeps_the_overlay_and_an_edited_config(site, overlay, tool):
    site.apply_released(**OVERLAYS[overlay])
    site.edit_config(OWN_CONFIG)
    before = site.container
    command = f"make deploy IMAGE={IMAGE}" if tool == "make" else f"kubectl apply -k manifests/{overlay}"
    for _ in ("upgrade", "again"):
        output = site.run(command).stdout
        assert site.config == OWN_CONFIG
        assert site.failure_policies == (OPEN if overlay == "overlays/audit" else CLOSED)
        assert site.container == before | {"image": IMAGE}
        assert ("prometheusrule" in output) == (overlay == "overlays/monitoring")


@pytest.mark.parametrize("tool", ["make", "kubectl"])
def test_the_config_of_the_first_release_is_kept_whole(site, tool):
    site.run(f"kubectl apply -f {RELEASED}/base/config.yaml")
    site.edit_config(OWN_CONFIG)
    by_hand = documented("../CHANGELOG.md", "last-applied-configuration") + "kubectl apply -k manifests"
    site.run("make deploy IMAGE=b" if tool == "make" else by_hand)
    assert site.config == OWN_CONFIG


def test_audit_mode_ends_only_when_base_is_named(site):
    site.apply_released(components=["audit"])
    refused = site.run("make deploy IMAGE=c OVERLAY=overlays/monitoring", check=False)
    assert "is in audit mode" in refused.stderr
    site.run("make deploy IMAGE=c")
    assert (site.mode, site.failure_policies) == ("audit", OPEN)

    site.run("make deploy IMAGE=c OVERLAY=base")
    assert (site.mode, site.failure_policies) == ("enforce", CLOSED)


def test_an_install_that_fails_open_goes_on_enforcing(site):
    site.apply_released("failurePolicy=Ignore")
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


@pytest.mark.parametrize("tool", ["kustomize", "helm"])
def test_an_upgrade_keeps_the_certificates_the_config_and_the_mode(site, tool):
    if tool == "helm":
        site.install_released_chart("config.mode=audit,config.events=false")
    else:
        site.apply_released(components=["audit"])
        site.edit_config("events: false\n")
    installation, config = Installation(site.cluster, overlay=None), site.config
    with installation.replica().ready():
        secret = installation.secret()
        wait_for(lambda: installation.bundles() == {secret["ca.crt"]})

    site.helm_upgrade("--reuse-values") if tool == "helm" else site.run("make deploy IMAGE=b")
    assert (site.config, site.mode, site.failure_policies) == (config, "audit", OPEN)
    assert (installation.secret(), installation.bundles()) == (secret, {secret["ca.crt"]})
    with installation.replica().ready() as replica:
        assert replica.leaf() == secret["tls.crt"]
    assert installation.secret() == secret


@pytest.mark.parametrize("reuse", ["--reuse-values", "--reset-then-reuse-values", ""])
def test_a_helm_upgrade_keeps_audit_mode_and_the_config(site, reuse):
    site.install_released_chart("image=a,replicas=3,config.mode=audit,config.rules.shm-missing=ignore")
    site.helm_upgrade(f"{reuse} --set image=b")
    assert (site.mode, site.failure_policies, site.container["image"]) == ("audit", OPEN, "b")
    assert yaml.safe_load(site.config)["rules"] == {"shm-missing": "ignore"}
    assert [webhook["timeoutSeconds"] for webhook in site.webhooks] == [10, 10, 10, 5]
    assert not [path for path in site.installed() if "rehearsal" in path]


def test_new_values_can_be_set_beside_reused_ones(site):
    site.install_released_chart("monitoring.enabled=true,certManager.enabled=true")
    values = "networkPolicy.enabled=true,timeoutSeconds=3,monitoring.labels.release=a,certManager.issuerRef.name=b"
    site.helm_upgrade(f"--reuse-values --set '{values},extraEnv[0].name=TZ,extraEnv[0].value=UTC'")
    assert [webhook["timeoutSeconds"] for webhook in site.webhooks] == [3] * 4
    assert site.container["env"][-1] == {"name": "TZ", "value": "UTC"}
    listed = f"kubectl get -n {NAMESPACE} -o name"
    found = site.run(f"{listed} networkpolicy,issuer,certificate; {listed} servicemonitor,prometheusrule -l release=a")
    kinds = [line.partition(".")[0] for line in found.stdout.split()]
    assert kinds == ["networkpolicy", "certificate", "servicemonitor", "prometheusrule"]


def test_helm_enforces_only_when_told_to(site):
    site.install_released_chart("config.mode=audit")
    assert "Set config.mode" in site.helm_upgrade("--set config.events=false", check=False).stderr
    assert "Use helm upgrade" in site.run("make deploy IMAGE=b", check=False).stderr
    assert site.mode == "audit"
    site.helm_upgrade("--reuse-values --set config.mode=enforce")
    assert (site.mode, site.failure_policies) == ("enforce", CLOSED)


def test_the_documented_helm_upgrade_keeps_a_config_that_was_edited_in_place(site):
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


def test_the_runbook_for_helm_leaves_no_conflict(site):
    site.helm_upgrade("--set image=a")
    site.run(documented("operations.md", "failurePolicy=Ignore"))
    site.helm_upgrade("--reuse-values --set image=b")
    assert site.failure_policies == OPEN
    site.helm_upgrade("--reuse-values --set failurePolicy=")
    assert (site.failure_policies, site.container["image"]) == (CLOSED, "b")


def test_the_uninstall_leaves_no_right_or_webhook(site):
    site.run("make deploy IMAGE=a")
    site.run(documented("install.md", "make rehearsal"))
    assert len(site.installed()) == 13
    site.run(documented("install.md", "kubectl delete").replace("-not-found", "-not-found --wait=false"))
    assert site.installed() == []

    # Finish what the namespace controller would, and leave the cluster as the other tests expect it.
    path = f"/api/v1/namespaces/{NAMESPACE}"
    site.cluster.admin.put(f"{path}/finalize", json=site.cluster.admin.get(path).json() | {"spec": {}})
    site.cluster.new_namespace(name=NAMESPACE)
