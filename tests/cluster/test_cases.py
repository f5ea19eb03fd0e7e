"""Every case through a real API server, beside what `check` says of it."""

import json

import pytest

from tests.support.apiserver import warnings_of
from tests.support.cases import CASES
from tests.support.paths import DATA
from tests.support.processes import trainguard


@pytest.fixture(scope="module")
def checked():
    """The result for each file's last object. TrainJobs meet the runtime of their own file first."""
    results = json.loads(trainguard("check", "--output", "json", DATA / "cases").stdout)["results"]
    return {result["file"]: result for result in results}


# By version, so that CRDs that share a name are swapped as seldom as possible.
@pytest.mark.parametrize("case", sorted(CASES, key=lambda case: case.submitted["apiVersion"]), ids=repr)
def test_case(cluster, namespace, checked, case):
    for document in case.documents[:-1]:
        cluster.seed(document, namespace)
    manifest = case.submitted
    if case.old:
        version = {"resourceVersion": cluster.stored(case.old, namespace)["metadata"]["resourceVersion"]}
        manifest = manifest | {"metadata": manifest["metadata"] | version}
        answer = cluster.admin.put(cluster.path(manifest, namespace, named=True), json=manifest)
    else:
        answer = cluster.create(manifest, namespace)

    denial = "" if answer.is_success else answer.json()["message"]
    if denial:
        assert "validate.trainguard.internal" in denial
        assert answer.status_code == (403 if case.old else 422)
    case.verify(denial, warnings_of(answer), None if denial else cluster.stored(manifest, namespace))

    if not case.old and case.path.stem != "trainjob-runtime-missing":
        result, said = checked[str(case.path)], "\n".join([denial, *warnings_of(answer)])
        assert result["allowed"] == answer.is_success
        assert len(result["findings"]) == len(said.strip().splitlines())
        assert all(f"[{finding['rule']}]" in said for finding in result["findings"])
