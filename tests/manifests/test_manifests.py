import itertools
import re

import pytest
from kubernetes.config import incluster_config

from harness.deploying import MANIFESTS, documented, kustomized, webhooks_of
from harness.examples import admitted, make
from harness.installation import CONFIG_MAP, CONFIGURATIONS, NAMESPACE, SECRET, Installation
from harness.paths import ROOT
from harness.processes import wait_for
from harness.stand_in import with_client
from tests.support.cases import CASES
from trainguard import __version__
from trainguard.client.api import Client
from trainguard.resources.kinds import JOBS, JOBSET, KINDS, TRAIN_JOB, jobs_where

MUTATING = CONFIGURATIONS[0].rpartition("/")[0]


def test_the_webhooks_match_the_table_of_kinds(kubernetes_tools):
    hooks = webhooks_of(kustomized("."))
    matched = [
        {
            (g, v, r)
            for rule in hook["rules"]
            for g in rule["apiGroups"]
            for v in rule["apiVersions"]
            for r in rule["resources"]
        }
        for hook in hooks
    ]
    kubeflow = [kind for kind in KINDS if kind is not JOBSET]
    tables = [((*JOBS, TRAIN_JOB), ""), (kubeflow, ""), (jobs_where(lambda kind: kind.has_scale), "/scale")]
    tables += [([JOBSET], "")]
    assert matched == [{(k.group, k.version, k.plural + suffix) for k in kinds} for kinds, suffix in tables]


def test_the_service_account_may_get_each_kind(kubernetes_tools):
    rules = kustomized(".")["ClusterRole", "trainguard"]["rules"]
    allowed = {(g, r) for rule in rules if "get" in rule["verbs"] for g in rule["apiGroups"] for r in rule["resources"]}
    assert {(kind.group, kind.plural) for kind in KINDS} <= allowed


