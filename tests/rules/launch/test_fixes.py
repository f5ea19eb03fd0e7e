"""Applying a launch rule's fixes leaves a job with no finding of any rule."""

import pytest

from harness.examples import admitted
from tests.support.cases import CASES
from trainguard.edits import apply_edits
from trainguard.resources.references import NotFound

FIXABLE = (
    "c10d-without-endpoint",
    "command-in-one-string",
    "command-starts-with-flag",
    "deepspeed-mpijob-no-hostfile",
    "elastic-standalone-field",
    "flag-and-value-in-one-word",
    "jobset-address-wrong-subdomain",
    "mpi-env-not-forwarded",
    "shell-script-split",
    "shell-variable-in-script-argument",
    "shell-variable-without-shell",
    "standalone-several-pods",
    "torchrun-python-as-script",
)


@pytest.mark.parametrize("name", FIXABLE)
def test_a_fixed_case_is_sound(name):
    (case,) = [case for case in CASES if case.path.stem == name]
    runtime = case.documents[0] if len(case.documents) > 1 else NotFound()
    edits = [edit for finding in admitted(case.submitted, runtime=runtime).verdict.findings for edit in finding.fix]
    assert edits
    assert admitted(apply_edits(case.submitted, edits), runtime=runtime).verdict.findings == []
