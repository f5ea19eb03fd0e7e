"""The pods of a job that run at once, and which of them cannot do without each other."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from trainguard.resources.cluster.pods import RuleContext, is_consulted
from trainguard.resources.kinds import MULTIKUEUE, WORKER
from trainguard.resources.operator.jobs import Job
from trainguard.resources.trainer.runtimes import LAUNCHER, NODE, STEP_CONTAINERS, TRAINER, Runtime, RuntimeStep
from trainguard.resources.workloads import PodSet, Workload

# The fewest pods of each set with which the job runs.
Counts = Mapping[PodSet, int]

_ELASTIC_HOROVOD = re.compile("--host-discovery-script|discover_hosts")


class Gang(NamedTuple):
    counts: Counts
    # Those that wait for each other. The rest may be able to take turns.
    inseparable: Counts


def is_size_in_question(workload: Workload, context: RuleContext) -> bool:
    """Unlike a single pod, the whole job is also judged again when an update only adds pods."""
    grows = isinstance(context.old, Workload) and workload.pod_count > context.old.pod_count
    return is_consulted(workload, context) or (grows and bool(context.namespace) and workload.managed_by != MULTIKUEUE)


def gangs_of(workload: Workload) -> list[Gang]:
    gangs, has_loose_workers = [], _takes_workers_as_they_come(workload)
    for stage in workload.stages:
        counts = {}
        for pods in stage:
            least = workload.count_range(pods)[0]
            if least > 0 and pods.spec.containers:
                counts[pods] = 1 if has_loose_workers and pods.name == WORKER else least
        # An initializer ends by itself, whether or not a step waits for it.
        gangs += [Gang({pods: counts.pop(pods)}, {}) for pods in list(counts) if _is_initializer(pods)]
        if counts:
            gangs.append(Gang(counts, {p: count for p, count in counts.items() if _waits_for_others(workload, p)}))
    return gangs


def _is_initializer(pods: PodSet) -> bool:
    return isinstance(pods, RuntimeStep) and pods.label in STEP_CONTAINERS and pods.label != TRAINER


def _takes_workers_as_they_come(workload: Workload) -> bool:
    if not isinstance(workload, Job):
        return False
    launcher = workload.known_roles.get("Launcher")
    words = (*launcher.main.command, *launcher.main.args) if launcher and launcher.main else ()
    return bool(workload.spec.enable_dynamic_worker) or any(map(_ELASTIC_HOROVOD.search, words))


def _waits_for_others(workload: Workload, pods: PodSet) -> bool:
    if isinstance(workload, Job):
        return pods.name in workload.known_roles and pods.name not in workload.kind.outlive_job
    if isinstance(workload, Runtime) and workload.framework:
        return pods is workload.trainer_step or (workload.framework == "mpi" and pods.name in (NODE, LAUNCHER))
    return False
