"""Every case through a real API server, beside what `check` says of it."""

import json

import pytest

from tests.support.apiserver import warnings_of
from tests.support.cases import CASES
from tests.support.crds import crd_for
from tests.support.paths import DATA
from tests.support.processes import trainguard
from trainguard.resources.kinds import RUNTIMES, TRAIN_JOB


@pytest.fixture(scope="module")
def checked():
    """The result for each file's last object. TrainJobs meet the runtime of their own file first."""
    results = json.loads(trainguard("check", "--output", "json", DATA / "cases").stdout)["results"]
    return {result["file"]: result for result in results}


def _schemas(case):
    """In this order, CRDs that share a name are swapped as seldom as possible."""
    return case.submitted["apiVersion"], case.path.parent.name != "trainer-2.0"


@pytest.mark.parametrize("case", sorted(CASES, key=_schemas), ids=repr)
def test_case(cluster, namespace, checked, case):
    if case.submitted["apiVersion"] == TRAIN_JOB.api_version:
        release = "v2.0.1" if case.path.parent.name == "trainer-2.0" else "v2.3.0"
        for kind in (*RUNTIMES, TRAIN_JOB):
            cluster.serve(kind, crd_for(kind, release))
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
        assert ".trainguard.internal" in denial
        assert answer.status_code == (403 if case.old else 422)
    case.verify(denial, warnings_of(answer), None if denial else cluster.stored(manifest, namespace))

    if not case.old and case.path.stem != "trainjob-runtime-missing":
        result, said = checked[str(case.path)], "\n".join([denial, *warnings_of(answer)])
        assert result["allowed"] == answer.is_success
        assert len(result["findings"]) == len(said.strip().splitlines())
        assert all(f"[{finding['rule']}]" in said for finding in result["findings"])
