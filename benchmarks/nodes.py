"""The shipped install with the rehearsal: among 5,000 Nodes whose status keeps changing, and beside a baseline.

TRAINGUARD_BASELINE may name another release's `trainguard` program, which then gets the same reviews in turn.
"""

import copy
import hashlib
import itertools
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from statistics import median, quantiles
from time import perf_counter, sleep

from benchmarks.measuring import cpu_seconds
from harness.apiserver import Cluster
from harness.examples import STANDARD_REVIEW, make
from harness.furnishing import add, claim, merge, node, quota, rehearsing_replica, wait_for_state
from harness.installation import Installation
from harness.paths import TRAINGUARD
from harness.processes import wait_for
from harness.rehearsing import pod_webhook
from harness.servers import Server, review_of
from harness.stress import mebibytes

_NODES = 5000
_CREATES = 300
# Kubelets with nothing new report every five minutes, which would make 17 a second.
_REPORTS_PER_SECOND = 50
_IDLE_SECONDS = 10
_NODES_ARE_LISTED = 'trainguard_watch_state{source="nodes",state="current"}'
_REHEARSAL_NODES = 500
_REVIEWS = 400
# Sixteen dry runs at once make room for 10.7 such jobs a second.
_SLOW_SECONDS, _OVERLOAD_PER_SECOND, _OVERLOAD_JOBS = 1.5, 17, 240
_PASSED = 'trainguard_rehearsals_total{outcome="passed"}'


def large_cluster(folder):
    with Cluster(folder) as cluster:
        size = populate(cluster)
        return [["Measure", "Value"], ["Nodes", f"{_NODES:,} of {size / 1000:.1f} kB"], *measure(cluster)]


def populate(cluster, nodes=_NODES):
    """Returns the size of one Node."""
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: cluster.admin.post("/api/v1/nodes", json=_node(i)).raise_for_status(), range(nodes)))
    cluster.new_namespace(name="team")
    add(cluster, claim("data"), "team")
    add(cluster, quota({"requests.nvidia.com/gpu": 64, "requests.cpu": 1000, "limits.memory": "4Ti"}), "team")
    # This first replica issues the certificates, so that the measured one is ready at once.
    with rehearsing_replica(cluster):
        cluster.create(_job(), "team").raise_for_status()
    return len(json.dumps(cluster.admin.get("/api/v1/nodes/node-0").json(), separators=(",", ":")))


