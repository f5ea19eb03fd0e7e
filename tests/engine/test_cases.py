import json

import pytest

from harness.examples import kind_of
from tests.support.cases import CASES
from trainguard.config import load_policy
from trainguard.engine.admission import admit
from trainguard.policy import Policy
from trainguard.resources.references import NotFound


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_case(case):
    runtimes = [document for document in case.documents[:-1] if document["kind"].endswith("Runtime")]
    answer = json.dumps(runtimes[0]).encode() if runtimes else NotFound()
    policy = load_policy(case.config) if case.config else Policy()
    admission = admit(kind_of(case.submitted), case.submitted, policy, answer, case.old)
    verdict = admission.verdict
    assert not verdict.failures
    case.verify("\n".join(map(str, verdict.denials)), [str(w) for w in verdict.warnings], admission.stored)
