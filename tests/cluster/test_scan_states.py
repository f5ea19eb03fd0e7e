"""`scan` on a cluster with jobs in every state. Statuses and pods are written as their controllers would."""

import json

import pytest

from harness.crds import small_crd
from harness.examples import make
from harness.processes import trainguard
from trainguard.resources.kinds import Kind

GPUS = {"limits": {"nvidia.com/gpu": "4"}}
MERGE = {"Content-Type": "application/merge-patch+json"}
JOB_NAME = "training.kubeflow.org/job-name"
JOBSET_NAME = "jobset.sigs.k8s.io/jobset-name"
UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/1 nodes fit"}
CONFIG = """
mode: audit
exemptNamespaces: [old-*]
limits: {maxGpus: 16}
namespaces:
  - {selector: {tier: gold}, mode: enforce, limits: {maxGpus: 4}}
"""


def condition(name):
    fields = {"reason": "Test", "message": "", "lastTransitionTime": "2025-01-01T00:00:00Z"}
    return {"conditions": [{"type": name, "status": "True", **fields}]}


class Namespace:
    def __init__(self, cluster, name, labels=None):
        self.cluster, self.name = cluster, cluster.new_namespace(labels, name)

    def job(self, base, name, status=None, changes=None):
        manifest = make(base, {"metadata.name": name, **(changes or {})})
        self.cluster.seed(manifest, self.name)
        if status:
            status = {"replicaStatuses": {}, **status}
            self.write_status(self.cluster.path(manifest, self.name, named=True), status)
        stored = self.cluster.stored(manifest, self.name)
        owner = {"apiVersion": stored["apiVersion"], "kind": stored["kind"], "name": name}
        return {"ownerReferences": [owner | {"uid": stored["metadata"]["uid"]}], "labels": {JOB_NAME: name}}

    def pods(self, metadata, *phases, gpus=False, node="node", **status):
        for phase in phases:
            container = {"name": "main", "image": "train:1", "resources": GPUS if gpus else {}}
            pod = {
                "metadata": {"generateName": "pod-", **metadata},
                "spec": {"containers": [container], "nodeName": node},
            }
            path = f"/api/v1/namespaces/{self.name}/pods"
            name = self.cluster.admin.post(path, json=pod).raise_for_status().json()["metadata"]["name"]
            self.write_status(f"{path}/{name}", {"phase": phase, **status})

    def write_status(self, path, status):
        answer = self.cluster.admin.patch(f"{path}/status", json={"status": status}, headers=MERGE)
        assert answer.status_code == 200, answer.text


def add_node(cluster):
    room = {"cpu": "64", "memory": "256Gi", "pods": "110", "nvidia.com/gpu": "8"}
    node = {"metadata": {"name": "node"}, "status": {"capacity": room, "allocatable": room}}
    cluster.admin.post("/api/v1/nodes", json=node).raise_for_status()
    cluster.admin.patch("/api/v1/nodes/node", json={"spec": {"taints": None}}, headers=MERGE).raise_for_status()


def add_operator_jobs(ns):
    running, succeeded = condition("Running"), condition("Succeeded")
    ns.pods(ns.job("jax", "running", running, {"Worker.main.resources": GPUS}), "Running", "Running", gpus=True)
    ns.pods(
        ns.job("jax", "clean", succeeded, {"Worker.main.resources": GPUS, "Worker.replicas": 3}),
        "Succeeded",
        "Succeeded",
        gpus=True,
    )
    ns.pods(ns.job("tf", "leaky", succeeded, {"PS.main.resources": GPUS}), "Succeeded", "Running", gpus=True)
    launcher = {JOB_NAME: "leaky", "training.kubeflow.org/operator-name": "mpi-operator"}
    ns.job("mpi-v2", "leaky", condition("Failed"))
    ns.pods({"labels": launcher}, "Running", "Pending", gpus=True)
    ns.job("jax", "fresh")
    of_a_namesake = ns.job("jax", "reborn", running)
    of_a_namesake["ownerReferences"][0]["uid"] = "earlier"
    ns.pods(of_a_namesake, "Running")
    ns.job("jax", "paused", condition("Suspended"), {"spec.runPolicy.suspend": True})
    ns.job("jax", "remote", running, {"spec.runPolicy.managedBy": "kueue.x-k8s.io/multikueue"})
    ns.job("jax", "invalid", condition("Created"), {"Worker.main.imagePullPolicy": "Sometimes"})
    ns.pods(ns.job("jax", "half", running), "Running")
    huge = ns.job("jax", "huge", condition("Created"), {"Worker.main.resources.limits": {"nvidia.com/gpu": "16"}})
    ns.pods(huge, "Pending", "Pending", gpus=True, node=None, conditions=[UNSCHEDULABLE])
    ns.pods({}, "Running", gpus=True)


