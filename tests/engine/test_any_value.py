"""No JSON value in any position makes a rule, a mutation or a plan fail."""

import json
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.examples import kind_of, make
from tests.support.runs import IS_FULL
from tests.support.strategies import RICH_OBJECTS, RICH_RUNTIMES, damaged
from trainguard.engine import admit, pipeline
from trainguard.findings import Severity
from trainguard.launchers import processes
from trainguard.plan import plan_of
from trainguard.policy import Policy
from trainguard.reports.plan import plan_lines
from trainguard.resources.jobs import Job
from trainguard.rules import RULES, rules_for
from trainguard.workloads.trainjobs import ResolvedTrainJob

EVERY_RULE = Policy(severities=dict.fromkeys(RULES, Severity.DENY))
TRAINJOBS = [manifest for manifest in RICH_OBJECTS if manifest["kind"] == "TrainJob"]


def survive(kind, new, old, runtime):
    admission = admit(kind, new, EVERY_RULE, lambda _: json.dumps(runtime).encode(), old)
    assert admission.verdict.failures == []
    lines = [str(finding) for finding in admission.verdict.findings]
    assert all(len(line) < 1000 for line in lines)
    if isinstance(outcome := admission.outcome(), Job | ResolvedTrainJob):
        lines += plan_lines(plan_of(outcome))
    assert all(line.isprintable() for line in lines)


@settings(max_examples=2000 if IS_FULL else 300)
@given(st.sampled_from(RICH_OBJECTS), st.data())
def test_in_the_new_or_the_old_object(manifest, data):
    broken = data.draw(damaged(manifest))
    for new, old in ((broken, None), (broken, manifest), (manifest, broken)):
        survive(kind_of(manifest), new, old, make("torch-runtime"))


@settings(max_examples=1000 if IS_FULL else 200)
@given(st.sampled_from(TRAINJOBS), st.sampled_from(RICH_RUNTIMES).flatmap(damaged))
def test_in_the_runtime(job, runtime):
    survive(kind_of(job), job, None, runtime)


@settings(max_examples=500 if IS_FULL else 100)
@given(st.sampled_from(RICH_OBJECTS), st.booleans(), st.data())
def test_the_work_that_the_engine_avoids_would_have_found_nothing(manifest, is_update, data):
    def findings():
        admission = admit(kind_of(manifest), new, EVERY_RULE, runtime, manifest if is_update else None)
        return sorted(map(str, admission.verdict.findings))

    new, runtime = data.draw(st.just(manifest) | damaged(manifest)), json.dumps(make("torch-runtime")).encode()
    expected = findings()
    with patch.object(pipeline, "rules_that_fire", every_rule), patch.object(processes, "is_notable", bool):
        assert findings() == expected


def every_rule(target, *_):
    return [rule for rule in rules_for(target) if not rule.queries]
