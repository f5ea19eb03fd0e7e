"""Peak memory while reviews wait and connections idle."""

from collections import Counter

from harness import stress
from harness.servers import Server
from harness.stand_in import StandIn

# By name: how many clients, what each sends, and how many at once.
LOADS = {
    "none": (1, lambda: stress.job_of(1), None),
    "32 TrainJob updates of 5.8 MB, waiting on a read": (32, stress.large_update, None),
    "700 TrainJobs of 20,000 values, waiting on a read": (700, stress.dense_create, None),
    "700 reviews of 1 MB at once": (700, lambda: stress.job_of(1000), None),
    "40 bodies of 7 MB that stop before their end": (40, lambda: stress.job_of(7000, missing=1), None),
    "500 idle connections, each after a review of 230 kB": (500, lambda: stress.job_of(230), 4),
    "2,000 idle connections, each after a review of 60 kB": (2000, lambda: stress.job_of(60), 4),
    "2,000 connections that send nothing": (2000, bytes, 50),
}


def peaks(folder):
    table = [["Load", "Answers", "Peak memory, MiB"]]
    with StandIn(folder, lambda request: request.trickle()) as hanging:
        for name, (count, request, at_once) in LOADS.items():
            with (
                Server.standalone(folder, "--kubeconfig", hanging.kubeconfig) as server,
                stress.clients(server, count, request(), at_once) as answers,
            ):
                statuses = Counter(answer.split()[1] for answer in answers if answer)
                summary = ", ".join(f"{number:,} times {status}" for status, number in statuses.items())
                table.append([name, summary or "none", f"{stress.mebibytes(server, 'VmHWM'):.0f}"])
    return table
