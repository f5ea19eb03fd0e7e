"""Passes of the certificate manager, one at a time."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest

from harness.installation import CONFIGURATIONS, NAMESPACE, Installation
from trainguard.client import certificates
from trainguard.client.api import Api, ClusterError
from trainguard.tls.rotation import is_trusted, renew
from trainguard.tls.serving import ServingCertificate


@pytest.fixture(scope="module")
def installation(bare_cluster):
    return Installation(bare_cluster)


def replica(installation):
    serving, api = ServingCertificate(), Api.from_kubeconfig(installation.cluster.kubeconfig)
    manager = certificates.CertificateManager(api, NAMESPACE, serving)
    manager.reconcile()
    return manager, serving


def test_a_replica_that_starts_after_a_restore_leaves_the_others_ca_for_a_while(installation, monkeypatch):
    _, running = replica(installation)
    backup = renew({}, [], [f"trainguard.{NAMESPACE}.svc"], datetime.now(UTC) - timedelta(days=9))
    installation.write_secret(backup)
    monkeypatch.setattr(certificates, "_LEAVING_SECONDS", 3600)
    manager, new = replica(installation)
    manager.reconcile()
    assert all(is_trusted(serving.certificate_pem, installation.bundles()) for serving in (running, new))

    monkeypatch.setattr(certificates, "_LEAVING_SECONDS", 0)
    manager.reconcile()
    assert (installation.secret(), installation.bundles()) == (backup, {backup["ca.crt"]})


@pytest.mark.parametrize(("policy", "stays_ready"), [("Ignore", True), ("Fail", False)])
def test_an_entry_with_no_bundle_matters_only_if_it_fails_closed(installation, monkeypatch, policy, stays_ready):
    manager, serving = replica(installation)
    changes = {"failurePolicy": policy, "clientConfig/caBundle": b64encode(b"").decode()}
    patch = [{"op": "replace", "path": f"/webhooks/1/{path}", "value": value} for path, value in changes.items()]
    installation.patch(CONFIGURATIONS[1], patch)

    def refuse(*_):
        raise ClusterError("refused")

    monkeypatch.setattr(manager, "_inject", refuse)
    with pytest.raises(ClusterError):
        manager.reconcile()
    assert serving.is_ready == stays_ready
