"""The running server, with the shipped RBAC, as the right and its guard come and go and the API server misbehaves."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.apiserver import warnings_of
from harness.deploying import MANIFESTS
from harness.examples import make
from harness.installation import NAMESPACE, Installation
from harness.processes import trainguard, wait_for
from harness.proxy import Proxy
from harness.rehearsing import ADMISSION, pod_policy, pod_webhook, post
from harness.servers import hurried, review_of

REFUSED = make("jax", {"Worker.pod.hostIPC": True})
RBAC = "/apis/rbac.authorization.k8s.io/v1"


class Site:
    """A cluster with the first step of the install, and a namespace that refuses REFUSED's pods."""

    def __init__(self, cluster):
        self.cluster, self.installation = cluster, Installation(cluster)
        self.namespace = cluster.new_namespace({"pod-security.kubernetes.io/enforce": "baseline"})

    def second_step(self, verb="apply"):
        for folder in ("rehearsal", "rehearsal/grant"):
            self.cluster.kubectl(verb, "-k", MANIFESTS / folder)

    def submit(self, manifest=REFUSED):
        return self.cluster.create(manifest, self.namespace, dryRun="All")

    def wait_until_rehearsing(self):
        wait_for(lambda: "[pod-security]" in self.submit().text)

    def review(self, replica):
        return replica.review("/validate", review_of(REFUSED, namespace=self.namespace))


def metric(replica, name):
    return sum(map(float, re.findall(rf"^trainguard_{name}(?:{{.*}})? (\S+)$", replica.metrics(), re.M)))


def gauges(replica):
    return metric(replica, "rehearsal_right"), metric(replica, "rehearsal_guarded")


def logged(replica):
    return [(line["level"], line["event"]) for line in replica.events() if line["event"].startswith("rehearsal-")]


@pytest.fixture(scope="module")
def first_step(bare_cluster):
    site = Site(bare_cluster)
    with hurried(), site.installation.replica(behind_service=True).ready() as site.replica:
        wait_for(lambda: site.submit(make("jax")).status_code == 201)
        yield site


@pytest.fixture
def site(first_step):
    if gauges(first_step.replica) != (1, 1):
        first_step.second_step()
    first_step.wait_until_rehearsing()
    return first_step


def test_it_is_quiet_without_the_right_and_notices_the_second_step(first_step):
    site, replica = first_step, first_step.replica
    answer = site.submit()
    assert (answer.status_code, warnings_of(answer)) == (201, [])
    wait_for(lambda: logged(replica))
    assert (gauges(replica), logged(replica)) == ((0, 0), [("info", "rehearsal-not-granted")])

    site.second_step()
    site.wait_until_rehearsing()
    assert (gauges(replica), logged(replica)[-1]) == ((1, 1), ("info", "rehearsal-ready"))
    assert site.cluster.admin.get("/api/v1/pods").json()["items"] == []


def test_kubectl_prints_the_refusal(site):
    result = site.cluster.kubectl("apply", "-n", site.namespace, manifest=REFUSED, check=False)
    assert result.stderr.strip() == (
        'The JAXJob "demo" is invalid: spec.jaxReplicaSpecs.Worker.template.spec.hostIPC: Pod Security '
        '"baseline:latest" refuses the pod: host namespaces (hostIPC=true); change that, or use a namespace that '
        "allows it [pod-security]"
    )


def test_the_probes_annotation_does_not_exempt_a_job(site):
    job = make("jax", {"Worker.template.metadata.annotations": {"trainguard/probe": "true"}})
    answer = site.submit(job)
    assert (answer.status_code, warnings_of(answer)) == (201, [])


@pytest.mark.parametrize("command", ["check", "plan"])
def test_commands_agree_with_the_webhook(site, command):
    job = make("tf", {"PS.pod.hostIPC": True, "Worker.pod.priorityClassName": "urgent"})
    answer = site.submit(job)
    said = [f"{cause['field']}: {cause['message']}" for cause in answer.json()["details"]["causes"]]
    said += [warning for warning in warnings_of(answer) if "[priority-class-unusable]" in warning]
    assert len(said) == 2

    options = [command, "-", f"--kubeconfig={site.cluster.kubeconfig}", "-n", site.namespace]
    result = trainguard(*options, "--rehearse", stdin=json.dumps(job))
    assert result.returncode == 1
    assert all(line in result.stdout + result.stderr for line in said)
    assert trainguard(*options, stdin=json.dumps(job)).returncode == 0


def test_a_command_without_the_right_says_so_once(site):
    kubeconfig = site.cluster.kubeconfig_for(site.cluster.token_of(site.namespace, "default"))
    job = make("tf", {"PS.pod.hostIPC": True})
    result = trainguard(
        "check", "-", "--rehearse", f"--kubeconfig={kubeconfig}", "-n", site.namespace, stdin=json.dumps(job)
    )
    assert result.returncode == 0
    assert result.stderr.count("cannot create resource") == 1


