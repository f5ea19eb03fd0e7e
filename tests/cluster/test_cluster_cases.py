"""Every case that needs a cluster, through a real API server with the shipped RBAC, beside what `check` says of it."""

import json

import pytest
from click.testing import CliRunner

from harness.apiserver import warnings_of
from harness.furnishing import catch_up, furnished, rehearsing_replica
from tests.support.cases import CLUSTER_CASES, count_told
from trainguard.cli.main import main


@pytest.fixture(scope="module")
def replica(bare_cluster):
    with rehearsing_replica(bare_cluster) as running:
        yield running


# By version, so that CRDs that share a name are swapped as seldom as possible.
@pytest.mark.parametrize("case", sorted(CLUSTER_CASES, key=lambda case: case.submitted["apiVersion"]), ids=repr)
def test_case(bare_cluster, replica, case, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps(case.submitted))
    with furnished(bare_cluster, case.documents[:-1]) as namespace:
        options = ["--kubeconfig", bare_cluster.kubeconfig, "-n", namespace, "--rehearse", "--output", "json"]
        # In this process, since starting another takes longer than the case.
        checked = CliRunner().invoke(main, ["check", *map(str, options), str(tmp_path / "job.json")])
        catch_up(bare_cluster, replica)
        answer = bare_cluster.create(case.submitted, namespace)

    denial = "" if answer.is_success else answer.json()["message"]
    assert not denial or "validate.trainguard.internal" in denial
    case.verify(denial, warnings_of(answer), None)

    (result,) = json.loads(checked.stdout)["results"]
    said = "\n".join([denial, *warnings_of(answer)]).strip()
    assert checked.exit_code == int(bool(denial))
    assert len(result["findings"]) == count_told(said)
    assert all(f"[{finding['rule']}]" in said for finding in result["findings"])
    assert "node-1" not in said
    assert 'trainguard_errors_total{source="rule"} 0.0' in replica.metrics()
