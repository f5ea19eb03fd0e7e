"""What a Pod webhook mends, or a cluster drops, is not held against the job."""

import pytest

from harness.examples import admitted, make
from harness.paths import DATA
from harness.rehearsing import Rehearsing, pod_webhook
from tests.support.cases import Case
from trainguard.config import load_policy
from trainguard.engine import admit
from trainguard.findings import Severity
from trainguard.resources.kinds import JOBSET
from trainguard.resources.references import NO_CLUSTER

_SPECIAL = DATA / "cases" / "doubts" / "special"
_CLAIM = [{"name": "a", "persistentVolumeClaim": {"claimName": "a"}}]


@pytest.mark.parametrize(
    ("rule", "changes", "field", "mended"),
    [
        ("pull-policy-unknown", {"main.imagePullPolicy": "always"}, "imagePullPolicy", "Always"),
        ("image-missing", {"main.image": None}, "image", "train:1"),
        ("request-above-limit", {"main.resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}, "resources", {}),
        ("claim-never-mounted", {"pod.volumes": _CLAIM}, "volumeMounts", [{"name": "a", "mountPath": "/a"}]),
    ],
)
def test_a_fault_that_a_pod_webhook_mends_is_not_told(cluster, namespace, rule, changes, field, mended):
    job = make("jax", {f"Worker.{path}": value for path, value in changes.items()})
    engine = Rehearsing(cluster.kubeconfig)
    assert [finding.rule for finding in engine.findings(job, namespace)] == [rule]
    with pod_webhook(
        cluster, namespace, lambda _: [{"op": "add", "path": f"/spec/containers/0/{field}", "value": mended}]
    ):
        assert engine.findings(job, namespace) == []


def test_no_pod_webhook_mends_a_batch_jobs_template(cluster, namespace):
    jobset = make("jobset", {"workers.main.imagePullPolicy": "always"})
    patch = [{"op": "add", "path": "/spec/containers/0/imagePullPolicy", "value": "Always"}]
    with pod_webhook(cluster, namespace, lambda _: patch):
        (finding,) = Rehearsing(cluster.kubeconfig).findings(jobset, namespace)
    assert (finding.rule, finding.severity) == ("pull-policy-unknown", Severity.DENY)


def test_pod_resources_are_denied_only_by_a_cluster_that_refuses_them(cluster, namespace):
    jobset = Case.read(_SPECIAL / "pod-resources-dropped.yaml").submitted
    assert [finding.severity for finding in admitted(jobset).verdict.findings] == [Severity.WARN]
    findings = Rehearsing(cluster.kubeconfig).findings(jobset, namespace)
    assert [finding.severity for finding in findings] == [Severity.DENY]


def test_the_image_that_istio_replaces_needs_no_registry(tmp_path):
    (tmp_path / "config.yaml").write_text("limits: {allowedRegistries: [registry.example]}")
    jobset = Case.read(_SPECIAL / "limit-istio-auto-image.yaml").submitted
    assert admit(JOBSET, jobset, load_policy(tmp_path / "config.yaml"), NO_CLUSTER).verdict.findings == []
