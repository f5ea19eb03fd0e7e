"""Configuration, updates and failures, as the engine applies them to any rule."""

import json

import pytest

from harness.examples import admitted, make, reported, role
from trainguard.engine import admit, mutation, validate, walk
from trainguard.findings import Severity
from trainguard.mutations import MUTATIONS
from trainguard.policy import Policy
from trainguard.resources.kinds import TF_JOB
from trainguard.resources.submissions import read_submission
from trainguard.rules import Rule

DENY, WARN, IGNORE = Severity.DENY, Severity.WARN, Severity.IGNORE
TWO_CHIEFS = make("tf", {"Chief.replicas": 2})


def test_a_severity_can_be_changed():
    assert reported(admitted(TWO_CHIEFS, severities={"two-chiefs": WARN})) == [("two-chiefs", WARN)]
    assert reported(admitted(TWO_CHIEFS, severities={"two-chiefs": IGNORE})) == []
    assert not admitted(make("pytorch"), severities={"retries-unbounded": DENY}).allowed
    assert admitted(make("trainjob"), severities={"runtime-unchecked": DENY}).allowed


@pytest.mark.parametrize(("name", "severity"), [("Chief", DENY), ("PS", WARN)])
def test_a_mutation_can_be_turned_off(name, severity):
    admission = admitted(make("tf", {f"{name}.replicas": 0}), severities={"strip-zero-replicas": IGNORE})
    assert reported(admission) == [("zero-replicas", severity)]


def test_the_annotation_silences_warnings_but_no_denial():
    ignored = {"trainguard/ignore": "two-chiefs, strip-zero-replicas,success-policy-ignored"}
    changes = {"Chief.replicas": 2, "PS.replicas": 0, "spec.successPolicy": "AllWorkers"}
    assert reported(admitted(make("tf", changes | {"metadata.annotations": ignored}))) == [("two-chiefs", DENY)]


def test_a_runtimes_annotation_silences_its_trainjobs_too():
    changes = {"spec.template.spec.successPolicy": None}
    assert reported(admitted(make("trainjob"), runtime=make("mpi-runtime", changes))) == [("mpi-success-policy", WARN)]
    changes["metadata.annotations"] = {"trainguard/ignore": "mpi-success-policy"}
    assert reported(admitted(make("trainjob"), runtime=make("mpi-runtime", changes))) == []


@pytest.mark.parametrize("answer", [b"<html>", b"\xff", b'{"a":' * 100_000], ids=range(3))
def test_a_runtime_that_is_no_json_only_warns(answer):
    assert reported(admitted(make("trainjob"), runtime=answer)) == [("runtime-unchecked", WARN)]


def test_an_exempt_namespace_is_left_alone():
    job = make("tf", {"Chief.replicas": 2, "PS.replicas": 0, "metadata.namespace": "flyte"})
    admission = admitted(job, exempt_namespaces={"flyte"})
    assert (admission.patch, admission.verdict.findings) == ([], [])


def test_audit_mode_says_what_enforcing_would_have_done():
    admission = admitted(
        make("tf", {"Chief.replicas": 0, "Worker.replicas": 1, "PS.main.name": "ps"}),
        audit=True,
        run_policy={"cleanPodPolicy": "auto"},
    )
    assert (admission.patch, admission.allowed) == ([], True)
    assert [finding.message.split(":")[0] for finding in admission.verdict.findings] == [
        "audit mode",
        "audit mode",
        "would be denied",
    ]
    assert admission.verdict.findings[-1].rule == "required-container"


def test_a_configured_default_draws_no_warning():
    admission = admitted(make("tf"), run_policy={"backoffLimit": 3})
    assert (admission.stored["spec"]["runPolicy"]["backoffLimit"], reported(admission)) == (3, [])


def test_a_stored_fault_is_excused_wherever_it_moves_but_a_new_one_is_not():
    old = make("torch-runtime", {"node.main.name": "train"})
    new = make("torch-runtime", {"node.main.name": "train"})
    new["spec"]["template"]["spec"]["replicatedJobs"].reverse()
    assert reported(admitted(new, old)) == []

    changes = {"node.main.name": "train", "dataset-initializer.main.name": "a", "metadata.deletionTimestamp": "now"}
    (denial,) = admitted(make("torch-runtime", changes), old).verdict.findings
    assert "dataset-initializer" in denial.message


