"""The CPU that Kueue's rules add to a review, with 1,000 ClusterQueues under 111 Cohorts in one tree."""

from time import process_time

from benchmarks.measuring import encode
from harness.crds import KUEUE
from harness.examples import STANDARD_REVIEW, kind_of, make
from harness.furnishing import answers_from, named
from trainguard.engine import validate
from trainguard.findings import Severity
from trainguard.policy import Policy
from trainguard.queries.base import List, Listing
from trainguard.queries.kinds import CLUSTER_QUEUES, COHORTS
from trainguard.resources.submissions import read_submission
from trainguard.rules import RULES

_WITHOUT = Policy(severities={name: Severity.IGNORE for name in RULES if name.startswith("queue-")})
_FLAVORS = ("a100", "h100", "l4", "t4")
_QUOTAS = {"cpu": 64, "memory": "512Gi", "nvidia.com/gpu": 8}
_RUNS = 200


def _cluster():
    resources = [{"name": name, "nominalQuota": quota} for name, quota in _QUOTAS.items()]
    groups = [{"coveredResources": list(_QUOTAS), "flavors": [{"name": f, "resources": resources} for f in _FLAVORS]}]
    spec = {"namespaceSelector": {}, "resourceGroups": groups}
    return [
        *(named("ResourceFlavor", name) for name in _FLAVORS),
        *(
            named("Cohort", f"cohort-{i}", spec={"parentName": f"cohort-{(i - 1) // 10}" if i else ""})
            for i in range(111)
        ),
        *(
            named("ClusterQueue", f"queue-{i}", spec=spec | {"cohortName": f"cohort-{11 + i % 100}"})
            for i in range(1000)
        ),
        named("LocalQueue", "research", spec={"clusterQueue": "queue-0"}),
    ]


def _jobset(steps, pods):
    container = {"name": "main", "image": "train:1", "resources": {"limits": _QUOTAS}}
    job = {"parallelism": pods, "completions": pods, "template": {"spec": {"containers": [container]}}}
    jobs = [{"name": f"step-{i}", "template": {"spec": job}} for i in range(steps)]
    labels = {f"{KUEUE}/queue-name": "research"}
    return make("jobset", {"metadata.labels": labels, "spec": {"suspend": True, "replicatedJobs": jobs}})


def _added(job, answer, changed):
    """In ms, from the fastest of interleaved reviews with and without the rules, and what they found."""
    source, times = encode(job), ([], [])
    for _ in range(_RUNS):
        # As a watch does after a change.
        fresh = {List(kind): Listing(answer(List(kind))) for kind in changed}
        for policy, taken in zip((_WITHOUT, Policy()), times, strict=True):
            submission = read_submission(kind_of(job), source, None, "team")
            started = process_time()
            verdict = validate(submission, policy, lambda query, fresh=fresh: fresh.get(query) or answer(query))
            taken.append(process_time() - started)
        assert not verdict.failures
    added = min(times[1]) - min(times[0])
    return f"{added * 1000:.3f}", ", ".join(f.rule for f in verdict.findings if "queue-" in f.rule)


def queue_rules(folder):
    answer = answers_from(_cluster())
    jobs = {
        "the standard review's job, in no queue": STANDARD_REVIEW["request"]["object"],
        "a job within its queue's quota": _jobset(1, 1),
        "one that borrows": _jobset(2, 8),
        "one that is too large for the tree": _jobset(1, 5000),
        "one that borrows every resource of every flavor": _jobset(4, 900),
        "18 steps that exhaust the search": _jobset(18, 210),
    }
    rows = [["Job", "Added ms of CPU", "Just after a queue and a cohort changed", "Warning"]]
    for name, job in jobs.items():
        (steady, _), (after_change, found) = _added(job, answer, ()), _added(job, answer, (CLUSTER_QUEUES, COHORTS))
        rows.append([name, steady, after_change, found])
    return rows