def add_trainer_jobs(ns):
    waits = {"node.dependsOn": [{"name": "dataset-initializer", "status": "Complete"}], "node.main.resources": GPUS}
    ns.cluster.seed(
        make("torch-runtime", waits | {"dataset-initializer.pod.volumes.0": {"name": "initializer"}}), ns.name
    )
    counts = dict.fromkeys(("active", "failed", "ready", "succeeded", "suspended"), 0)
    for name, phases in (("fetching", ["Running"]), ("fetched", ["Succeeded"])):
        owner = ns.job("trainjob", name, {"jobsStatus": [{"name": "node", **counts}]})
        ns.job("jobset", name, changes={"metadata.ownerReferences": owner["ownerReferences"]})
        ns.pods({"labels": {JOBSET_NAME: name}}, *phases)
    ns.job("trainjob", "orphan", changes={"spec.runtimeRef.name": "gone"})
    ns.job("jobset", "own", condition("Completed"))
    ns.pods({"labels": {JOBSET_NAME: "own"}}, "Running", gpus=True)


def add_queued_jobs(ns):
    """One job fills the quota, and two wait."""
    path, room = f"/api/v1/namespaces/{ns.name}/resourcequotas", {"requests.nvidia.com/gpu": "8"}
    ns.pods(ns.job("jax", "first", condition("Running"), {"Worker.main.resources": GPUS}), *["Running"] * 2, gpus=True)
    ns.job("jax", "second", condition("Created"), {"Worker.main.resources": GPUS})
    ns.cluster.admin.post(path, json={"metadata": {"name": "gpus"}, "spec": {"hard": room}}).raise_for_status()
    ns.write_status(f"{path}/gpus", {"hard": room, "used": room})

    queues = Kind(group="kueue.x-k8s.io", version="v1beta1", name="LocalQueue")
    ns.cluster.serve(queues, small_crd(queues))
    queued = {"metadata.labels": {"kueue.x-k8s.io/queue-name": "gone"}, "spec.runPolicy.suspend": True}
    ns.job("jax", "queued", condition("Suspended"), queued)


@pytest.fixture(scope="module")
def busy(bare_cluster):
    add_node(bare_cluster)
    add_operator_jobs(Namespace(bare_cluster, "vision"))
    add_trainer_jobs(Namespace(bare_cluster, "speech", {"tier": "gold"}))
    add_queued_jobs(Namespace(bare_cluster, "shared"))
    Namespace(bare_cluster, "old-lab").job("tf", "twins", condition("Failed"), {"Chief.replicas": 2})
    (bare_cluster.folder / "scan.yaml").write_text(CONFIG)
    return bare_cluster


def scan(cluster, *arguments, kubeconfig=None):
    return trainguard("scan", "--kubeconfig", kubeconfig or cluster.kubeconfig, "--page-size", "3", *arguments)


def by_title(result):
    return {f"{entry['kind']}/{entry['name']}": entry for entry in json.loads(result.stdout)["results"]}


@pytest.fixture(scope="module")
def everything(busy):
    return scan(busy, "-A", "-o", "json")


def test_each_job_has_its_state_gpus_and_concerns(everything):
    found = {
        title: (entry["state"], entry["gpus"], *(concern["type"] for concern in entry["concerns"]))
        for title, entry in by_title(everything).items()
    }
    assert found == {
        "JAXJob/running": ("Running", 8),
        "JAXJob/clean": ("Succeeded", 12),
        "TFJob/leaky": ("Succeeded", 4, "holds-gpus"),
        "MPIJob/leaky": ("Failed", 0, "failed", "holds-gpus"),
        "JAXJob/fresh": ("Untouched", 0, "untouched"),
        "JAXJob/reborn": ("NoPods", 0, "pods-absent"),
        "JAXJob/paused": ("Suspended", 0),
        "JAXJob/remote": ("Running", 0),
        "JAXJob/invalid": ("NoPods", 0, "pods-absent"),
        "JAXJob/half": ("Incomplete", 0, "pods-absent"),
        "JAXJob/huge": ("Pending", 32, "pods-pending"),
        "TrainingRuntime/demo": (None, None),
        "TrainJob/fetching": ("Running", 8),
        "TrainJob/fetched": ("Incomplete", 8, "pods-absent"),
        "TrainJob/orphan": ("Untouched", None, "untouched"),
        "JobSet/own": ("Succeeded", 0, "holds-gpus"),
        "TFJob/twins": ("Failed", 0, "failed"),
        "JAXJob/first": ("Running", 8),
        "JAXJob/second": ("NoPods", 8, "pods-absent"),
        "JAXJob/queued": ("Suspended", 0, "pods-absent"),
    }
    assert (everything.returncode, json.loads(everything.stdout)["idleGpus"]) == (1, 16)
    assert ["is not installed" in line for line in everything.stderr.splitlines()] == [True]


def test_a_cause_is_given_where_a_rule_knows_it(everything):
    causes = {
        title: [cause.rpartition("[")[2].rstrip("]") for concern in entry["concerns"] for cause in concern["causes"]]
        for title, entry in by_title(everything).items()
    }
    assert {title: rules for title, rules in causes.items() if rules} == {
        "TFJob/twins": ["two-chiefs"],
        "JAXJob/invalid": ["pull-policy-unknown"],
        "JAXJob/huge": ["no-node-fits"],
        "TrainJob/orphan": ["runtime-missing"],
        "JAXJob/second": ["quota-full"],
        "JAXJob/queued": ["queue-missing"],
    }


