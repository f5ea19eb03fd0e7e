"""What Kubernetes' own controllers make of the install. The tests write the status that a kubelet would."""

import pytest

from harness.installation import NAMESPACE
from harness.paths import find_tool
from harness.processes import end, start, wait_for

PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


@pytest.fixture(scope="module", autouse=True)
def controllers(prepared):
    if not (program := find_tool("kube-controller-manager")):
        pytest.skip("no kube-controller-manager")
    flags = [f"--kubeconfig={prepared.cluster.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
    flags += ["--controllers=deployment,replicaset,disruption,garbagecollector", "--kube-api-qps=500"]
    process = start([program, *flags], prepared.cluster.folder / "controllers.log")
    yield
    end(process)


def pods(site):
    return {pod["metadata"]["name"]: pod for pod in site.cluster.admin.get(PODS).json()["items"]}


def start_pods(site, count):
    wait_for(lambda: len(pods(site)) == count)
    headers = {"Content-Type": "application/merge-patch+json"}
    for name in pods(site):
        site.cluster.admin.patch(f"{PODS}/{name}/status", json=READY, headers=headers).raise_for_status()
    return list(pods(site))


def evict(site, name):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    return site.cluster.admin.post(f"{PODS}/{name}/eviction", json=eviction).status_code


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_drain_takes_one_replica_at_a_time(site, replicas):
    site.helm_upgrade(f"--set replicas={replicas}")
    first, *others = start_pods(site, replicas)
    wait_for(lambda: evict(site, first) == 201)
    assert [evict(site, name) for name in others] == [429] * (replicas - 1)


def test_only_a_changed_config_replaces_the_pods(site):
    site.helm_upgrade("--set config.mode=audit")
    old = start_pods(site, 2)
    site.helm_upgrade("--wait --timeout=60s")
    assert list(pods(site)) == old

    # As with a config that no replica starts on, the new pod never turns ready.
    failed = site.helm_upgrade("--set config.mode=audit,config.events=false --wait --timeout=2s", check=False)
    assert "deadline exceeded" in failed.stderr
    wait_for(lambda: set(pods(site)) > set(old))


def test_on_the_hosts_network_an_old_pod_gives_up_its_ports_first(site):
    site.run(f"kubectl label namespace {NAMESPACE} pod-security.kubernetes.io/enforce-")
    site.helm_upgrade("--set hostNetwork=true")
    old = set(start_pods(site, 2))
    site.helm_upgrade("--set hostNetwork=true,image=b")
    now = wait_for(lambda: (found := pods(site)).keys() - old and found)
    assert (len(now), len(now.keys() & old)) == (2, 1)
    for pod in now.values():
        assert pod["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"
        assert [port["hostPort"] for port in pod["spec"]["containers"][0]["ports"]] == [8443, 8080]


def test_the_right_goes_with_its_guard(site):
    site.run(f"kubectl create serviceaccount trainguard -n {NAMESPACE}; make rehearsal")
    site.run("kubectl delete validatingadmissionpolicy trainguard-rehearsal")
    wait_for(lambda: not [path for path in site.installed() if "clusterrolebindings" in path])