def test_an_update_that_leaves_spec_alone_passes_even_if_it_is_unreadable():
    old = make("tf", {"spec.tfReplicaSpecs": "x"})
    new = dict(reversed(old.items())) | {"metadata": {"labels": {"a": 1}}}
    assert reported(admitted(new, old)) == []
    assert not admitted(make("tf", {"PS.replicas": False}), make("tf", {"PS.replicas": 0})).allowed


def test_a_change_in_a_field_that_no_view_reads_is_still_an_update():
    old = admitted(make("tf")).stored
    new = make("tf", {"PS.pod.priorityClassName": "high", "spec.runPolicy": old["spec"]["runPolicy"]})
    assert admitted(new, old).stored["metadata"] == old["metadata"]


def fail(*_):
    raise ZeroDivisionError


@pytest.mark.parametrize(("severity", "findings"), [(DENY, [("broken", DENY)]), (WARN, [])])
def test_a_failing_rule_denies_only_if_it_is_a_denying_one(monkeypatch, severity, findings):
    monkeypatch.setattr(walk, "rules_by_node", lambda *_: {None: [Rule("broken", severity, (), fail)]})
    verdict = validate(read_submission(TF_JOB, json.dumps(make("tf")).encode()), Policy())
    assert [(finding.rule, finding.severity) for finding in verdict.findings] == findings
    assert [failure.rule for failure in verdict.failures] == ["broken"]


def test_a_failing_mutation_does_not_stop_the_other(monkeypatch):
    monkeypatch.setattr(mutation, "MUTATIONS", (MUTATIONS[0]._replace(edit=fail), MUTATIONS[1]))
    admission = admit(TF_JOB, make("tf"), Policy())
    assert (admission.allowed, admission.mutations) == (True, [MUTATIONS[1].id])
    assert [failure.rule for failure in admission.verdict.failures] == [MUTATIONS[0].id]


@pytest.mark.parametrize("replicas", ["1", 2**32])
@pytest.mark.parametrize("severity", [WARN, IGNORE])
def test_lowering_wrong_type_turns_no_other_rule_off(replicas, severity):
    job = make("tf", {"Worker.replicas": replicas, "PS.main.name": "ps"})
    findings = reported(admitted(job, severities={"wrong-type": severity}))
    assert findings == [("wrong-type", WARN)] * (severity is WARN) + [("required-container", DENY)]


def test_an_object_that_no_rule_can_read_never_passes_in_silence():
    job = make("tf", {f"r{i}": {} for i in range(1000)})
    assert reported(admitted(job, severities={"object-too-large": IGNORE})) == [("object-too-large", WARN)]


def test_more_stored_faults_than_are_listed_do_not_excuse_a_worse_one():
    misnamed = {f"r{i}": role("main") for i in range(1000)}
    old = make("tf", {"spec.tfReplicaSpecs": misnamed})
    assert admitted(make("tf", {"spec.tfReplicaSpecs": misnamed, "r1.main.name": "other"}), old).allowed
    assert not admitted(make("tf", {"spec.tfReplicaSpecs": misnamed, "r1.pod.containers": []}), old).allowed


def test_settings_that_multiply_over_many_steps_are_left_unchecked_and_say_so():
    runtime = make("torch-runtime")
    steps = runtime["spec"]["template"]["spec"]["replicatedJobs"]
    steps += [steps[1] | {"name": f"node{i}"} for i in range(900)]
    job = make("trainjob", {"spec.trainer.env": [{"name": f"V{i}"} for i in range(1000)]})
    assert reported(admitted(job, runtime=runtime)) == [("runtime-unchecked", WARN)]
    assert reported(admitted(job, runtime=make("torch-runtime"))) == []


def test_a_trainjobs_own_jobset_is_not_judged_again():
    owner = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob"}
    faulty = {"workers.main.image": ""}
    assert not admitted(make("jobset", faulty)).allowed
    assert reported(admitted(make("jobset", faulty | {"metadata.ownerReferences": [owner]}))) == []
    assert not admitted(make("jobset", faulty | {"metadata.ownerReferences": [owner | {"kind": "Other"}]})).allowed
