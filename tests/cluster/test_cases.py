"""Every case through a real API server, beside what `check` says of it."""

import json

import pytest
import yaml
from click.testing import CliRunner

from harness import furnishing
from harness.apiserver import warnings_of
from harness.crds import crd_for
from harness.paths import DATA
from tests.support.cases import CASES, count_told
from trainguard.cli.main import main
from trainguard.resources.kinds import RUNTIMES, TRAIN_JOB


@pytest.fixture(scope="module")
def policies(cluster):
    """Each folder's config, as the policy of the namespaces that are labelled with its path."""
    configs = {case.config for case in CASES if case.config}
    entries = [{"selector": _label(config), **yaml.safe_load(config.read_text())} for config in sorted(configs)]
    with cluster.installation.configured(cluster.replica, {"namespaces": entries}):
        yield


def _label(config):
    return {"cases": ".".join(config.relative_to(DATA / "cases").parent.parts)}


def checked(case):
    """The result for the file's last object. In this process, since starting another takes longer than the case."""
    options = ["--config", str(case.config)] if case.config else []
    return json.loads(CliRunner().invoke(main, ["check", "-o", "json", *options, str(case.path)]).stdout)["results"][-1]


def _schemas(case):
    """In this order, CRDs that share a name are swapped as seldom as possible."""
    return case.submitted["apiVersion"], case.path.parent.name != "trainer-2.0"


@pytest.mark.parametrize("case", sorted(CASES, key=_schemas), ids=repr)
def test_case(cluster, policies, case):
    namespace = cluster.new_namespace(case.config and _label(case.config))
    furnishing.add(cluster, furnishing.claim("work"), namespace)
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
        result, said = checked(case), "\n".join([denial, *warnings_of(answer)])
        assert result["allowed"] == answer.is_success
        assert len(result["findings"]) == count_told(said)
        assert all(f"[{finding['rule']}]" in said for finding in result["findings"])
