import copy

import jsonpatch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.examples import admitted, kind_of, make
from tests.support.strategies import submissions
from trainguard.findings import Severity
from trainguard.mutations import MUTATIONS

RECORD = "trainguard/termination-policy"
DEFAULTS = st.sampled_from([{}, {"cleanPodPolicy": "All", "backoffLimit": 3, "ttlSecondsAfterFinished": 0}])
NO_MUTATIONS = {mutation.id: Severity.IGNORE for mutation in MUTATIONS}


def essence(job):
    """What no mutation may touch: all but our annotations and the zero roles. Null and empty mean unset."""
    job, field = copy.deepcopy(job), kind_of(job).replica_field
    metadata, roles = job.setdefault("metadata", {}), job["spec"][field]
    metadata["annotations"] = {k: v for k, v in (metadata.get("annotations") or {}).items() if "trainguard/" not in k}
    named = roles.items() if isinstance(roles, dict) else ((None, role) for role in roles)
    job["spec"][field] = [(name, role) for name, role in named if role.get("replicas") != 0]
    return job, job["spec"].pop("runPolicy", None) or {}, job["spec"].pop("terminationPolicy", None)


@settings(max_examples=1000)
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
    assert "runPolicy" not in admitted(make("tf"), old).stored["spec"]


def test_a_legacy_findings_path_is_that_of_the_job_as_written():
    job = make("legacy", {"1.replicas": 0, "2.main.name": "ps"})
    assert [f.field for f in admitted(job).verdict.denials] == ["spec.replicaSpecs[2].template.spec.containers"]
