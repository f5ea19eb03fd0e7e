"""The shipped install under change, with a proxy in kube-proxy's place."""

import asyncio
import contextlib
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from harness.apiserver import warnings_of
from harness.examples import make
from harness.installation import CONFIGURATIONS, NAMESPACE, SECRET, Installation
from harness.processes import free_port, wait_for
from harness.proxy import Proxy
from harness.servers import hurried
from tests.support.runs import IS_FULL
from trainguard.client import certificates
from trainguard.client.api import Client, ClusterError
from trainguard.resources.kinds import JAX_JOB, TRAIN_JOB
from trainguard.tls.issuing import (
    BACKDATE,
    CA_LIFETIME,
    CA_OVERLAP,
    KeyPair,
    is_trusted,
    issue_ca,
    issue_leaf,
    parse_certificates,
    renew,
)
from trainguard.tls.serving import ServingCertificate

HOSTS = [f"trainguard.{NAMESPACE}.svc"]
JOB = make("jax")


class Deployment:
    def __init__(self, installation, service, stack):
        self.installation, self.cluster, self.service, self._stack = installation, installation.cluster, service, stack
        self.replicas = []

    def start(self, count=2, **options):
        self.replicas = [self._stack.enter_context(self.installation.replica(**options)) for _ in range(count)]
        self.service.backends = [(replica.host, replica.ready().port) for replica in self.replicas]

    def admit(self):
        answer = self.cluster.create(JOB, "default", dryRun="All")
        assert answer.status_code == 201, answer.text
        assert "trainguard/termination-policy" in answer.json()["metadata"]["annotations"]

    def admit_until(self, condition):
        """Pooled connections would hide a bad certificate, so each request has to shake hands afresh."""
        requests, before = 0, self.service.connections

        def attempt():
            nonlocal requests
            self.service.drop_connections()
            time.sleep(0.05)
            self.admit()
            requests += 1
            return condition()

        wait_for(attempt)
        attempt()
        assert self.service.connections - before >= requests

    def has_converged(self):
        secret = self.installation.secret()
        return self.installation.bundles() == {secret.get("ca.crt")} and all(
            replica.leaf() == secret["tls.crt"] for replica in self.replicas
        )


@pytest.fixture(scope="module", autouse=True)
def short_periods():
    with hurried():
        yield


@pytest.fixture(scope="module")
def installation(bare_cluster):
    installed = Installation(bare_cluster)  # while the cluster has no Kubeflow CRD
    bare_cluster.serve(JAX_JOB)
    return installed


@pytest.fixture
def deployment(installation):
    installation.write_secret({})
    with contextlib.ExitStack() as stack:
        yield Deployment(installation, stack.enter_context(Proxy(installation.address, [])), stack)


def secret_data(ca, leaf):
    return {
        "ca.crt": ca.certificate_pem,
        "ca.key": ca.key_pem,
        "tls.crt": leaf.certificate_pem,
        "tls.key": leaf.key_pem,
    }


def test_racing_replicas_agree_and_a_second_apply_keeps_their_work(deployment):
    deployment.start(4)
    assert deployment.has_converged()
    assert sum(event["event"] == "secret-written" for r in deployment.replicas for event in r.events()) == 1
    secret = deployment.installation.secret()

    deployment.installation.apply()
    assert deployment.installation.secret() == secret
    assert deployment.has_converged()
    deployment.admit()


def test_leaf_rotation_fails_no_admission(deployment):
    deployment.start()
    secret = deployment.installation.secret()
    ca = KeyPair.parse(secret["ca.crt"], secret["ca.key"])
    aged = issue_leaf(ca, HOSTS, datetime.now(UTC) - timedelta(days=80))
    deployment.installation.write_secret(secret | {"tls.crt": aged.certificate_pem, "tls.key": aged.key_pem})

    deployment.admit_until(deployment.has_converged)
    renewed = deployment.installation.secret()
    assert renewed["tls.crt"] not in (secret["tls.crt"], aged.certificate_pem)
    assert renewed["ca.key"] == secret["ca.key"]


