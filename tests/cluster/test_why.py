"""`why` against a real API server, scheduler and Job controller. The tests write what kubelets and operators would."""

import json
import time
from pathlib import Path

import pytest

from harness import furnishing
from harness.crds import KUEUE, small_crd
from harness.evidence import RUNS, SAMPLES, Scene, documents_of, headers_of, scene_of
from harness.examples import BASES, make
from harness.paths import TRAINGUARD, find_tool
from harness.processes import end, free_port, run, start, wait_for
from harness.staging import Stage
from tests.support.checking import run_command
from tests.support.diagnosing import answer_of, assert_as_expected, run_why, told, verdict
from tests.support.runs import IS_FULL
from trainguard.cli.scan import scan
from trainguard.resources.kinds import JOBSET, Kind

RAISED = "Traceback (most recent call last):\nKeyError: 'label'\n"
LOST = "RuntimeError: [gloo/pair.cc:553] Connection closed by peer [{}]:54170.\n"
# The one that is left out needs pods that were created minutes ago.
AGELESS = [path for path in SAMPLES if path.stem != "pending-no-scheduler"]
MASTER, FIRST, SECOND = "demo-master-0", "demo-worker-0", "demo-worker-1"


@pytest.fixture(scope="module")
def stage(bare_cluster):
    furnishing.serve_queues(bare_cluster)
    workloads = Kind(group=KUEUE, version="v1beta2", name="Workload")
    bare_cluster.serve(workloads, small_crd(workloads))
    bare_cluster.serve(JOBSET)
    with Stage(bare_cluster) as running:
        running.add_node("gpu-0")
        yield running


def options(stage, namespace, kubeconfig=None):
    return ["--kubeconfig", kubeconfig or stage.cluster.kubeconfig, "-n", namespace]


def ask(stage, namespace, *arguments, name="demo", kubeconfig=None):
    return answer_of(name, *options(stage, namespace, kubeconfig), *arguments)


def crashed():
    lost = LOST.format("127.0.1.12")
    return Scene().end(MASTER, 1, lost, 70).end(FIRST, 1, lost, 65).end(SECOND, 1, RAISED)


def reader(stage, namespace, resources, verbs="get,list"):
    """The kubeconfig of a user with only these rights."""
    cluster = stage.cluster
    cluster.kubectl("create", "role", "-n", namespace, "reader", f"--verb={verbs}", f"--resource={resources}")
    cluster.kubectl(
        "create", "rolebinding", "-n", namespace, "reader", "--role=reader", f"--serviceaccount={namespace}:default"
    )
    return cluster.kubeconfig_for(cluster.token_of(namespace, "default"))


@pytest.mark.parametrize("path", AGELESS if IS_FULL else AGELESS[::3], ids=lambda path: path.stem)
def test_a_sample_gets_its_answer_live_and_again_from_the_saved_file(stage, path, tmp_path):
    live = ask(stage, stage.load(documents_of(path)), "--save", tmp_path / "saved.yaml")
    assert_as_expected(live, headers_of(path), path.stem.startswith("ok-"))
    assert answer_of("-f", tmp_path / "saved.yaml") == live


@pytest.mark.parametrize("path", RUNS if IS_FULL else RUNS[::4], ids=lambda path: path.stem)
def test_the_logs_that_are_read_of_a_real_run_are_enough(stage, path):
    live = ask(stage, stage.load(scene_of(path).documents()))
    assert_as_expected(live, headers_of(path), path.stem.startswith("ok-"))


@pytest.mark.parametrize("base", [base for base in BASES if "runtime" not in base])
def test_every_kind(stage, base):
    scene = Scene(base)
    stage.requests.clear()
    assert (verdict(ask(stage, stage.load(scene.documents()))), stage.requests) == (("healthy", None), [])
    host, pod = list(scene.pods.items())[-1]
    answer = ask(stage, stage.load(scene.end(host, 1, RAISED).documents()))
    assert (verdict(answer), "KeyError" in told(answer)) == (("failing", pod["metadata"]["name"]), True)