def test_the_cluster_is_not_held_against_a_finished_job_nor_a_jobs_own_pods_against_it(everything):
    entries = by_title(everything)
    assert entries["JAXJob/first"]["findings"] == entries["JAXJob/clean"]["findings"] == []


def test_the_json_keeps_the_keys_of_earlier_releases(everything):
    report, job = json.loads(everything.stdout), by_title(everything)["JAXJob/huge"]
    for value, keys in (
        (report, "results summary namespaces idleGpus errors notes"),
        (job, "namespace kind name allowed patch findings wouldDeny ageSeconds state gpus heldGpus pods concerns"),
        (job["concerns"][0], "type message causes"),
        (report["summary"][0], "namespace effect rule objects"),
        (
            report["namespaces"][0],
            "namespace mode objects unfinished gpus idleGpus wouldDeny wouldDenyUnfinished rules",
        ),
    ):
        assert value.keys() >= set(keys.split())


def test_the_text(busy):
    text = scan(busy, "-A").stdout
    rows = {tuple(line.split()[:2]): line.split()[2:] for line in reversed(text.splitlines())}
    state, age, *rest = rows["vision", "JAXJob/running"]
    assert (state, age[-1] in "sm", rest) == ("Running", True, ["8", "2/2", "ok"])
    assert "still hold GPUs, 16 in all" in text
    assert "vision JAXJob/huge: 2 pods Pending (Unschedulable: 0/1 nodes fit)\n    likely cause: spec." in text
    # Every job would get the annotation, but none would behave differently.
    assert "default-termination-policy" not in text


def test_the_summary_says_what_enforce_would_deny_in_any_mode(busy):
    result = scan(busy, "-A", "-o", "json", "--config", busy.folder / "scan.yaml")
    rows = {row["namespace"]: row for row in json.loads(result.stdout)["namespaces"]}
    assert {name: (row["mode"], row["wouldDeny"], row["rules"]) for name, row in rows.items()} == {
        "old-lab": ("exempt", 0, {}),
        "shared": ("audit", 0, {}),
        "speech": ("enforce", 3, {"max-gpus": 2, "runtime-missing": 1}),
        "vision": ("audit", 2, {"max-gpus": 1, "pull-policy-unknown": 1}),
    }
    huge = by_title(result)["JAXJob/huge"]
    assert (huge["allowed"], huge["wouldDeny"]) == (True, True)


def test_filters(busy):
    unfinished = scan(busy, "-n", "speech", "--unfinished", "-o", "json")
    assert sorted(by_title(unfinished)) == ["TrainJob/fetched", "TrainJob/fetching", "TrainJob/orphan"]
    one_rule = scan(busy, "-A", "--rule", "two-chiefs")
    assert "old-lab TFJob/twins: spec.tfReplicaSpecs.Chief.replicas" in one_rule.stdout
    assert ("vision" in one_rule.stdout, "and selected 1:" in one_rule.stdout, one_rule.returncode) == (False, True, 1)
    none = scan(busy, "-A", "--rule", "two-chiefs", "--rule", "retries-unbounded", "--unfinished")
    assert (none.returncode, "retries-unbounded is turned off" in none.stderr) == (0, True)
    misspelt = scan(busy, "--rule", "two-chief")
    assert (misspelt.returncode, 'did you mean "two-chiefs"' in misspelt.stderr) == (2, True)


def test_rights_to_kubeflows_kinds_alone_cost_only_notes(busy):
    kinds = "tfjobs,jaxjobs,mpijobs,trainjobs,trainingruntimes"
    busy.kubectl("create", "clusterrole", "reader", "--verb=get,list", f"--resource={kinds}")
    busy.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount=vision:default")
    result = scan(busy, "-A", "-o", "json", kubeconfig=busy.kubeconfig_for(busy.token_of("vision", "default")))

    assert (result.returncode, {line.split()[0] for line in result.stderr.splitlines()}) == (1, {"note:"})
    assert result.stderr.count("pods could not be listed") == 1
    entries = by_title(result)
    assert [entries[f"JAXJob/{name}"]["state"] for name in ("half", "fresh")] == ["Running", "Untouched"]
    assert {concern["type"] for entry in entries.values() for concern in entry["concerns"]} == {"untouched", "failed"}


def test_a_namespaces_labels_are_read_for_config_and_check(busy):
    options = ["--kubeconfig", busy.kubeconfig, "-n", "speech"]
    assert "maxGpus: 4" in trainguard("config", busy.folder / "scan.yaml", *options).stdout
    job = json.dumps(make("jax", {"Worker.main.resources": GPUS}))
    result = trainguard("check", "-", "--config", busy.folder / "scan.yaml", *options, stdin=job)
    assert (result.returncode, "[max-gpus]" in result.stdout) == (1, True)