def test_ca_rotation_fails_no_admission(deployment):
    now = datetime.now(UTC)
    falls_due_after = (CA_LIFETIME + BACKDATE) * 2 / 3 - BACKDATE
    ca = issue_ca(now - falls_due_after + timedelta(seconds=6))
    deployment.installation.write_secret(secret_data(ca, issue_leaf(ca, HOSTS, now)))
    deployment.start()

    deployment.admit_until(
        lambda: deployment.installation.secret()["ca.key"] != ca.key_pem and deployment.has_converged()
    )
    assert ca.certificate in parse_certificates(deployment.installation.secret()["ca.crt"])


def test_dropping_the_old_ca_fails_no_admission(deployment):
    rolled = datetime.now(UTC) - CA_OVERLAP + timedelta(seconds=6)
    data = renew({}, [issue_ca(rolled).certificate_pem], HOSTS, rolled)
    deployment.installation.write_secret(data)
    deployment.start()

    deployment.admit_until(lambda: deployment.installation.bundles() != {data["ca.crt"]} and deployment.has_converged())
    assert parse_certificates(deployment.installation.secret()["ca.crt"]) == parse_certificates(data["ca.crt"])[1:]


def test_a_lost_secret_is_repaired_and_fails_no_admission(deployment):
    deployment.start()
    installation = deployment.installation
    for damage in (
        lambda: installation.write_secret({}),
        lambda: installation.write_secret(dict.fromkeys(installation.secret(), b"garbage")),
        lambda: deployment.cluster.admin.delete(SECRET).raise_for_status(),
    ):
        before = installation.secret()["ca.key"]
        damage()
        deployment.admit_until(deployment.has_converged)
        assert installation.secret()["ca.key"] != before
    installation.apply()


def test_a_restored_backup_fails_no_admission_even_beside_a_replica_that_cannot_see_it(deployment):
    installation, cluster = deployment.installation, deployment.cluster
    with Proxy(("127.0.0.1", 0), [("127.0.0.1", int(cluster.url.rpartition(":")[2]))]) as network:
        deployment.start(1, api_url=f"https://127.0.0.1:{network.port}")
        [cut_off], network.is_stalled = deployment.replicas, True
        deployment.start(1)
        deployment.service.backends.append((cut_off.host, cut_off.port))
        backup = renew({}, [], HOSTS, datetime.now(UTC) - timedelta(days=9))
        installation.write_secret(backup)

        deployment.admit_until(deployment.has_converged)
        assert installation.secret()["tls.crt"] == backup["tls.crt"] != cut_off.leaf()
        assert is_trusted(cut_off.leaf(), installation.bundles())


def test_a_wiped_bundle_is_repaired(deployment):
    deployment.start(1)
    for path in CONFIGURATIONS:
        deployment.installation.patch(path, [{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}])
    wait_for(deployment.has_converged, 30)
    wait_for(lambda: deployment.cluster.create(JOB, "default", dryRun="All").status_code == 201)


def test_sigterm_under_load_fails_no_admission(deployment):
    deployment.start()
    leaving = deployment.replicas[0]

    def admit_while_it_lives():
        count = 0
        while leaving.process.poll() is None and count < 5000:
            deployment.admit()
            count += 1
        return count

    with ThreadPoolExecutor(8) as clients:
        load = [clients.submit(admit_while_it_lives) for _ in range(8)]
        wait_for(lambda: 'route="validate"} ' in leaving.metrics() and 'outcome="allowed"' in leaving.metrics())
        leaving.process.terminate()
        time.sleep(1)  # endpoints lag behind the signal
        deployment.service.backends = deployment.service.backends[1:]
        assert sum(client.result() for client in load) > 100
    assert leaving.process.poll() is not None
    deployment.admit()


def test_replicas_outlive_the_api_server(deployment):
    deployment.start()
    deployment.cluster.stop_api_server()
    try:
        wait_for(lambda: all(any(e["event"] == "certificates-failed" for e in r.events()) for r in deployment.replicas))
        assert [replica.status("/readyz") for replica in deployment.replicas] == [200, 200]
    finally:
        deployment.cluster.start_api_server()
    wait_for(lambda: deployment.cluster.admin.get(deployment.cluster.path(JOB, "default")).is_success)
    deployment.admit()
    deployment.installation.write_secret({})
    deployment.admit_until(deployment.has_converged)