def test_two_kinds_share_a_name(stage):
    namespace = stage.load(Scene("tf").documents(), stage.load(Scene("jobset").documents()))
    stage.cluster.seed(make("jax"), namespace)
    result = run_why("demo", *options(stage, namespace))
    assert (result.exit_code, sorted(result.stderr.partition("give one of ")[2].strip().split(", "))) == (
        2,
        ["jaxjob/demo", "jobset/demo", "tfjob/demo"],
    )
    for name in ("tfjob/demo", "TFJob/demo", "tfjobs.kubeflow.org/demo"):
        assert ask(stage, namespace, name=name)["summary"].startswith("TFJob demo is running in 4 pods")
    assert "2 pods not yet created" in ask(stage, namespace, name="jaxjob/demo")["summary"]


@pytest.mark.parametrize(
    ("name", "says"),
    [("absent", 'no training job "absent"'), ("pod/demo", "no kind of training job"), ("..", "no training job")],
)
def test_a_name_that_is_no_jobs(stage, name, says):
    result = run_why(name, *options(stage, "default"))
    assert (result.exit_code, says in result.stderr) == (2, True)


def test_no_cluster_is_a_clear_error(stage):
    for kubeconfig, says in (
        (stage.cluster.kubeconfig_for("x", f"https://127.0.0.1:{free_port()}"), "could not be reached"),
        (stage.cluster.kubeconfig_for("wrong"), "401"),
    ):
        result = run_why("demo", "--kubeconfig", kubeconfig)
        assert (result.exit_code, says in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("resources", "culprit", "unread"),
    [
        ("pytorchjobs,pods,pods/log,events", SECOND, []),
        ("pytorchjobs,pods,pods/log", SECOND, ["events"]),
        ("pytorchjobs,pods,events", None, ["logs"]),
        ("pytorchjobs", None, ["pods", "events"]),
    ],
)
def test_it_goes_on_without_what_is_forbidden(stage, resources, culprit, unread, tmp_path):
    namespace = stage.load(crashed().condition("Failed", 50).documents())
    answer = ask(stage, namespace, "--save", tmp_path / "saved.yaml", kubeconfig=reader(stage, namespace, resources))
    assert verdict(answer) == ("failed", culprit)
    notes = [note.partition(":")[0].split() for note in answer["notes"] if "forbidden" in note]
    assert [word for words in notes for word in words if word in ("pods", "events", "logs")] == unread
    assert answer_of("-f", tmp_path / "saved.yaml") == answer


def test_a_namespaces_user_gets_no_note_on_sources_that_could_not_explain_a_crash(stage):
    secret = {"Worker.main.envFrom": [{"secretRef": {"name": "hub"}}]}
    namespace = stage.load(Scene(changes=secret).end(FIRST, 1, RAISED).log(MASTER, "").log(SECOND, "").documents())
    kubeconfig = reader(stage, namespace, "pytorchjobs,pods,pods/log,events,jobs,jobsets,workloads,namespaces")
    result = run_why("demo", *options(stage, namespace, kubeconfig))
    assert ("KeyError" in result.stdout, result.stderr) == (True, "")


def test_secrets_are_never_read(stage):
    secret = {"Worker.main.envFrom": [{"secretRef": {"name": "hub"}}]}
    namespace = stage.load(Scene(changes=secret).pend(FIRST, "CreateContainerConfigError").documents())
    result = run_why("demo", *options(stage, namespace, reader(stage, namespace, "pytorchjobs,pods")))
    assert ("nodes could not be used" in result.stderr, "secrets" in result.stderr) == (True, False)


def test_a_forbidden_job_is_not_called_absent(stage):
    namespace = stage.load(crashed().documents())
    result = run_why("demo", *options(stage, namespace, reader(stage, namespace, "pods")))
    assert (result.exit_code, "forbidden" in result.stderr) == (2, True)


