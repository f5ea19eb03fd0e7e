import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.examples import admitted, make
from trainguard.engine import validate
from trainguard.policy import Limits, Policy
from trainguard.resources.kinds import PYTORCH_JOB
from trainguard.resources.references import NO_CLUSTER
from trainguard.resources.submissions import read_scale

LIMITS = Limits(max_gpus=16, max_pods=6)


def pytorch(workers, gpus=4, **changes):
    return make(
        "pytorch", {"Worker.replicas": workers, "Worker.main.resources.limits": {"nvidia.com/gpu": gpus}, **changes}
    )


def scaling(before, after):
    old, new = (json.dumps({"metadata": {"name": "demo"}, "spec": {"replicas": n}}).encode() for n in (before, after))
    return read_scale(PYTORCH_JOB, new, old, "default")


def scale(job, before, after):
    verdict = validate(scaling(before, after), Policy(limits=LIMITS), json.dumps(job).encode() if job else NO_CLUSTER)
    assert not verdict.failures
    return verdict.denials


def limit_rules(findings):
    return {finding.rule for finding in findings if finding.rule.startswith("max-")}


def test_a_denied_scale_names_the_limit_and_the_figure():
    assert [str(finding) for finding in scale(pytorch(2), 2, 5)] == [
        "spec.replicas: the job needs 20 GPUs at once, above the limit of 16 (maxGpus); "
        "use fewer pods, or fewer GPUs in each [max-gpus]"
    ]


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 8))
def test_scale_and_update_deny_exactly_growth_past_a_limit(before, after, gpus):
    over = {"max-gpus": after * gpus > 16, "max-pods": after + 1 > 6}
    expected = {rule for rule, is_over in over.items() if is_over and after > before}
    update = admitted(pytorch(after, gpus), pytorch(before, gpus), limits=LIMITS)
    assert limit_rules(update.verdict.denials) == limit_rules(scale(pytorch(before, gpus), before, after)) == expected


def test_a_stored_elastic_job_may_move_within_its_range_but_not_beyond():
    job = pytorch(2, **{"spec.elasticPolicy": {"minReplicas": 1, "maxReplicas": 8}})
    assert (limit_rules(scale(job, 2, 8)), limit_rules(scale(job, 2, 9))) == (set(), {"max-gpus", "max-pods"})


@pytest.mark.parametrize(("before", "after", "rules"), [(2, 6, set()), (2, 7, {"max-pods"}), (9, 8, set())])
def test_a_job_that_cannot_be_read_is_judged_by_the_count_alone(before, after, rules):
    assert limit_rules(scale(None, before, after)) == rules


@pytest.mark.parametrize(("limits", "after", "reads"), [(LIMITS, 3, 1), (LIMITS, 1, 0), (Limits(), 3, 0)])
def test_the_job_is_read_only_if_it_grows_under_a_limit(limits, after, reads):
    asked = []
    validate(scaling(2, after), Policy(limits=limits), asked.append)
    assert len(asked) == reads


def test_a_step_that_nothing_waits_for_counts_beside_later_ones():
    def step(name, replicas, **fields):
        return make("jobset")["spec"]["replicatedJobs"][0] | {"name": name, "replicas": replicas, **fields}

    steps = [step("fetch", 1), step("serve", 2), step("train", 2, dependsOn=[{"name": "fetch", "status": "Complete"}])]
    (denial,) = admitted(make("jobset", {"spec.replicatedJobs": steps}), limits=LIMITS).verdict.denials
    assert "needs 8 pods" in denial.message
