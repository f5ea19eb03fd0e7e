"""Asking `why` in this process."""

import json
import re

from tests.support.checking import run_command
from trainguard.cli.why import why
from trainguard.diagnosis.causes import diagnose
from trainguard.diagnosis.documents import read_evidence
from trainguard.reports.why import as_json


def run_why(*arguments, stdin=None):
    return run_command(why, ".", *arguments, stdin=stdin)


def answer_of(*arguments):
    result = run_why(*arguments, "-o", "json")
    assert result.exit_code in (0, 1), result.stderr
    answer = json.loads(result.stdout)
    assert result.exit_code == bool(answer["causes"])
    return answer


def answer_to(documents):
    evidence, closing = read_evidence(documents)
    return as_json(diagnose(evidence), closing)


def verdict(answer):
    """The state and the culprit."""
    return answer["state"], answer["causes"][0]["pod"] if answer["causes"] else None


def told(answer):
    """The summary and the root cause."""
    return " ".join([answer["summary"], *(t for c in answer["causes"][:1] for t in (c["message"], *c["evidence"]))])


def assert_as_expected(answer, headers, is_ok):
    assert verdict(answer) == (headers["state"], None if headers["culprit"] == "none" else headers["culprit"])
    assert re.search(headers["mentions"], told(answer), re.IGNORECASE), told(answer)
    assert len(told(answer)) <= 3000
    assert bool(answer["causes"]) != is_ok