def test_as_a_plugin_of_kubectl(stage):
    namespace, cluster = stage.load(crashed().documents()), stage.cluster
    config = json.loads(cluster.kubeconfig.read_text())
    config["contexts"].append({"name": "team", "context": {"cluster": "test", "user": "test", "namespace": namespace}})
    (kubeconfig := cluster.folder / "two-contexts").write_text(json.dumps(config))
    for words in (["why", "demo", "--context", "team"], [f"-n={namespace}", "why", "-otext", "pytorchjob/demo"]):
        command = [find_tool("kubectl"), "trainguard", *words]
        result = run(*command, PATH=str(Path(TRAINGUARD).parent), KUBECONFIG=str(kubeconfig))
        assert (result.returncode, f"Cause: {SECOND} raised an error." in result.stdout) == (1, True), result.stderr


def test_among_many_pods_the_echoes_lead_to_the_root_within_fifty_logs(stage):
    scene = Scene(changes={"Worker.replicas": 70})
    address = {host: pod["status"]["podIP"] for host, pod in scene.pods.items()}
    for host in scene.pods:
        scene.end(host, 1, LOST.format(address["demo-worker-68"]))
    scene.log("demo-worker-68", LOST.format(address["demo-worker-67"])).log("demo-worker-67", RAISED)
    namespace = stage.load(scene.documents())
    stage.requests.clear()
    answer = ask(stage, namespace)
    assert (verdict(answer), answer["echoes"]) == (("failing", "demo-worker-67"), 70)
    assert len(stage.requests) <= 50


@pytest.mark.parametrize(
    "log",
    [("x" * 5000 + "\n") * 600 + RAISED, "\r 1%|#" * 300_000 + "\n" + RAISED, "\udcff\0\x1b[2J\n" + RAISED],
    ids=["long lines", "a progress bar", "bytes"],
)
def test_the_end_of_an_odd_log_is_read(stage, log, tmp_path):
    answer = ask(stage, stage.load(Scene().end(FIRST, 1, log).documents()), "--save", tmp_path / "saved.yaml")
    assert "KeyError: 'label'" in told(answer)
    assert answer_of("-f", tmp_path / "saved.yaml") == answer


def test_a_log_that_is_gone_is_no_error(stage):
    gone = "unable to retrieve container logs for containerd://1"
    answer = ask(stage, stage.load(Scene().end(FIRST, 1, gone).documents()))
    assert (verdict(answer), gone in told(answer), len(answer["notes"])) == (("failing", FIRST), False, 1)


def test_the_saved_file_has_no_secret_and_nothing_of_other_jobs(stage, tmp_path):
    scene = Scene(changes={"Worker.main.env": [{"name": "HF_TOKEN", "value": "plum-river-7"}]})
    scene.pods[SECOND]["spec"]["containers"][0]["env"] = [{"name": "DB_PASSWORD", "value": "added-by-a-webhook"}]
    namespace = stage.load(scene.end(FIRST, 1, "OSError: plum-river-7 added-by-a-webhook refused").documents())
    other = Scene(changes={"metadata.name": "demo-2"}).event("demo-2-worker-0", "Evicted", "of another job")
    stage.load(other.documents(), namespace)
    assert "OSError: *** *** refused" in told(ask(stage, namespace, "--save", tmp_path / "saved.yaml"))
    saved = (tmp_path / "saved.yaml").read_text()
    assert [word for word in ("plum-river", "added-by", "demo-2", "managedFields") if word in saved] == []


def test_kueues_rules_say_why_a_suspended_job_is_never_admitted(stage):
    namespace = stage.cluster.new_namespace()
    queued = {"metadata.labels": {f"{KUEUE}/queue-name": "gone"}, "spec.runPolicy.suspend": True}
    stage.cluster.seed(make("pytorch", queued), namespace)
    answer = ask(stage, namespace)
    assert (answer["state"], answer["causes"][0]["findings"][0].endswith("[queue-missing]")) == ("waiting", True)