def test_what_only_a_kubelet_or_kube_proxy_would_notice(kubernetes_tools):
    objects = kustomized(".")
    template = objects["Deployment", "trainguard"]["spec"]["template"]
    container, service = template["spec"]["containers"][0], objects["Service", "trainguard"]["spec"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    flags = dict(word.split("=") for word in container["args"] if "=" in word)

    assert service["selector"].items() <= template["metadata"]["labels"].items()
    assert objects["PodDisruptionBudget", "trainguard"]["spec"]["selector"]["matchLabels"] == service["selector"]
    assert [ports[port["targetPort"]] for port in service["ports"]] == [
        int(flags["--port"]),
        int(flags["--metrics-port"]),
    ]
    assert flags["--config"] == f"{container['volumeMounts'][0]['mountPath']}/config.yaml"
    assert int(flags["--drain-seconds"]) + 10 < template["spec"]["terminationGracePeriodSeconds"]
    assert template["spec"]["enableServiceLinks"] is False
    assert container["image"] == f"trainguard:{__version__}"


def test_alerts_use_metrics_that_exist(cluster, namespace):
    cluster.create(make("torch-runtime", {}), namespace, dryRun="All")
    names = set(
        re.findall(r"trainguard_\w+", (MANIFESTS / "components" / "monitoring" / "monitoring.yaml").read_text())
    )
    assert len(names) >= 5
    assert names <= set(re.findall(r"^\w+", cluster.replica.metrics(), re.M))


def test_the_pod_is_restricted(cluster):
    template = kustomized(".")["Deployment", "trainguard"]["spec"]["template"]
    pod = template | {"metadata": {"name": "replica"}}
    assert "runAsUser" not in str(template)
    assert re.search(r"^USER [1-9]\d*:", (ROOT / "Dockerfile").read_text(), re.M), "runAsNonRoot needs a number"
    assert cluster.admin.post(f"/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All", json=pod).status_code == 201


@pytest.mark.parametrize(
    ("path", "status"),
    [
        (f"/api/v1/namespaces/{NAMESPACE}/secrets/trainguard-tls", 200),
        (f"/api/v1/namespaces/{NAMESPACE}/secrets/other", 403),
        (f"/api/v1/namespaces/{NAMESPACE}/secrets", 403),
        (CONFIGURATIONS[0], 200),
        (f"{CONFIGURATIONS[0]}-other", 403),
        ("/apis/kubeflow.org/v1/pytorchjobs", 403),
        ("/api/v1/nodes", 200),
        ("/api/v1/resourcequotas", 200),
        ("/api/v1/namespaces/default", 200),
        ("/api/v1/nodes/absent", 404),
        ("/api/v1/limitranges", 200),
        ("/apis/scheduling.k8s.io/v1/priorityclasses", 200),
        ("/apis/node.k8s.io/v1/runtimeclasses", 200),
        (f"{MUTATING}?fieldSelector=metadata.name=kueue-mutating-webhook-configuration", 200),
        (MUTATING, 403),
        ("/api/v1/configmaps", 403),
        ("/api/v1/pods", 403),
        ("/api/v1/events", 403),
    ],
)
def test_the_service_account_reads_only_what_it_needs(cluster, path, status):
    headers = {"Impersonate-User": f"system:serviceaccount:{NAMESPACE}:trainguard"}
    assert cluster.admin.get(path, headers=headers).status_code == status


def test_the_service_account_may_watch_what_kueue_reads(cluster):
    kueue = "localqueues clusterqueues cohorts resourceflavors topologies workloadpriorityclasses"
    resources = [*(("kueue.x-k8s.io", name) for name in kueue.split()), ("resource.k8s.io", "deviceclasses")]
    user = f"system:serviceaccount:{NAMESPACE}:trainguard"
    for (group, resource), verb in itertools.product(resources, ("get", "list", "watch", "update")):
        spec = {"user": user, "resourceAttributes": {"group": group, "resource": resource, "verb": verb}}
        review = cluster.admin.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", json={"spec": spec})
        assert review.json()["status"]["allowed"] == (verb != "update"), spec


def test_the_documented_bindings_let_users_read_the_policy_and_no_more(site):
    Installation(site.cluster)
    home, user = f"namespaces/{NAMESPACE}", {"Impersonate-User": "someone", "Impersonate-Group": "ml-engineers"}
    policy = [CONFIGURATIONS[1], CONFIG_MAP, f"/apis/apps/v1/{home}/deployments/trainguard"]
    others = [SECRET, f"/api/v1/{home}/configmaps", "/api/v1/namespaces/default/configmaps/trainguard"]

    def readable():
        return [path for path in policy + others if site.cluster.admin.get(path, headers=user).status_code != 403]

    assert readable() == []
    site.run(documented("install.md", "trainguard-policy-reader"))
    wait_for(lambda: readable() == policy)


def test_in_cluster_credentials_are_used(cluster, tmp_path, monkeypatch):
    """The files and variables that a kubelet would give a pod, all pointing at the test cluster."""
    (tmp_path / "token").write_text(cluster.token_of(NAMESPACE, "trainguard"))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(cluster.folder / "api-ca.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", cluster.url.rpartition(":")[2])
    assert (
        with_client(Client.in_cluster(), lambda client: client.get(CONFIGURATIONS[0])).json()["metadata"]["name"]
        == "trainguard"
    )


def test_the_admission_policy_agrees_with_the_webhook(site):
    cluster = site.cluster
    stored = make("torch-runtime", {"node.main.name": "train", "metadata.name": "stored"})
    cluster.seed(stored, "default")
    cluster.kubectl("apply", "-k", MANIFESTS / "policy")
    misnamed = make("torch-runtime", {"node.main.name": "train"})
    wait_for(lambda: cluster.create(misnamed, "default", dryRun="All").status_code == 403)

    runtimes = [d for case in CASES for d in case.documents if d["kind"].endswith("Runtime")]
    runtimes += [make("torch-runtime", {field: None}) for field in ("node.pod.containers.0", "node.template.metadata")]
    refusals = [cluster.create(runtime, "default", dryRun="All").status_code == 403 for runtime in runtimes]
    assert refusals == [
        any("the trainer step needs" in denial.message for denial in admitted(runtime).verdict.denials)
        for runtime in runtimes
    ]
    assert 3 < sum(refusals) < len(refusals)
    cluster.kubectl("label", "trainingruntime", "stored", "team=vision")
