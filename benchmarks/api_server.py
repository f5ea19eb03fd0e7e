"""The shipped install, behind a real API server."""

from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles
from time import perf_counter

from benchmarks.measuring import apply_load
from harness.apiserver import Cluster
from harness.examples import STANDARD_REVIEW, make
from harness.furnishing import add, claim
from harness.installation import Installation
from harness.stress import mebibytes

_JOB = STANDARD_REVIEW["request"]["object"] | {"metadata": {"generateName": "bench-"}}


def memory(folder):
    table = [["Reviews answered", "Resident memory, MiB"]]
    with Cluster(folder) as cluster, Installation(cluster).replica().ready() as server:
        answered = 0
        for mark in (0, 10_000, 100_000, 200_000):
            while answered < mark:
                answered += sum(apply_load(server, r, STANDARD_REVIEW, 1).reviews for r in ("/validate", "/mutate"))
            table.append([f"{answered:,}", f"{mebibytes(server):.1f}"])
    return table


def creates(folder):
    with Cluster(folder) as cluster:
        installation = Installation(cluster)
        installation.exempt_seeder()
        cluster.seed(make("torch-runtime"), "default")
        for name in ("data", "work"):
            add(cluster, claim(name), "default")
        train_job = make("trainjob", {"metadata": {"generateName": "b-"}})

        def create(client, job):
            path, started = cluster.path(job, "default"), perf_counter()
            answer = client.post(path, json=job)
            return (perf_counter() - started) * 1000, answer.status_code != 201

        with installation.replica(behind_service=True).ready():
            clients = {"without": cluster.seeder, "with": cluster.admin}
            create(cluster.admin, train_job)
            turns = [[create(client, _JOB) for client in clients.values()] for _ in range(300)]
            results = {
                ("300 TFJobs, one at a time", name): [turn[i] for turn in turns] for i, name in enumerate(clients)
            }
            for name, client in clients.items():
                with ThreadPoolExecutor(100) as pool:
                    burst = pool.map(create, [client] * 2000, [_JOB, train_job] * 1000)
                    results["1,000 TFJobs and 1,000 TrainJobs, 100 at a time", name] = list(burst)

    table = [["Creates", "Webhook", "Median, ms", "p99, ms", "Failed"]]
    for labels, samples in results.items():
        times, failures = zip(*samples, strict=True)
        table.append([*labels, f"{median(times):.1f}", f"{quantiles(times, n=100)[98]:.1f}", str(sum(failures))])
    return table