def measure(cluster):
    job = _job()
    path = cluster.path(job, "team")

    def create(client, manifest=job, warns=False):
        started = perf_counter()
        answer = client.post(path, json=manifest)
        assert answer.status_code == 201, answer.text
        assert ("warning" in answer.headers) == warns, answer.headers
        return (perf_counter() - started) * 1000

    with _changing_status(cluster), Installation(cluster, None).replica(behind_service=True).ready() as server:
        ready, early = perf_counter(), []
        while not server.metric(_NODES_ARE_LISTED):
            early += [create(cluster.admin) for _ in range(5)]
        listed = perf_counter() - ready

        before = cpu_seconds(server)
        sleep(_IDLE_SECONDS)
        watching = (cpu_seconds(server) - before) / _IDLE_SECONDS

        before, started = cpu_seconds(server), perf_counter()
        without, with_webhook = zip(
            *[(create(cluster.seeder), create(cluster.admin)) for _ in range(_CREATES)], strict=True
        )
        cpu = (cpu_seconds(server) - before - watching * (perf_counter() - started)) / _CREATES
        unfit = [create(cluster.admin, _job(gpus=9), warns=True) for _ in range(_CREATES // 10)]
        assert server.metric('trainguard_errors_total{source="rehearsal"}') == 0
        peak = mebibytes(server, "VmHWM")

    return [
        ["Three-role create with no webhook, ms", _spread(without)],
        ["With the watch and three rehearsals, ms", _spread(with_webhook)],
        ["Ratio of the medians", f"{median(with_webhook) / median(without):.1f}"],
        ["A create that no Node fits, median, ms", f"{median(unfit):.1f}"],
        ["Trainguard's CPU time for a create, ms", f"{cpu * 1000:.1f}"],
        [f"Its CPU for {_REPORTS_PER_SECOND} Node updates a second", f"{watching * 1000:.0f}m"],
        ["From ready to the end of the first list, s", f"{listed:.1f}"],
        [
            f"The {len(early)} creates meanwhile, ms",
            f"median {median(early):.1f}, worst {max(early):.0f}" if early else "",
        ],
        ["Peak resident memory, MiB", f"{peak:.0f}"],
    ]


def rehearsed_reviews(folder):
    programs = {"This": TRAINGUARD, "Baseline": os.environ.get("TRAINGUARD_BASELINE")}
    with Cluster(folder) as cluster, ExitStack() as stack:
        populate(cluster, _REHEARSAL_NODES)
        cluster.seed(_runtime(), "team")
        servers = {name: stack.enter_context(_serving(cluster, name, path)) for name, path in programs.items() if path}
        rows = []
        for job in (_pytorch_job, _train_job):
            costs = _cpu_of_reviews(list(servers.values()), job)
            ratio = "".join(f" (this takes {costs[0] / cost:.2f} times that)" for cost in costs[1:])
            rows.append(
                [f"CPU time for a new torchrun {job(0)['kind']}, ms", *(f"{cost * 1000:.2f}" for cost in costs)]
            )
            rows[-1][-1] += ratio
        judged = [f"{_judged_under_overload(cluster, server)} of {_OVERLOAD_JOBS}" for server in servers.values()]
        return [["Measure", *servers], *rows, ["Jobs judged at 1.6 times the rehearsal's capacity", *judged]]


def _serving(cluster, name, program):
    kubeconfig = cluster.kubeconfig_for(Installation(cluster, None).token)
    server = Server.standalone(cluster.folder / name, "--kubeconfig", kubeconfig, program=(program,))
    wait_for_state(server, "current")
    wait_for(lambda: server.metric("trainguard_rehearsal_guarded"))
    return server


def _cpu_of_reviews(servers, job):
    """It includes what the watches and the guard take meanwhile."""

    def review_each(numbers):
        for number in numbers:
            for server in servers:
                assert (answer := _validate(server, job(number))) == {"uid": "1", "allowed": True}, answer

    review_each(range(20))
    before = [(cpu_seconds(server), server.metric(_PASSED)) for server in servers]
    review_each(range(20, 20 + _REVIEWS))
    costs = [(cpu_seconds(server) - cpu) / _REVIEWS for server, (cpu, _) in zip(servers, before, strict=True)]
    assert all(server.metric(_PASSED) >= passed + _REVIEWS for server, (_, passed) in zip(servers, before, strict=True))
    return costs


def _judged_under_overload(cluster, server):
    before, started = server.metric(_PASSED), perf_counter()

    def submit(number):
        sleep(max(started + number / _OVERLOAD_PER_SECOND - perf_counter(), 0))
        return _validate(server, _train_job(number))

    with pod_webhook(cluster, "team", lambda _: sleep(_SLOW_SECONDS) or {}), ThreadPoolExecutor(80) as pool:
        started = perf_counter()
        assert all(answer["allowed"] for answer in pool.map(submit, range(_OVERLOAD_JOBS)))
    return int(server.metric(_PASSED) - before)


def _validate(server, job):
    return server.review("/validate?timeout=10s", review_of(job, namespace="team"))


def _gpu_pod(prefix):
    return {
        f"{prefix}.main.resources": {"limits": {"cpu": 8, "memory": "64Gi", "nvidia.com/gpu": 8}},
        f"{prefix}.main.volumeMounts": [
            {"name": "shm", "mountPath": "/dev/shm"},
            {"name": "data", "mountPath": "/data"},
        ],
        f"{prefix}.pod.volumes": [
            {"name": "shm", "emptyDir": {"medium": "Memory"}},
            {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
        ],
        f"{prefix}.pod.tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}],
    }


def _torchrun(number):
    return ["torchrun", "--nproc_per_node=8", "train.py", f"--seed={number}"]


def _pytorch_job(number):
    changes = {"metadata.name": f"trial-{number}"}
    for role in ("Master", "Worker"):
        changes |= _gpu_pod(role) | {f"{role}.main.command": _torchrun(number)}
    return make("pytorch", changes)


def _runtime():
    return make("torch-runtime", _gpu_pod("node") | {"dataset-initializer": None})


def _train_job(number):
    trainer = {"numNodes": 4, "command": _torchrun(number)}
    return make("trainjob", {"metadata.name": f"trial-{number}", "spec.trainer": trainer})


def _spread(times):
    return f"median {median(times):.1f}, p99 {quantiles(times, n=100)[98]:.1f}"


def _job(gpus=1):
    """The standard job, with roles that differ, so that each is rehearsed."""
    job = copy.deepcopy(STANDARD_REVIEW["request"]["object"]) | {"metadata": {"generateName": "bench-"}}
    job["spec"]["runPolicy"] = {"ttlSecondsAfterFinished": 3600}
    for i, role in enumerate(job["spec"]["tfReplicaSpecs"].values()):
        pod = role["template"]["spec"]
        pod["containers"][0]["resources"]["limits"] |= {"memory": f"{16 + i}Gi", "nvidia.com/gpu": gpus}
        pod["containers"][0]["volumeMounts"].append({"name": "shm", "mountPath": "/dev/shm"})
        pod["volumes"].append({"name": "shm", "emptyDir": {"medium": "Memory"}})
        pod["nodeSelector"] = {"pool": "pool-1"}
        # No controller takes this taint off a new Node here.
        pod["tolerations"] = [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]
    return job


def _node(i):
    digests = [hashlib.sha256(f"{i}/{n}".encode()).hexdigest() for n in range(36)]
    labels = {"pool": f"pool-{i % 10}", "topology.kubernetes.io/zone": f"zone-{i % 3}", "instance-id": digests[0][:17]}
    labels |= {f"feature.node.kubernetes.io/cpu-cpuid.FEATURE{n}": "true" for n in range(30)}
    # Machines of one type differ a little in memory.
    made = node(f"node-{i}", labels, cpu="95690m", memory=f"{780_000_000 + i % 200 * 4}Ki", gpu=i % 2 * 8)
    made["status"] |= {
        "capacity": made["status"]["allocatable"],
        "conditions": _conditions(),
        "images": [{"names": [f"registry.example/team/image@sha256:{d}"], "sizeBytes": 10**9} for d in digests],
    }
    return made


def _conditions():
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    times = {"lastHeartbeatTime": now, "lastTransitionTime": now}
    kinds = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}
    return [{"type": kind, "status": status, "reason": "KubeletReport", **times} for kind, status in kinds.items()]


@contextmanager
def _changing_status(cluster):
    """One report in a hundred also changes what the Node can allocate, which outdates Trainguard's indexes."""

    def report():
        started = perf_counter()
        for turn in itertools.count():
            if ended.wait(max(started + turn / _REPORTS_PER_SECOND - perf_counter(), 0)):
                return
            changed = {"allocatable": {"pods": str(111 + turn)}} if turn % 100 == 0 else {}
            merge(
                cluster,
                f"/api/v1/nodes/node-{turn % _NODES}/status",
                {"status": {"conditions": _conditions(), **changed}},
            )

    ended = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        reporting = pool.submit(report)
        try:
            yield
        finally:
            ended.set()
        reporting.result()