def test_scan_gives_the_same_cause_without_logs_and_points_to_why(stage):
    namespace = stage.load(crashed().end(SECOND, 137, reason="OOMKilled").documents())
    stage.load(
        Scene(changes={"metadata.name": "over"}).end("over-worker-0", 3).condition("Failed", 50).documents(), namespace
    )
    stage.load(Scene(changes={"metadata.name": "sound"}).documents(), namespace)
    stage.requests.clear()
    report = json.loads(run_command(scan, ".", *options(stage, namespace), "-o", "json").stdout)
    assert {
        r["name"]: [(c["type"], c["message"].partition(" (")[0]) for c in r["concerns"]] for r in report["results"]
    } == {
        "demo": [("failing", f"{SECOND} ran out of memory and was OOMKilled")],
        "over": [("failed", "over-worker-0 exited with code 3")],
        "sound": [],
    }
    assert "`trainguard why NAME" in run_command(scan, ".", *options(stage, namespace)).stdout
    assert stage.requests == []


@pytest.fixture(scope="module")
def controlled(stage, kube_scheduler):
    """From here on, batch Jobs get their pods from the real controller, and their Nodes from the real scheduler."""
    if not (manager := find_tool("kube-controller-manager")):
        pytest.skip("no kube-controller-manager")
    flags = [
        f"--kubeconfig={stage.cluster.kubeconfig}",
        "--secure-port=0",
        "--leader-elect=false",
        "--kube-api-qps=500",
    ]
    commands = [[kube_scheduler], [manager, "--controllers=job"]]
    processes = [start([*command, *flags], stage.cluster.folder / "controllers.log") for command in commands]
    yield
    for process in processes:
        end(process)


def submit(stage, changes, namespace=None):
    cluster, namespace = stage.cluster, namespace or stage.cluster.new_namespace()
    jobset = make(
        "jobset",
        {"workers.template.spec.completionMode": "Indexed", "workers.pod.restartPolicy": "Never"} | changes,
    )
    cluster.seed(jobset, namespace)
    owner = {key: jobset[key] for key in ("apiVersion", "kind")} | {"name": "demo", "controller": True}
    owner["uid"] = cluster.stored(jobset, namespace)["metadata"]["uid"]
    job = jobset["spec"]["replicatedJobs"][0]["template"] | {"apiVersion": "batch/v1", "kind": "Job"}
    job["spec"]["template"]["metadata"] = {"labels": {"jobset.sigs.k8s.io/jobset-name": "demo"}}
    furnishing.add(cluster, job | {"metadata": {"name": "demo-workers-0", "ownerReferences": [owner]}}, namespace)
    return namespace


def started(stage, namespace):
    """Once both pods have a Node, they run. Returns their paths."""
    path = f"/api/v1/namespaces/{namespace}/pods"

    def bound():
        pods = stage.cluster.admin.get(path, params={"fieldSelector": "spec.nodeName!="}).json()["items"]
        return len(pods) == 2 and [f"{path}/{pod['metadata']['name']}" for pod in pods]

    for pod in (pods := wait_for(bound)):
        report(stage, pod, "Running", {"running": {"startedAt": Scene().ago(0)}})
    return pods


def report(stage, pod, phase, state, **fields):
    container = {"name": "trainer", "image": "train:1", "imageID": "", "ready": True, "restartCount": 0}
    status = {"phase": phase, "containerStatuses": [container | {"state": state} | fields]}
    furnishing.merge(stage.cluster, f"{pod}/status", {"status": status})


def once_it_says(stage, namespace, words):
    answers = []

    def has_said():
        time.sleep(0.2)
        answers.append(ask(stage, namespace))
        return words in told(answers[-1])

    try:
        wait_for(has_said, 20)
    except AssertionError:
        pytest.fail(str(answers[-1]))
    return answers[-1]