def test_the_config_stops_it(site):
    with site.installation.configured(site.replica, {"rehearse": False}):
        count = metric(site.replica, "rehearsals_total")
        assert site.submit().status_code == 201
        assert metric(site.replica, "rehearsals_total") == count


def test_a_burst_from_a_service_account_does_not_starve_itself(site):
    cluster, namespace = site.cluster, site.cluster.new_namespace()
    rule = {"apiGroups": ["kubeflow.org"], "resources": ["jaxjobs"], "verbs": ["create"]}
    post(cluster, f"{RBAC}/namespaces/{namespace}/roles", "submit", rules=[rule])
    account = {"kind": "ServiceAccount", "name": "default", "namespace": namespace}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "submit"}
    post(cluster, f"{RBAC}/namespaces/{namespace}/rolebindings", "submit", roleRef=role, subjects=[account])
    headers = {"Authorization": f"Bearer {cluster.token_of(namespace, 'default')}"}
    path, before = cluster.path(REFUSED, namespace), metric(site.replica, "rehearsals_total")

    def create(number):
        job = make("jax", {"metadata.name": f"trial-{number}"})
        # As client-go does, when a queue of the submitter's own is full.
        while (answer := cluster.admin.post(path, json=job, headers=headers)).status_code == 429:
            threading.Event().wait(int(answer.headers["Retry-After"]))
        return answer

    with ThreadPoolExecutor(500) as threads:
        answers = list(threads.map(create, range(500)))
    assert [answer.text for answer in answers if answer.status_code != 201] == []
    assert metric(site.replica, "rehearsals_total") > before


def test_a_dry_run_that_hangs_lets_the_job_in(site):
    release = threading.Event()
    with pod_webhook(site.cluster, site.namespace, lambda _: {"allowed": release.wait(60)}) as seen:
        answer = site.submit(make("pytorch", {"Worker.pod.hostIPC": True}))
        # Neither waited for the other.
        wait_for(lambda: len(seen) == 2)
        release.set()
    assert (answer.status_code, warnings_of(answer)) == (201, [])
    assert re.search(r'^trainguard_errors_total{source="rehearsal"} [1-9]', site.replica.metrics(), re.M)


def test_a_new_replica_rehearses_at_once_and_outlasts_an_api_server_that_hangs(site):
    port = int(site.cluster.url.rpartition(":")[2])
    with (
        Proxy(("127.0.0.1", 0), [("127.0.0.1", port)]) as proxy,
        site.installation.replica(api_url=f"https://127.0.0.1:{proxy.port}").ready() as replica,
    ):
        wait_for(lambda: not site.review(replica)["allowed"])
        assert logged(replica)[0] == ("info", "rehearsal-ready")
        proxy.is_stalled = True
        assert site.review(replica) == {"uid": "1", "allowed": True}
        proxy.is_stalled = False
        proxy.drop_connections()
        wait_for(lambda: not site.review(replica)["allowed"])


def test_it_outlasts_a_restart_of_the_api_server(site):
    site.cluster.stop_api_server()
    try:
        assert site.review(site.replica) == {"uid": "1", "allowed": True}
    finally:
        site.cluster.start_api_server()
    site.wait_until_rehearsing()


def test_it_stops_when_the_right_goes(site):
    site.second_step("delete")
    wait_for(lambda: site.submit().status_code == 201 and gauges(site.replica) == (0, 0))
    assert warnings_of(site.submit()) == []
    assert logged(site.replica)[-1] == ("info", "rehearsal-not-granted")


def test_it_does_not_rehearse_without_a_guard(site):
    site.cluster.admin.delete(f"{ADMISSION}/validatingadmissionpolicybindings/trainguard-rehearsal").raise_for_status()
    wait_for(lambda: gauges(site.replica) == (1, 0))
    count = metric(site.replica, "rehearsals_total")
    assert site.submit().status_code == 201
    assert metric(site.replica, "rehearsals_total") == count
    assert logged(site.replica)[-1] == ("error", "rehearsal-unguarded")

    # Nor is another policy's refusal taken for the guard's.
    site.cluster.admin.post(f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts", json={"metadata": {"name": "default"}})
    site.cluster.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce-")
    with pod_policy(site.cluster, NAMESPACE, "false"), site.installation.replica().ready() as replica:
        wait_for(lambda: logged(replica))
        assert (gauges(replica), site.review(replica)["allowed"]) == ((1, 0), True)
        assert "says the policy" in replica.log.read_text()
