"""Spoilt objects, beside a strict API server's answer.

With TRAINGUARD_TEST_DATA the objects are public manifests and the CRDs are upstream's. Otherwise they are the
project's cases, spoilt inside their templates, and the CRDs are made from the API server's own schema of a Job.
"""

import json
from collections import defaultdict
from random import Random
from typing import NamedTuple

import pytest

from harness.crds import crd_for
from harness.examples import kind_of
from harness.paths import EXTERNAL
from tests.rules.fields.kubernetes import crd_with_templates, is_inside_a_template, job_template_schema
from tests.rules.fields.spoiling import Spoilt, spoil
from tests.support.cases import CASES
from tests.support.runs import IS_FULL
from trainguard.edits import apply_edits
from trainguard.engine import admit
from trainguard.files.manifests import read_inputs
from trainguard.findings import Severity
from trainguard.policy import Policy
from trainguard.resources.kinds import CURRENT_JOBS, JOBSET, RUNTIMES, TRAIN_JOB
from trainguard.resources.schema import shape_at
from trainguard.resources.submissions import WrittenObject
from trainguard.rules import rules_for
from trainguard.rules.fields.keys import UNKNOWN_KEY_RULES

SEED, SPOILT_PER_KIND = 0, 200 if IS_FULL else 30
# The one left out foresees the refusal of the pods, not of the object.
SCHEMA_RULES = {rule.id for rule in rules_for(WrittenObject)} - {"pod-value-unknown"}


class Trial(NamedTuple):
    spoilt: Spoilt
    # Empty if the API server accepts the object.
    refusal: str
    # Those that the original does not draw.
    findings: list

    def __repr__(self):
        return f"{self.spoilt.slip} at {self.spoilt.path}: {self.refusal[:300]} {list(map(str, self.findings))}"


def findings_of(manifest):
    verdict = admit(kind_of(manifest), manifest, Policy(), as_written=True).verdict
    assert not verdict.failures
    return verdict.findings


def refusal_of(cluster, kind, manifest):
    scope = "/namespaces/default" if kind.namespaced else ""
    query = {"fieldValidation": "Strict", "dryRun": "All"}
    answer = cluster.admin.post(f"/apis/{kind.api_version}{scope}/{kind.plural}", json=manifest, params=query)
    assert answer.status_code in (201, 400, 422, 500), answer.text
    return "" if answer.status_code == 201 else answer.json()["message"]


def originals():
    """By kind, the corpus if there is one, and the cases for the kinds that it lacks."""
    cases, corpus = defaultdict(list), defaultdict(list)
    for case in CASES:
        cases[kind_of(case.submitted)].append(case.submitted)
    for manifest in read_inputs([EXTERNAL / "corpus"]).manifests if EXTERNAL else ():
        corpus[manifest.kind].append(manifest.value)
    for kind in (*CURRENT_JOBS, *RUNTIMES, JOBSET, *([TRAIN_JOB] if EXTERNAL else [])):
        if manifests := corpus[kind] or cases[kind]:
            yield kind, [_without_namespace(manifest) for manifest in manifests]


def _without_namespace(manifest):
    return manifest | {"metadata": {k: v for k, v in manifest.get("metadata", {}).items() if k != "namespace"}}


def is_eligible(path):
    """An object that does not say what it is never reaches the rules."""
    if EXTERNAL:
        return path[0] not in ("apiVersion", "kind", "status")
    return is_inside_a_template(path)


@pytest.fixture(scope="module")
def trials(bare_cluster):
    random, trials, job_template = Random(SEED), [], job_template_schema(bare_cluster, enums=False)
    by_kind = dict(originals())
    crds = {kind: crd_for(kind) if EXTERNAL else crd_with_templates(kind, job_template) for kind in by_kind}
    # The API server holds each create for two seconds while its CRD is new, so all are installed ahead.
    for kind in reversed({kind.plural: kind for kind in reversed(by_kind)}.values()):
        bare_cluster.serve(kind, crds[kind])
    for kind, manifests in by_kind.items():
        bare_cluster.serve(kind, crds[kind])
        accepted = [manifest for manifest in manifests if not refusal_of(bare_cluster, kind, manifest)]
        trials += [Trial(Spoilt("none", (), m, m), "", findings_of(m)) for m in accepted]
        sound = [m for m in accepted if EXTERNAL or '"containers"' in json.dumps(m)]
        for original in random.choices(sound, k=SPOILT_PER_KIND if sound else 0):
            spoilt, before = spoil(original, random, is_eligible), findings_of(original)
            findings = [finding for finding in findings_of(spoilt.manifest) if finding not in before]
            trials.append(Trial(spoilt, refusal_of(bare_cluster, kind, spoilt.manifest), findings))
    return trials


def test_nearly_all_that_it_refuses_is_caught(trials):
    refused = [trial for trial in trials if trial.refusal]
    missed = [t for t in refused if not any(f.rule in SCHEMA_RULES or f.severity is Severity.DENY for f in t.findings)]
    assert len(refused) > 5 * SPOILT_PER_KIND
    assert len(missed) <= 0.02 * len(refused), missed


def test_nothing_that_it_accepts_draws_a_finding(trials):
    accepted = [trial for trial in trials if not trial.refusal]
    assert len(accepted) > 1.5 * SPOILT_PER_KIND
    assert [trial for trial in accepted if any(f.rule in SCHEMA_RULES for f in trial.findings)] == []


def test_a_stray_key_is_put_back_as_it_was(trials):
    slips = ("mistype_key", "recase_key", "dedent", "indent")
    strays = [trial for trial in trials if trial.spoilt.slip in slips and trial.refusal]
    fixes = [(t, [edit for f in t.findings if f.rule in UNKNOWN_KEY_RULES for edit in f.fix]) for t in strays]
    fixed = [(trial, apply_edits(trial.spoilt.manifest, edits)) for trial, edits in fixes if edits]
    assert len(fixed) > 0.7 * len(strays)
    assert [trial for trial, manifest in fixed if manifest != trial.spoilt.original] == []


def test_the_table_agrees_with_the_api_server_on_a_jobs_fields_and_values(bare_cluster):
    def compare(schema, shape):
        assert shape.types == ((schema["type"],) if "type" in schema else ("integer", "string"))
        if "enum" in schema and shape.pod_values:
            assert set(shape.pod_values) == set(schema["enum"]) - {""}
            yield shape.pod_values
        parts = schema.get("properties", {}) | {0: schema.get("items"), "any key": schema.get("additionalProperties")}
        for key, part in parts.items():
            # A newer API server may have more fields.
            if part and shape.part(key):
                yield from compare(part, shape.part(key))

    template = shape_at(JOBSET, ("spec", "replicatedJobs", 0, "template"))
    assert len(set(compare(job_template_schema(bare_cluster, enums=True), template))) > 15