def test_a_replica_that_has_never_reached_the_api_server_is_live_but_not_ready(installation):
    with installation.replica(api_url=f"https://127.0.0.1:{free_port()}") as replica:
        wait_for(lambda: replica.status("/healthz") == 200)
        assert replica.status("/readyz") == 503


def test_a_finalizer_can_be_removed_while_the_webhook_is_down(deployment):
    deployment.start(1)
    cluster, job = deployment.cluster, make("jax", {"metadata": {"name": "held", "finalizers": ["example.com/hold"]}})
    cluster.create(job, "default").raise_for_status()
    deployment.replicas[0].process.kill()
    deployment.replicas[0].process.wait()

    assert "failed calling webhook" in cluster.create(JOB, "default").text
    cluster.kubectl("delete", "jaxjob", "held", "--wait=false")
    cluster.kubectl("patch", "jaxjob", "held", "--type=merge", "-p", '{"metadata":{"finalizers":null}}')
    assert cluster.admin.get(cluster.path(job, "default", named=True)).status_code == 404


def test_a_burst_fails_no_admission_while_runtime_reads_hang(deployment):
    cluster = deployment.cluster
    cluster.serve(TRAIN_JOB)
    namespace = cluster.new_namespace()
    with Proxy(("127.0.0.1", 0), [("127.0.0.1", int(cluster.url.rpartition(":")[2]))]) as network:
        deployment.start(1, api_url=f"https://127.0.0.1:{network.port}")
        network.is_stalled = True
        count = 2000 if IS_FULL else 600
        jobs = [make("trainjob" if i % 4 == 0 else "jax", {"metadata.name": f"job-{i}"}) for i in range(count)]
        with ThreadPoolExecutor(100) as clients:
            answers = list(clients.map(lambda job: cluster.create(job, namespace), jobs))
    assert [answer.text for answer in answers if answer.status_code != 201] == []
    assert sum("[runtime-unchecked]" in "".join(warnings_of(answer)) for answer in answers) == count // 4


@pytest.fixture
def runner():
    with asyncio.Runner() as running:
        yield running


@pytest.fixture
def manager_of(installation, runner):
    """Makes a replica's certificate manager after its first pass, so that a test can make each further one."""

    def make_one():
        serving = ServingCertificate()
        manager = certificates.CertificateManager(client, NAMESPACE, serving)
        runner.run(manager.reconcile())
        return manager, serving

    installation.write_secret({})
    client = Client.from_kubeconfig(installation.cluster.kubeconfig)
    yield make_one
    runner.run(client.close())
    installation.patch(CONFIGURATIONS[1], [{"op": "replace", "path": "/webhooks/1/failurePolicy", "value": "Fail"}])


def test_a_replica_that_starts_after_a_restore_leaves_the_others_ca_for_a_while(
    installation, manager_of, runner, monkeypatch
):
    _, running = manager_of()
    backup = renew({}, [], HOSTS, datetime.now(UTC) - timedelta(days=9))
    installation.write_secret(backup)
    monkeypatch.setattr(certificates, "_LEAVING_SECONDS", 3600)
    manager, new = manager_of()
    runner.run(manager.reconcile())
    assert all(is_trusted(serving.certificate_pem, installation.bundles()) for serving in (running, new))

    monkeypatch.setattr(certificates, "_LEAVING_SECONDS", 0)
    runner.run(manager.reconcile())
    assert (installation.secret(), installation.bundles()) == (backup, {backup["ca.crt"]})


@pytest.mark.parametrize(("policy", "stays_ready"), [("Ignore", True), ("Fail", False)])
def test_an_entry_with_no_bundle_matters_only_if_it_fails_closed(
    installation, manager_of, runner, monkeypatch, policy, stays_ready
):
    manager, serving = manager_of()
    changes = {"failurePolicy": policy, "clientConfig/caBundle": b64encode(b"").decode()}
    patch = [{"op": "replace", "path": f"/webhooks/1/{path}", "value": value} for path, value in changes.items()]
    installation.patch(CONFIGURATIONS[1], patch)

    async def refuse(*_):
        raise ClusterError("refused")

    monkeypatch.setattr(manager, "_inject", refuse)
    with pytest.raises(ClusterError):
        runner.run(manager.reconcile())
    assert serving.is_ready == stays_ready
