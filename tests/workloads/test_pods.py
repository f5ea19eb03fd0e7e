"""The pods that the adapters build, and when the cluster is asked about them."""

import itertools
import json

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness.examples import kind_of, make, role
from harness.paths import DATA
from tests.support.strategies import RICH_OBJECTS, RICH_RUNTIMES, damaged
from trainguard.context import Context
from trainguard.engine import admit, walk
from trainguard.findings import Problem
from trainguard.kube.pods import PodSpec
from trainguard.plan import plan_of
from trainguard.policy import Policy
from trainguard.queries.dry_run import MAX_DRY_RUNS, DryRun, Rehearsal
from trainguard.reports.plan import plan_json
from trainguard.resources.kinds import JOBSET, MULTIKUEUE, RUNTIMES
from trainguard.resources.replicas import Replicated
from trainguard.resources.schema import shape_at
from trainguard.resources.submissions import read_submission
from trainguard.rules.registry import WARN, Rule
from trainguard.workloads import resolve
from trainguard.workloads.base import PodSet

LABEL = "training.kubeflow.org/"
ADDED_VOLUMES = {
    "v1": {"Launcher": ["mpi-job-config", "mpi-job-kubectl"], "Worker": ["mpi-job-config"]},
    "v2beta1": {"Launcher": ["mpi-job-config", "ssh-auth"], "Worker": ["ssh-auth"]},
}


def context_of(manifest, runtime=None, old=None, namespace="team"):
    def outcome(value):
        submission = read_submission(kind_of(value), json.dumps(value).encode(), None, namespace)
        return resolve(submission.new, runtime and read_submission(kind_of(runtime), json.dumps(runtime).encode()).new)

    return Context(Policy(), namespace, outcome(manifest), old and outcome(old))


def as_json(view):
    return json.loads(msgspec.json.encode(view))


def pods(manifest, runtime=None, **options):
    return {each.name: as_json(each.first_pod) for each in context_of(manifest, runtime, **options).workload.pod_sets}


def names(entries):
    return [entry["name"] for entry in entries]


def checked(manifest, **options):
    return [pod_set.name for pod_set in context_of(manifest, **options).pod_sets_to_check]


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
        expected = ADDED_VOLUMES[kind_of(make(base)).version][name]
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
    built = pods(make("trainjob"), runtime)
    assert {"mpi-ssh-auth", "demo-flux-entrypoint"} & set(names(built["node"]["spec"]["volumes"]))
    for pod in built.values():
        assert sorted(names(pod["spec"]["containers"][0]["volumeMounts"])) == sorted(names(pod["spec"]["volumes"]))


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
    context, own = context_of(make("tf")), pods(make("tf"))["PS"]["metadata"]["labels"]
    (query,), servers = set(context.dry_runs.values()), context.workload.pod_sets[-1]
    assert (context.pods[servers].is_admitted, context.pods[servers].metadata.labels) == (False, own)
    stored = json.loads(query.pod)
    stored["metadata"]["labels"]["injected"] = "yes"
    context.results.answers[query] = Rehearsal(stored)
    context.forget_derived()
    assert (context.pods[servers].is_admitted, context.pods[servers].metadata.labels) == (
        True,
        own | {"injected": "yes"},
    )


def test_one_review_rehearses_only_so_many():
    roles = {f"extra{i}": role() | {"template": role(f"c{i}")["template"]} for i in range(900)}
    assert len(set(context_of(make("tf", {"spec.tfReplicaSpecs": roles})).dry_runs.values())) == MAX_DRY_RUNS


_JOBS = [manifest for manifest in RICH_OBJECTS if kind_of(manifest) not in (None, *RUNTIMES)]


@given(st.sampled_from(_JOBS).flatmap(lambda m: st.tuples(st.just(m), damaged(m))), st.sampled_from(RICH_RUNTIMES))
def test_building_survives_any_value_and_changes_nothing(pair, runtime):
    sound, manifest = pair
    if not isinstance(manifest, dict) or kind_of(sound) is not kind_of({"apiVersion": 0, "kind": 0} | manifest):
        return
    context = context_of(manifest, runtime, old=sound)
    if isinstance(context.resource, Replicated):
        before = [as_json(written.template) for written in context.resource.templates]
        assert len([each.first_pod for each in context.workload.pod_sets]) == len(before) >= len(context.dry_runs)
        assert [as_json(written.template) for written in context.resource.templates] == before


def filled(shape):
    """A value with every field that the shape has."""
    if shape.fields:
        return {name: filled(shape.part(name)) for name in shape.fields}
    if "array" in shape.types:
        return [filled(shape.part(0))]
    if "object" in shape.types:
        return {"key": filled(shape.part("key"))} if shape.entries else {}
    return "1" if "string" in shape.types else True if "boolean" in shape.types else 1


def test_the_view_of_a_pod_keeps_every_field_of_the_schema():
    pod = filled(shape_at(JOBSET, ("spec", "replicatedJobs", 0, "template", "spec", "template", "spec")))
    assert as_json(msgspec.convert(pod, PodSpec)) == pod


@pytest.mark.parametrize("base", ["pytorch", "mpi-v2", "jobset", "trainjob"])
def test_the_rules_the_dry_run_and_the_plan_see_the_same_pod(base, monkeypatch):
    seen, sent = {}, []

    def look(pods):
        seen[pods.name] = pods
        yield Problem(pods.at(), "seen")

    def fetch(query):
        if isinstance(query, DryRun):
            sent.append(json.loads(query.pod))
        return json.dumps(make("torch-runtime")).encode()

    monkeypatch.setattr(walk, "rules_by_node", lambda *_: {PodSet: [Rule("look", WARN, (), look, node=PodSet)]})
    admission = admit(kind_of(make(base)), make(base), Policy(), fetch, namespace="default")
    plan = plan_json(plan_of(admission.outcome()))
    assert sorted(seen) == sorted(entry["name"] for entry in plan["roles"])
    assert sent
    assert all(pod in [as_json(pods.first_pod) for pods in seen.values()] for pod in sent)
    for entry in plan["roles"]:
        pods = seen[entry["name"]]
        main = pods.first_pod.spec.containers[0]
        (planned,) = (pod for pod in plan["pods"] if pod["name"] == pods.pod_name(0))
        assert (entry["image"], entry["command"]) == (main.image, main.command + main.args)
        assert planned["env"].items() <= {variable.name: variable.value or None for variable in main.env}.items()


@given(
    st.lists(st.tuples(st.integers(0, 9), st.dictionaries(st.integers(0, 6), st.booleans(), max_size=3)), max_size=7)
)
def test_the_peak_is_that_of_the_heaviest_steps_that_may_overlap(drawn):
    steps, ended = [], []
    for i, (size, waits) in enumerate(drawn):
        waits = {other: completes for other, completes in waits.items() if other < i}
        depends = [{"name": f"s{j}", "status": "Complete" if completes else "Ready"} for j, completes in waits.items()]
        steps.append(
            make("jobset")["spec"]["replicatedJobs"][0] | {"name": f"s{i}", "replicas": size, "dependsOn": depends}
        )
        ended.append({j for j in waits if waits[j]}.union(*(ended[j] for j in waits)))
    choices = (c for size in range(len(drawn) + 1) for c in itertools.combinations(range(len(drawn)), size))
    heaviest = max(sum(drawn[i][0] for i in c) for c in choices if all(ended[i].isdisjoint(c) for i in c))
    workload = context_of(make("jobset", {"spec.replicatedJobs": steps})).workload
    assert workload.peak(lambda pods: pods.written.replicas) == heaviest
