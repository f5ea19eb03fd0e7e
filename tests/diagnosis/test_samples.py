import pytest

from harness.evidence import RUNS, SAMPLES, headers_of, scene_of
from tests.support.diagnosing import answer_of, answer_to, assert_as_expected, run_why


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_gets_its_answer_in_a_screenful(path):
    assert_as_expected(answer_of("-f", path), headers_of(path), path.stem.startswith("ok-"))
    assert len(run_why("-f", path).stdout.splitlines()) <= 24


@pytest.mark.parametrize("path", RUNS, ids=lambda path: path.stem)
def test_a_real_run_gets_its_answer(path):
    assert_as_expected(answer_to(scene_of(path).documents()), headers_of(path), path.stem.startswith("ok-"))
