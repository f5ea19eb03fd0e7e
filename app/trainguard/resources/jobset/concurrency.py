"""The most that a workload's pods hold at one time."""

from collections.abc import Callable

from trainguard.resources.jobset.jobsets import Step
from trainguard.resources.workloads import PodSet, Workload


def peak(workload: Workload, measure: Callable[[PodSet], int]) -> int:
    """A step may run on beside those of later stages, until one of them waits for it to complete."""
    running: dict[str, int] = {}
    total = highest = 0
    for stage in workload.stages:
        for pods in stage:
            awaited = pods.written.depends_on if isinstance(pods, Step) else ()
            total -= sum(running.pop(other.name, 0) for other in awaited if other.status != "Ready")
            running[pods.name] = measure(pods)
            total += running[pods.name]
        highest = max(highest, total)
    return highest
