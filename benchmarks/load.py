"""CPU for each review: beside the floor, and beside the program that TRAINGUARD_BASELINE names."""

import os
import sys
from statistics import median

from benchmarks.measuring import apply_load
from harness.examples import STANDARD_REVIEW, make, replaced
from harness.servers import Server

ROUNDS, SECONDS = 15, 1


def reviews():
    request, roles = STANDARD_REVIEW["request"], ("request", "object", "spec", "tfReplicaSpecs")
    update = STANDARD_REVIEW | {"request": request | {"operation": "UPDATE", "oldObject": request["object"]}}
    runtime = make("torch-runtime")
    kind = {"group": "trainer.kubeflow.org", "version": "v1alpha1", "kind": runtime["kind"]}
    return {
        "allowed job": STANDARD_REVIEW,
        "denied job": replaced(STANDARD_REVIEW, (*roles, "Chief", "replicas"), 2),
        "update": replaced(update, (*roles, "Worker", "replicas"), 5),
        "runtime": STANDARD_REVIEW | {"request": request | {"kind": kind, "object": runtime}},
    }


def routes(folder):
    table = [["Review", "Route", "CPU, µs", "Times the floor", "Reviews/s", "p99, ms"]]
    with (
        Server.standalone(folder) as webhook,
        Server(folder, ["--cert-dir", folder], program=(sys.executable, "-m", "benchmarks.floor")).ready() as floor,
    ):
        targets = {"empty": (floor, "/validate"), "/validate": (webhook, "/validate"), "/mutate": (webhook, "/mutate")}
        for name, review in reviews().items():
            # Interleaved, so that a change in the machine's speed meets all three alike.
            rounds = [{k: apply_load(*target, review, SECONDS) for k, target in targets.items()} for _ in range(ROUNDS)]
            for route in targets:
                _, cpu, rate, p99 = map(median, zip(*(loads[route] for loads in rounds), strict=True))
                ratio = median(loads[route].cpu_microseconds / loads["empty"].cpu_microseconds for loads in rounds)
                table.append([name, route, f"{cpu:.0f}", f"{ratio:.2f}", f"{rate:,.0f}", f"{p99:.1f}"])
    return table


def against_baseline(folder):
    table = [["Route", "CPU, µs", "Baseline's", "Times the baseline"]]
    if not (program := os.environ.get("TRAINGUARD_BASELINE")):
        return table
    routes = ("/validate", "/mutate")
    with Server.standalone(folder) as this, Server.standalone(folder, program=[program]) as baseline:

        def cpu(route):
            return [apply_load(server, route, STANDARD_REVIEW, SECONDS).cpu_microseconds for server in (this, baseline)]

        rounds = [[cpu(route) for route in routes] for _ in range(ROUNDS)]
    both = [[sum(times) / len(routes) for times in zip(*pairs, strict=True)] for pairs in rounds]
    for name, pairs in (*zip(routes, zip(*rounds, strict=True), strict=True), ("both", both)):
        ours, theirs = map(median, zip(*pairs, strict=True))
        table.append([name, f"{ours:.0f}", f"{theirs:.0f}", f"{median(a / b for a, b in pairs):.2f}"])
    return table