@pytest.mark.parametrize(
    ("changes", "says", "rules"),
    [
        (
            {"workers.main.resources.limits": {"nvidia.com/gpu": 16}},
            "Insufficient nvidia.com/gpu",
            ["[no-node-fits]"],
        ),
        (
            {"workers.pod.volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]},
            '"data" not found',
            ["[claim-missing]"],
        ),
        (
            {"workers.pod.serviceAccountName": "trainer"},
            'serviceaccount "trainer" not found',
            [],
        ),
    ],
    ids=["no node", "no claim", "no account"],
)
def test_pods_that_never_start(stage, controlled, changes, says, rules):
    answer = once_it_says(stage, submit(stage, changes), says)
    assert answer["state"] == "waiting"
    assert [finding.rpartition(" ")[2] for finding in answer["causes"][0]["findings"]] == rules


def test_a_scheduling_gate_is_an_ordinary_wait(stage, controlled):
    namespace = submit(stage, {"workers.pod.schedulingGates": [{"name": "example.com/turn"}]})
    assert once_it_says(stage, namespace, "2 pods held by a scheduling gate")["causes"] == []


def test_the_first_failure_ends_the_job(stage, controlled):
    namespace = submit(stage, {"workers.template.spec.backoffLimit": 0})
    survivor, culprit = started(stage, namespace)
    assert verdict(ask(stage, namespace)) == ("healthy", None)
    name = culprit.rpartition("/")[2]
    stage.logs[f"{namespace}/{name}/trainer"] = {"current": RAISED}
    report(stage, culprit, "Failed", {"terminated": {"exitCode": 1, "finishedAt": Scene().ago(0)}})
    wait_for(lambda: "deletionTimestamp" in stage.cluster.admin.get(survivor).json()["metadata"])
    answer = ask(stage, namespace)
    assert ([cause["pod"] for cause in answer["causes"]], "KeyError" in told(answer)) == ([name], True)


def test_restarts_in_place_end_the_job_and_take_its_logs(stage, controlled):
    namespace = submit(stage, {"workers.template.spec.backoffLimit": 2, "workers.pod.restartPolicy": "OnFailure"})
    pods = started(stage, namespace)
    report(stage, pods[1], "Running", {"waiting": {"reason": "CrashLoopBackOff"}}, restartCount=2)
    for pod in pods:
        wait_for(lambda pod=pod: "deletionTimestamp" in stage.cluster.admin.get(pod).json()["metadata"])
        stage.cluster.admin.delete(pod, params={"gracePeriodSeconds": 0})
    failed = Scene("jobset").condition("Failed", 0, "FailedJobs").job
    furnishing.merge(
        stage.cluster, f"{stage.cluster.path(failed, namespace, True)}/status", {"status": failed["status"]}
    )
    answer = once_it_says(stage, namespace, "BackoffLimitExceeded")
    assert (verdict(answer), "their logs are gone" in told(answer)) == (("failed", None), True)


def test_a_pod_is_preempted(stage, controlled):
    stage.add_node("contested")
    place = {"nodeSelector": {"kubernetes.io/hostname": "contested"}}
    half = {"limits": {"cpu": 48}}
    namespace = submit(stage, {"workers.pod.nodeSelector": place["nodeSelector"], "workers.main.resources": half})
    pods = started(stage, namespace)
    spec = place | {
        "priorityClassName": "system-cluster-critical",
        "containers": [{"name": "a", "image": "a", "resources": half}],
    }
    furnishing.add(stage.cluster, furnishing.named("Pod", "urgent", spec=spec), namespace)
    culprit = once_it_says(stage, namespace, "was preempted")["causes"][0]["pod"]
    [victim] = [pod for pod in pods if pod.endswith(culprit)]
    stage.cluster.admin.delete(victim, params={"gracePeriodSeconds": 0}).raise_for_status()
    wait_for(lambda: stage.cluster.admin.get(victim).status_code == 404)
    answer = ask(stage, namespace)
    assert (verdict(answer), "Preempted by" in told(answer)) == (("failing", culprit), True)
