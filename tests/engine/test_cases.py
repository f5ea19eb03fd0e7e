import pytest

from tests.support.cases import CASES
from tests.support.examples import admitted
from trainguard.resources.references import NotFound


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_case(case):
    runtimes = [document for document in case.documents[:-1] if document["kind"].endswith("Runtime")]
    admission = admitted(case.submitted, case.old, runtimes[0] if runtimes else NotFound())
    verdict = admission.verdict
    case.verify("\n".join(map(str, verdict.denials)), [str(w) for w in verdict.warnings], admission.stored)
