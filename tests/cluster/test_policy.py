"""Policy by namespace and limits, through a real API server with the shipped rights."""

import re

import pytest
import yaml

from harness.apiserver import warnings_of
from harness.crds import small_crd
from harness.examples import make
from harness.installation import mount
from harness.paths import EXTERNAL
from harness.processes import wait_for
from harness.servers import Server, review_of
from trainguard.resources.kinds import TRAIN_JOB, TRAINING_RUNTIME

CONFIG = """
mode: audit
exemptNamespaces: [vis*]
termination: {activeDeadlineSeconds: 600}
limits: {maxGpus: 16, maxDeadlineSeconds: 3600}
namespaces:
  - {names: [prod-*], mode: enforce}
  - {selector: {tier: gold}, mode: enforce, limits: {maxGpus: 32}}
  - {mode: enforce}  # it can never match, and must not stop the rest from loading
exceptions:
  - {names: [prod-launch], limits: {maxGpus: 24}, reason: a launch, until: 2999-03-01}
  - {names: [prod-launch], selector: {size: large}, limits: {maxGpus: 40}, reason: a larger one}
  - {names: [prod-*], mode: audit, reason: a move, until: 2020-03-01}
"""
MERGE = {"Content-Type": "application/merge-patch+json"}
EIGHT = {"limits": {"nvidia.com/gpu": "8"}}


@pytest.fixture(scope="module")
def limited(cluster):
    """The shared cluster, under this policy until the module ends."""
    cluster.new_namespace(name="prod-probe")
    with cluster.installation.configured(cluster.replica, CONFIG):
        yield cluster


def jax(workers):
    return make("jax", {"Worker.replicas": workers, "Worker.main.resources": EIGHT})


def older_crd(kind):
    """As in Trainer 2.0."""
    if EXTERNAL:
        text = (EXTERNAL / "crds" / "trainer-v2.0.1" / f"{kind.group}_{kind.plural}.yaml").read_text()
        return yaml.load(text, yaml.CSafeLoader)
    crd, names = small_crd(kind), ("runtimeRef", "trainer", "mlPolicy", "template")
    spec = {"type": "object", "properties": {name: {"x-kubernetes-preserve-unknown-fields": True} for name in names}}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] = spec
    return crd


def test_a_namespace_made_a_moment_ago_gets_its_policy(limited):
    for _ in range(10):
        gold = limited.new_namespace({"tier": "gold"})
        assert "40 GPUs at once, above the limit of 32" in limited.create(jax(5), gold).text
    assert limited.create(jax(4), gold).json()["spec"]["runPolicy"]["activeDeadlineSeconds"] == 600

    audited = limited.create(jax(3), limited.new_namespace())
    assert [w.split()[-1] for w in warnings_of(audited) if "would be denied" in w] == ["[max-gpus]"]
    exempt = limited.create(jax(9), limited.new_namespace({"tier": "gold"}, "vision"))
    assert (exempt.status_code, warnings_of(exempt)) == (201, [])


def test_exceptions_lift_one_limit_and_leave_the_rest(limited):
    namespace = limited.new_namespace(name="prod-launch")
    assert limited.create(jax(3), namespace, dryRun="All").json()["spec"]["runPolicy"]["activeDeadlineSeconds"] == 600
    assert "32 GPUs at once, above the limit of 24" in limited.create(jax(4), namespace).text
    limited.kubectl("label", "namespace", namespace, "size=large")
    assert "48 GPUs at once, above the limit of 40" in limited.create(jax(6), namespace).text


def test_a_job_stored_above_a_limit_can_do_anything_but_grow(limited):
    namespace, job = limited.new_namespace(name="prod-stored"), jax(4)
    limited.seed(job, namespace)
    path = limited.path(job, namespace, named=True)

    def change(spec, subresource=""):
        answer = limited.admin.patch(path + subresource, json={"spec": spec}, headers=MERGE)
        return "admitted" if answer.status_code == 200 else re.findall(r"\d+ GPUs at once|$", answer.text)[0]

    flavor = {"Worker": {"template": {"spec": {"nodeSelector": {"pool": "a"}}}}}
    assert change({"runPolicy": {"suspend": True}}) == "admitted"
    assert change({"runPolicy": {"suspend": False}, "jaxReplicaSpecs": flavor}) == "admitted"
    assert change({"jaxReplicaSpecs": {"Worker": {"replicas": 5}}}) == "40 GPUs at once"
    scales = [change({"replicas": count}, "/scale") for count in (5, 3, 4, 1, 2)]
    assert scales == ["40 GPUs at once", "admitted", "32 GPUs at once", "admitted", "admitted"]


def test_a_trainjob_is_judged_with_its_runtime(limited):
    namespace = limited.new_namespace(name="prod-trainer")
    limited.seed(make("torch-runtime", {"node.main.resources": EIGHT}), namespace)
    assert "24 GPUs at once" in limited.create(make("trainjob", {"spec.trainer.numNodes": 3}), namespace).text
    assert limited.create(make("trainjob"), namespace).json()["spec"]["activeDeadlineSeconds"] == 600


def test_a_trainer_with_no_field_for_a_deadline_only_warns(limited):
    for kind in (TRAIN_JOB, TRAINING_RUNTIME):
        limited.serve(kind, older_crd(kind))
    namespace = limited.new_namespace(name="prod-older")
    # The real schema has this as its default.
    limited.seed(make("torch-runtime", {} if EXTERNAL else {"spec.mlPolicy.torch.numProcPerNode": "auto"}), namespace)
    answer = limited.create(make("trainjob"), namespace)
    assert "activeDeadlineSeconds" not in answer.raise_for_status().json()["spec"]
    assert any("cannot state one" in warning for warning in warnings_of(answer))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"config.yaml": CONFIG.replace("enforce", "enfroce")}, r'config.yaml:7:\d+: .*did you mean "enforce"'),
        ({"README": ""}, "config.yaml is gone"),
        ({"README": "", "config.yml": "{}"}, 'its folder holds "config.yml"'),
    ],
)
def test_the_last_good_policy_outlasts_a_faulty_vanished_or_misnamed_file(limited, files, cause):
    replica, folder, errors = (
        limited.replica,
        limited.installation.config.parent,
        'trainguard_errors_total{source="config"}',
    )
    mount(folder, files)
    wait_for(lambda: any(e["event"] == "config-failed" and re.search(cause, e["error"]) for e in replica.events()))
    counted = replica.metric(errors)
    wait_for(lambda: replica.metric(errors) > counted)
    assert "[max-gpus]" in limited.create(jax(3), "prod-probe").text


def test_labels_that_cannot_be_read_never_choose_the_policy(limited, tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG)
    gold = limited.new_namespace({"tier": "gold"})
    without_rights = limited.kubeconfig_for(limited.token_of(gold, "default"))
    with Server.standalone(tmp_path, "--config", tmp_path / "config.yaml", "--kubeconfig", without_rights) as server:
        assert any(e["event"] == "config-note" and "can never match" in e["note"] for e in server.events())
        timed = make("jax", {"spec.runPolicy.activeDeadlineSeconds": 60})
        assert server.review("/validate", review_of(timed, namespace=gold))["allowed"]
        assert "patch" not in server.review("/mutate", review_of(jax(1), namespace=gold))
        undecided = server.client.post("/validate", json=review_of(jax(50), namespace=gold))
        assert (undecided.status_code, "labels of namespace" in undecided.json()["message"]) == (503, True)
        assert re.search(r'trainguard_errors_total\{source="namespaces"\} [1-9]', server.metrics())
