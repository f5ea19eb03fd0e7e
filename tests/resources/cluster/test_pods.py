"""The pods that are built for the cluster, and when it is asked about them."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.support.examples import kind_of, make, role
from tests.support.paths import DATA
from tests.support.strategies import RICH_OBJECTS, RICH_RUNTIMES, damaged
from trainguard.engine.subjects import subjects_of
from trainguard.policy import Policy
from trainguard.resources.cluster.pods import built_pods, pod_sets_to_check
from trainguard.resources.cluster.rehearsals import MAX_REHEARSALS, Rehearsal, known_pod, rehearsal_questions
from trainguard.resources.kinds import MULTIKUEUE, RUNTIMES
from trainguard.resources.questions import Answers
from trainguard.resources.submissions import read_submission
from trainguard.resources.workloads import Workload

LABEL = "training.kubeflow.org/"


def subject(manifest, runtime=None, old=None, namespace="team", answers=None):
    source, old_source = json.dumps(manifest).encode(), old and json.dumps(old).encode()
    submission = read_submission(kind_of(manifest), source, old_source, namespace)
    fetched = json.dumps(runtime).encode()
    known = Answers({submission.reference: fetched, **(answers or {})})
    *_, (_, model, context) = subjects_of(submission, Policy(), fetched, known)
    return model, context


def pods(manifest, runtime=None, **options):
    return {pod_set.name: built.pod for pod_set, built in built_pods(*subject(manifest, runtime, **options)).items()}


def names(entries):
    return [entry["name"] for entry in entries]


def checked(manifest, **options):
    return [pod_set.name for pod_set in pod_sets_to_check(*subject(manifest, **options))]


@pytest.mark.parametrize("path", sorted((DATA / "observed").glob("*.yaml")), ids=lambda path: path.stem)
def test_a_roles_pod_is_the_first_that_the_operator_made(path):
    manifest = yaml.safe_load(path.read_text())
    observed = {pod["name"]: pod for pod in json.loads(path.with_suffix(".json").read_text())["pods"]}
    for pod in pods(manifest, namespace=manifest["metadata"]["namespace"]).values():
        prefix = pod["metadata"]["generateName"]
        real = observed.get(prefix + "0") or observed[prefix.rstrip("-")]
        values = {entry["name"]: entry.get("value") or None for entry in pod["spec"]["containers"][0].get("env", [])}
        assert values == {
            name: value if isinstance(value, str) and value and value[0] != "<" else None
            for name, value in real["env"].items()
        }
        assert pod["spec"]["restartPolicy"] == real["restartPolicy"]


def test_the_training_operators_additions():
    built = pods(make("pytorch", {"Worker.template.metadata.labels": {"team": "vision"}}))
    assert built["Worker"]["metadata"]["labels"] == {
        "team": "vision",
        f"{LABEL}operator-name": "pytorchjob-controller",
        f"{LABEL}job-name": "demo",
        f"{LABEL}replica-type": "worker",
        f"{LABEL}replica-index": "0",
    }
    assert built["Master"]["metadata"]["labels"][f"{LABEL}job-role"] == "master"
    assert built["Master"]["spec"]["containers"][0]["ports"] == [{"name": "pytorchjob-port", "containerPort": 23456}]
    assert [names(pod["spec"].get("initContainers", [])) for pod in built.values()] == [[], ["init-pytorch"]]
    assert "initContainers" not in pods(make("pytorch", {"Master": None}))["Worker"]["spec"]


@pytest.mark.parametrize("base", ["mpi-v1", "mpi-v2"])
def test_an_mpi_job_has_the_volumes_of_its_kind(base):
    for name, pod in pods(make(base)).items():
        expected = sorted(kind_of(make(base)).added_volumes[name])
        assert sorted(names(pod["spec"]["volumes"])) == expected
        assert sorted(names(pod["spec"]["containers"][0]["volumeMounts"])) == expected


def test_a_jobsets_additions():
    exclusive = {f"alpha.jobset.sigs.k8s.io/{key}": "rack" for key in ("exclusive-topology", "node-selector")}
    changes = {
        "metadata.annotations": exclusive,
        "spec.volumeClaimPolicies": [{"templates": [{"metadata": {"name": name}} for name in ("data", "unused")]}],
        "workers.main.volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    pod = pods(make("jobset", changes))["workers"]
    assert pod["spec"]["volumes"] == [{"name": "data", "persistentVolumeClaim": {"claimName": "data-demo"}}]
    assert pod["spec"]["nodeSelector"] == {"alpha.jobset.sigs.k8s.io/namespaced-job": "team_demo-workers-0"}
    assert [pod["spec"][key] for key in ("restartPolicy", "hostname", "subdomain")] == [
        "OnFailure",
        "demo-workers-0-0",
        "demo",
    ]
    assert pod["metadata"]["labels"]["jobset.sigs.k8s.io/replicatedjob-name"] == "workers"
    assert pod["metadata"]["labels"]["batch.kubernetes.io/job-name"] == "demo-workers-0"


PATCH = {
    "nodeSelector": {"zone": "a"},
    "tolerations": [{"key": "new", "operator": "Exists"}],
    "volumes": [{"name": "data", "emptyDir": {"sizeLimit": "1Gi"}}, {"name": "more", "emptyDir": {}}],
    "containers": [{"name": "node", "securityContext": {"runAsUser": 1}}, {"name": "misspelt"}],
}
TARGET = {"targetJobs": [{"name": "node"}]}
STEP_PATCH = {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": {"spec": PATCH}}}}]}


@pytest.mark.parametrize(
    "patches",
    [
        {"spec.podSpecOverrides": [TARGET | PATCH]},
        {"spec.podTemplateOverrides": [TARGET | {"spec": PATCH}]},
        {"spec.runtimePatches": [{"manager": "a.b/c", "trainingRuntimeSpec": {"template": {"spec": STEP_PATCH}}}]},
    ],
)
def test_each_generation_of_patches_is_a_strategic_merge(patches):
    own = {
        "node.pod.nodeSelector": {"pool": "gpu"},
        "node.pod.tolerations": [{"key": "old", "operator": "Exists"}],
        "node.pod.volumes": [{"name": "data", "emptyDir": {"medium": "Memory"}}],
        "node.main.securityContext": {"privileged": True},
    }
    spec = pods(make("trainjob", patches), make("torch-runtime", own))["node"]["spec"]
    assert spec["nodeSelector"] == {"pool": "gpu", "zone": "a"}
    assert spec["tolerations"] == PATCH["tolerations"]
    assert [volume["emptyDir"] for volume in spec["volumes"]] == [{"medium": "Memory", "sizeLimit": "1Gi"}, {}]
    assert [c["securityContext"] for c in spec["containers"]] == [{"privileged": True, "runAsUser": 1}]
    assert "targetJobs" not in spec


def test_a_trainjobs_settings_reach_their_steps():
    secret = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}}
    trainer = {"numNodes": 2, "image": "mine:2", "env": [secret], "resourcesPerNode": {"limits": {"cpu": 2}}}
    dataset = {"storageUri": "hf://a/b", "secretRef": {"name": "hub"}}
    job = make("trainjob", {"spec.trainer": trainer, "spec.initializer.dataset": dataset})
    built = pods(job, make("torch-runtime", {"node.main.resources": {"limits": {"memory": "1Gi"}}}))
    (node,), (initializer,) = (built[name]["spec"]["containers"] for name in ("node", "dataset-initializer"))
    assert (node["image"], node["resources"]["limits"]) == ("mine:2", {"memory": "1Gi", "cpu": 2})
    assert node["env"][:2] == [secret, {"name": "PET_NNODES", "value": "2"}]
    assert node["ports"] == [{"containerPort": 29500}]
    assert initializer["env"][0] == {"name": "STORAGE_URI", "value": "hf://a/b"}
    assert initializer["envFrom"] == [{"secretRef": {"name": "hub"}}]


@pytest.mark.parametrize(
    "runtime", [make("mpi-runtime"), make("torch-runtime", {"spec.mlPolicy": {"flux": {}}})], ids=["mpi", "flux"]
)
def test_plugins_add_their_volumes(runtime):
    built = built_pods(*subject(make("trainjob"), runtime))
    assert any(step.plugin_volumes for step in built)
    for step, (_, pod) in built.items():
        volumes = names(pod["spec"]["volumes"])
        assert set(step.plugin_volumes) <= set(volumes)
        assert sorted(names(pod["spec"]["containers"][0]["volumeMounts"])) == sorted(volumes)


def test_a_list_of_very_many_hosts_is_not_built():
    assert len(json.dumps(pods(make("tf", {"Worker.replicas": 2**31 - 1})))) < 5000


def test_when_the_cluster_is_consulted():
    finished = {"status.conditions": [{"type": "Succeeded", "status": "True"}]}
    assert checked(make("tf")) == ["Chief", "Worker", "PS"]
    assert checked(make("tf", {"PS.replicas": 0})) == ["Chief", "Worker"]
    assert checked(make("tf", {"spec.runPolicy.managedBy": MULTIKUEUE})) == []
    assert checked(make("tf", finished)) == []
    assert checked(make("tf"), namespace="") == []
    assert checked(make("tf", {"Worker.replicas": 5, "spec.runPolicy.suspend": True}), old=make("tf")) == []
    # No view reads this field.
    assert checked(make("tf", {"PS.pod.hostPID": True}), old=make("tf")) == ["PS"]
    update = {"runtime": make("torch-runtime"), "old": make("trainjob")}
    assert checked(make("trainjob", {"spec.suspend": True}), **update) == []
    assert checked(make("trainjob", {"spec.trainer.image": "other:1"}), **update) == ["node"]


def test_identical_pod_sets_share_a_rehearsal_but_not_their_labels():
    (question,) = set(rehearsal_questions(*subject(make("tf"))))
    stored = json.loads(question.pod)
    stored["metadata"]["labels"]["injected"] = "yes"
    job, context = subject(make("tf"), answers={question: Rehearsal(stored)})
    pod, is_rehearsed = known_pod(job, job.known_roles["PS"], context)
    assert is_rehearsed
    assert pod["metadata"]["labels"] == pods(make("tf"))["PS"]["metadata"]["labels"] | {"injected": "yes"}
    job, context = subject(make("tf"))
    assert known_pod(job, job.known_roles["PS"], context) == (pods(make("tf"))["PS"], False)


def test_one_review_rehearses_only_so_many():
    roles = {f"extra{i}": role() | {"template": role(f"c{i}")["template"]} for i in range(900)}
    assert len(set(rehearsal_questions(*subject(make("tf", {"spec.tfReplicaSpecs": roles}))))) == MAX_REHEARSALS


_JOBS = [manifest for manifest in RICH_OBJECTS if kind_of(manifest) not in (None, *RUNTIMES)]


@given(st.sampled_from(_JOBS).flatmap(lambda m: st.tuples(st.just(m), damaged(m))), st.sampled_from(RICH_RUNTIMES))
def test_building_survives_any_value_and_changes_nothing(pair, runtime):
    sound, manifest = pair
    if not isinstance(manifest, dict) or kind_of(sound) is not kind_of({"apiVersion": 0, "kind": 0} | manifest):
        return
    workload, context = subject(manifest, runtime, old=sound)
    if isinstance(workload, Workload):
        before = json.dumps(context.document)
        assert len(built_pods(workload, context)) == len(workload.pod_sets)
        rehearsal_questions(workload, context)
        assert json.dumps(context.document) == before
