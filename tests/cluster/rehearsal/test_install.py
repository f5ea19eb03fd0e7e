"""The second step of the install: the right never exists without its guard."""

import json

import pytest
import yaml

from tests.support.deploying import CHART, MANIFESTS, kustomized, shell
from tests.support.installation import NAMESPACE
from tests.support.processes import run, wait_for
from tests.support.rehearsing import ADMISSION, POD

_RBAC = "/apis/rbac.authorization.k8s.io/v1"
RIGHT = [f"{_RBAC}/clusterroles", f"{_RBAC}/clusterrolebindings"]
GUARD = [f"{ADMISSION}/validatingadmissionpolicies", f"{ADMISSION}/validatingadmissionpolicybindings"]
_ONLY_OURS = {"fieldSelector": "metadata.name=trainguard-rehearsal"}


def changes(cluster, script, change):
    """Run a script, and give the revisions of the store at which it so changed the right, and then the guard."""
    since = {path: cluster.admin.get(path).json()["metadata"]["resourceVersion"] for path in RIGHT + GUARD}
    shell(cluster, script)

    def revision(path):
        query = _ONLY_OURS | {"watch": "true", "resourceVersion": since[path], "timeoutSeconds": 30}
        with cluster.admin.stream("GET", path, params=query) as stream:
            event = next(event for event in map(json.loads, stream.iter_lines()) if event["type"] == change)
        return int(event["object"]["metadata"]["resourceVersion"])

    return list(map(revision, RIGHT)), list(map(revision, GUARD))


def assert_granted_last(cluster, script):
    right, guard = changes(cluster, script, "ADDED")
    assert max(right) > max(guard)


def assert_removed_first(cluster, script):
    right, guard = changes(cluster, script, "DELETED")
    assert min(right) < min(guard)


def assert_kept_to_dry_runs(cluster, home):
    headers = {"Authorization": f"Bearer {cluster.token_of(home, 'trainguard')}"}

    def create(namespace, pod=POD, **query):
        return cluster.admin.post(f"/api/v1/namespaces/{namespace}/pods", json=pod, params=query, headers=headers)

    namespace = cluster.new_namespace()
    probe = POD | {"metadata": {"name": "probe", "annotations": {"trainguard/probe": ""}}}
    wait_for(lambda: "may only rehearse" in create(namespace, probe, dryRun="All").text)
    rehearsed = create(namespace, dryRun="All")
    assert rehearsed.status_code == 201
    level = cluster.admin.get("/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/trainguard-rehearsal")
    uid = level.json()["metadata"]["uid"]
    wait_for(lambda: create(namespace, dryRun="All").headers["X-Kubernetes-PF-PriorityLevel-UID"] == uid)

    cluster.admin.post("/api/v1/namespaces/kube-system/serviceaccounts", json={"metadata": {"name": "default"}})
    for target in (namespace, "kube-system"):
        refused = create(target)
        assert (refused.status_code, "may only rehearse" in refused.text) == (403, True)
        assert cluster.admin.get(f"/api/v1/namespaces/{target}/pods").json()["items"] == []
    applying = headers | {"Content-Type": "application/apply-patch+yaml"}
    path = f"/api/v1/namespaces/{namespace}/pods"
    assert cluster.admin.patch(f"{path}/a?fieldManager=a", json=POD, headers=applying).status_code == 403
    assert cluster.admin.post(path, json=POD).status_code == 201


@pytest.mark.parametrize(
    ("home", "command"),
    [
        (NAMESPACE, "kubectl {} -k manifests/rehearsal"),
        ("elsewhere", "kubectl kustomize manifests/rehearsal | sed s/trainguard-system/elsewhere/ | kubectl {} -f -"),
    ],
    ids=["default", "another-namespace"],
)
def test_with_kubectl(bare_cluster, home, command):
    bare_cluster.new_namespace(name=home)
    bare_cluster.kubectl("create", "serviceaccount", "trainguard", "-n", home)
    assert_granted_last(bare_cluster, command.format("apply --warnings-as-errors"))
    assert_kept_to_dry_runs(bare_cluster, home)
    assert_removed_first(bare_cluster, command.format("delete"))


def test_with_helm_in_another_namespace(bare_cluster, helm):
    release = f"trainguard {CHART} -n platform"
    assert_granted_last(bare_cluster, f"helm install {release} --create-namespace --set rehearsal.enabled=true")
    assert_kept_to_dry_runs(bare_cluster, "platform")
    assert_removed_first(bare_cluster, f"helm upgrade {release} --set rehearsal.enabled=false")
    assert_granted_last(bare_cluster, f"helm upgrade {release} --set rehearsal.enabled=true")
    assert_removed_first(bare_cluster, "helm uninstall trainguard -n platform")


def test_the_guard_can_be_applied_alone(bare_cluster):
    options = [
        "-k",
        MANIFESTS / "rehearsal",
        "-l",
        "app.kubernetes.io/component=guard",
        "--dry-run=server",
        "-o",
        "name",
    ]
    kinds = [line.partition(".")[0] for line in bare_cluster.kubectl("apply", *options).stdout.split()]
    assert kinds == ["validatingadmissionpolicy", "validatingadmissionpolicybinding"]


def test_the_chart_equals_kustomize(helm):
    result = run(helm, "template", CHART, "--set", "rehearsal.enabled=true", "--show-only", "templates/rehearsal.yaml")
    role, rest = yaml.safe_load_all(result.stdout)
    assert [role, *rest["items"]] == list(kustomized("rehearsal").values())


@pytest.mark.parametrize("options", [[], ["--set", "rehearsal=null"]])
def test_no_upgrade_grants_it_unasked(helm, options):
    result = run(helm, "template", CHART, *options)
    assert (result.returncode, "trainguard-rehearsal" in result.stdout) == (0, False)
    assert "trainguard-rehearsal" not in json.dumps(list(kustomized(".").values()))
