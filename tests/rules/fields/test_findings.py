"""How the findings about fields stand beside the other rules', whatever the object holds."""

import json

import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.examples import kind_of, make
from tests.rules.fields.spoiling import spoil
from tests.support.runs import IS_FULL
from tests.support.strategies import RICH_OBJECTS, damaged, paths_in
from trainguard.edits import apply_edits, patch_for, value_at
from trainguard.engine import admit
from trainguard.findings import Severity
from trainguard.policy import Policy
from trainguard.resources.submissions import WrittenObject
from trainguard.rules import rules_for
from trainguard.rules.fields.keys import UNKNOWN_KEY_RULES

FIELD_RULES = [rule.id for rule in rules_for(WrittenObject)]
MISSPELT_IMAGE = make("jax", {"Worker.main.image": None, "Worker.main.imgae": "train:1"})


def findings_of(manifest, kind=None, **policy):
    verdict = admit(kind or kind_of(manifest), manifest, Policy(**policy), as_written=True).verdict
    assert verdict.failures == []
    return verdict.findings


def rules_of(manifest, **policy):
    return sorted((finding.rule, finding.severity) for finding in findings_of(manifest, **policy))


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({"Worker.main.image": None, "Worker.main.imgae": "train:1"}, "field-misspelt"),
        ({"Worker.main.name": None, "Worker.main.Name": "jax"}, "field-misspelt"),
        ({"spec.backoffLimit": 3}, "field-wrong-level"),
        ({"spec.backoffLimit": 3, "spec.runPolicy.backoffLimit": 4}, "field-wrong-level"),
        ({"spec.jaxReplicaSpecs.runPolicy": {"backoffLimit": 3}}, "field-wrong-level"),
        ({"spec.jaxReplicaSpecs.replicas": 2, "Worker.replicas": None}, "field-wrong-level"),
        ({"spec.terminationPolicy": {}}, "misplaced-field"),
        ({"Worker.replicas": "2"}, "wrong-type"),
        ({"Worker.main.resources.limits": {"nvidia.com/gpu": 0.5}}, "resource-invalid"),
        ({"Worker.main.resources.limits": {"memory": "4GB"}}, "resource-invalid"),
        ({"Worker.main.ports": [{"name": "a"}]}, "port-invalid"),
        (
            {
                "Worker.pod.volumes": [{"name": "a", "persistentVolumeClaim": {}}],
                "Worker.main.volumeMounts": [{"name": "a", "mountPath": "/a"}],
            },
            "volume-source-invalid",
        ),
        ({"metadata.name": "My_Job"}, "name-invalid"),
        ({"metadata": {"generateName": "My_Job-"}}, "name-invalid"),
    ],
)
def test_a_fault_is_told_once(changes, rule):
    found = [finding.rule for finding in findings_of(make("jax", {"Worker.restartPolicy": "OnFailure", **changes}))]
    assert found == [rule]


def test_a_typo_hides_no_other_fault():
    job = make("jax", {"Worker.main.name": "main", "Worker.main.resouces": {"limits": {"cpu": 0.5}}})
    findings = {finding.rule: finding for finding in findings_of(job)}
    assert findings.keys() == {"required-container", "field-misspelt", "field-wrong-type"}
    assert not findings["field-wrong-type"].fix, "its path would not survive the other fix"


def test_the_consequence_of_a_lowered_typo_is_still_denied():
    lowered = rules_of(MISSPELT_IMAGE, severities={"field-misspelt": Severity.WARN})
    assert lowered == [("field-misspelt", "warn"), ("image-missing", "deny")]
    assert rules_of(MISSPELT_IMAGE, severities={"field-misspelt": Severity.IGNORE}) == [("image-missing", "deny")]


def test_audit_mode_and_a_lowered_rule_still_tell_a_fault_once():
    assert rules_of(MISSPELT_IMAGE, audit=True) == [("field-misspelt", "warn")]
    job = make("jax", {"Worker.replicas": "2"})
    assert rules_of(job, severities={"wrong-type": Severity.WARN}) == [("wrong-type", "warn")]


@pytest.mark.parametrize("placeholder", ["${VALUE}", "$VALUE", "a-${VALUE}"])
def test_a_placeholder_draws_nothing_wherever_it_stands(placeholder):
    rich = {"node.pod.volumes": [{"name": "a", "emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}}]}
    runtime = make("mpi-runtime", rich | {"metadata.labels": {"a": "b"}, "metadata.namespace": "a"})
    for path in list(paths_in(runtime))[1:]:
        manifest = json.loads(json.dumps(runtime))
        value_at(manifest, path[:-1])[path[-1]] = placeholder
        assert [f for f in findings_of(manifest, kind_of(runtime)) if f.rule in FIELD_RULES] == []


@settings(max_examples=1000 if IS_FULL else 100)
@given(st.sampled_from(RICH_OBJECTS), st.data())
def test_no_value_makes_a_rule_fail(manifest, data):
    broken = data.draw(damaged(manifest).filter(lambda value: isinstance(value, dict)))
    lines = [str(finding) for finding in findings_of(broken, kind_of(manifest))]
    assert all(line.isprintable() and len(line) < 1000 for line in lines)


@settings(max_examples=1000 if IS_FULL else 100)
@given(st.sampled_from(RICH_OBJECTS), st.randoms(use_true_random=True))
def test_fixes_of_several_slips_lose_nothing(original, random):
    manifest = original
    for _ in range(3):
        manifest = spoil(manifest, random, lambda path: path[0] not in ("apiVersion", "kind")).manifest
        manifest = manifest if manifest.get("spec") else original
    findings = findings_of(manifest)
    edits = [edit for finding in findings if finding.rule in UNKNOWN_KEY_RULES for edit in finding.fix]
    fixed = apply_edits(manifest, edits)
    assert fixed == jsonpatch.apply_patch(manifest, patch_for(manifest, edits))
    assert _scalars(fixed) == _scalars(manifest)


def _scalars(manifest):
    values = (value_at(manifest, path) for path in paths_in(manifest))
    return sorted(repr(value) for value in values if not isinstance(value, dict | list | None))
