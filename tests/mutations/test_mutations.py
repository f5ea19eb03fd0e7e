import copy

import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.examples import admitted, kind_of, make, reported, role
from tests.support.runs import IS_FULL
from tests.support.strategies import submissions
from trainguard.findings import Severity
from trainguard.mutations import MUTATIONS

RECORD = "trainguard/termination-policy"
DEFAULTS = st.sampled_from([{}, {"cleanPodPolicy": "All", "backoffLimit": 3, "ttlSecondsAfterFinished": 0}])
NO_MUTATIONS = {mutation.id: Severity.IGNORE for mutation in MUTATIONS}

AUTO = {"cleanPodPolicy": "auto"}


def essence(job):
    """What no mutation may touch: all but our annotations and the zero roles. Null and empty mean unset."""
    job, field = copy.deepcopy(job), kind_of(job).replica_field
    metadata, roles = job.setdefault("metadata", {}), job["spec"][field]
    metadata["annotations"] = {k: v for k, v in (metadata.get("annotations") or {}).items() if "trainguard/" not in k}
    named = roles.items() if isinstance(roles, dict) else ((None, role) for role in roles)
    job["spec"][field] = [(name, role) for name, role in named if role.get("replicas") != 0]
    run_policy = job["spec"].pop("runPolicy", None) or {}
    if "cleanPodPolicy" in job["spec"]:  # MPIJob v1, where runPolicy wins
        run_policy = {"cleanPodPolicy": job["spec"].pop("cleanPodPolicy")} | run_policy
    return job, run_policy, job["spec"].pop("terminationPolicy", None)


@settings(max_examples=1000 if IS_FULL else 200)
@given(submissions(), DEFAULTS)
def test_a_patch_applies_changes_nothing_else_is_idempotent_and_harms_no_job(submission, defaults):
    job, old = submission
    admission = admitted(job, old, run_policy=defaults)
    patched = jsonpatch.apply_patch(job, admission.patch)
    assert patched == admission.stored

    (before, own_run_policy, own_chief), (after, run_policy, chief) = essence(job), essence(patched)
    assert after == before
    assert own_run_policy.items() <= run_policy.items()
    assert run_policy.keys() - own_run_policy.keys() <= {"cleanPodPolicy", *defaults}
    assert own_chief in (None, chief)

    assert admitted(patched, old, run_policy=defaults).patch == []
    assert admission.allowed or not admitted(job, old, severities=NO_MUTATIONS).allowed


@given(submissions(), DEFAULTS)
def test_applying_an_admitted_job_again_stores_the_same_spec(submission, defaults):
    first = admitted(submission[0], run_policy=defaults)
    again = admitted(submission[0], first.stored, run_policy=defaults)
    assert again.stored["spec"] == first.stored["spec"]
    assert again.allowed


def test_the_record_follows_a_spec_update_only_where_the_stored_job_has_one():
    old = make("tf", {"Chief": None})
    new = make("tf", {"Chief": None, "spec.successPolicy": "AllWorkers"})
    assert admitted(new, old).patch == []
    assert admitted(new, admitted(old).stored).stored["metadata"]["annotations"] == {RECORD: '{"all":"Worker"}'}


def test_a_dropped_value_of_the_users_own_is_not_restored():
    old = make("tf", {"spec.runPolicy.cleanPodPolicy": "All"})
    assert "cleanPodPolicy" not in admitted(make("tf"), old).stored["spec"]["runPolicy"]


def test_a_legacy_findings_path_is_that_of_the_job_as_written():
    job = make("legacy", {"1.replicas": 0, "2.main.name": "ps"})
    assert [f.field for f in admitted(job).verdict.denials] == ["spec.replicaSpecs[2].template.spec.containers"]


@pytest.mark.parametrize(
    ("changes", "value", "warns"),
    [
        ({}, "Running", False),
        ({"Chief": None}, "None", True),
        ({"Chief.replicas": 0}, "None", True),
        ({"Chief": None, "Worker.replicas": 1}, "Running", False),
        ({"Chief": None, "spec.successPolicy": "AllWorkers"}, "Running", False),
        ({"Chief": None, "PS": None}, "None", False),
        ({"Evaluator": role()}, "None", True),
        ({"Chief": None, "spec.successPolicy": "AllWorkers", "Evaluator": role()}, "None", True),
    ],
)
def test_the_automatic_clean_up_never_deletes_a_pod_that_is_still_at_work(changes, value, warns):
    job = make("tf", {**changes, "spec.runPolicy": None})
    assert admitted(job).stored["spec"]["runPolicy"]["cleanPodPolicy"] == "None"
    admission = admitted(job, run_policy=AUTO)
    assert admission.stored["spec"]["runPolicy"]["cleanPodPolicy"] == value
    assert (("default-termination-policy", Severity.WARN) in reported(admission)) == warns


@pytest.mark.parametrize("field", ["spec.cleanPodPolicy", "spec.runPolicy.cleanPodPolicy"])
def test_an_mpijobs_dropped_default_returns_to_the_field_that_held_it(field):
    old = make("mpi-v1", {field: "Running"})
    assert admitted(make("mpi-v1"), old, run_policy=AUTO).stored["spec"] == old["spec"]


def test_the_configured_deadline_reaches_a_new_trainjob_only():
    policy = {"run_policy": {"activeDeadlineSeconds": 600, "backoffLimit": 3}}
    assert admitted(make("trainjob"), **policy).patch == [
        {"op": "add", "path": "/spec/activeDeadlineSeconds", "value": 600}
    ]
    assert admitted(make("trainjob", {"spec.activeDeadlineSeconds": 5}), **policy).patch == []
    assert admitted(make("trainjob", {"spec.suspend": True}), make("trainjob"), **policy).patch == []
    assert admitted(make("trainjob")).patch == admitted(make("jobset"), **policy).patch == []
    without_spec = make("trainjob", {"spec": None})
    assert jsonpatch.apply_patch(without_spec, admitted(without_spec, **policy).patch)["spec"]


def test_the_list_of_removed_roles_follows_what_the_stored_job_lacks():
    def update(stored, changes):
        merged = copy.deepcopy(stored)
        merged["spec"]["tfReplicaSpecs"] |= changes
        return admitted(merged, stored).stored

    def listed(job):
        return job["metadata"]["annotations"].get("trainguard/removed-roles")

    created = admitted(make("tf", {"Chief.replicas": 0, "PS": None})).stored
    with_ps = update(created, {"PS": role(replicas=0)})
    assert (listed(created), listed(with_ps)) == ("Chief", "Chief,PS")
    assert list(update(with_ps, {"PS": {"restartPolicy": "Never"}})["spec"]["tfReplicaSpecs"]) == ["Worker"]
    assert listed(update(with_ps, {"PS": role(replicas=1)})) == "Chief"
    assert listed(update(created, {"Chief": role(replicas=1)})) is None
