"""Gangs that can never be scheduled."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import CURRENT_JOBS, LAUNCH, MPI_JOB_V2, WORKER
from trainguard.resources.launches import Launch
from trainguard.resources.runtimes import Runtime
from trainguard.rules.registry import DENY, JOBSETS, WARN, rule

_GANG_SCHEDULERS = ("volcano", "scheduler-plugins-scheduler")
_VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"


@rule("min-available-above-pods", WARN, *CURRENT_JOBS)
def min_available_above_pods(job: Job) -> Iterator[Problem]:
    """`schedulingPolicy.minAvailable` is above the number of pods.

    With gang scheduling on, the job stays Pending for ever.

    Fix: Lower it, or remove it to mean all pods.
    """
    policy = job.run_policy.scheduling_policy
    if policy and policy.min_available is not None and policy.min_available > job.pod_count:
        message = f"the gang waits for {policy.min_available} pods but the job has {job.pod_count}; lower it"
        yield Problem(at("spec", "runPolicy", "schedulingPolicy", "minAvailable"), message)


@rule("mpi-gang-deadlock", WARN, MPI_JOB_V2)
def mpi_gang_deadlock(job: Job) -> Iterator[Problem]:
    """A gang-scheduled MPIJob has `launcherCreationPolicy: WaitForWorkersReady`.

    The gang waits for the launcher while the launcher waits for the workers, so nothing is scheduled.

    Fix: Set `minAvailable` to the number of workers, or use AtStartup.
    """
    if job.spec.launcher_creation_policy != "WaitForWorkersReady" or not (workers := job.count(WORKER)):
        return
    policy = job.run_policy.scheduling_policy
    is_gang = policy or any(role.spec.scheduler_name in _GANG_SCHEDULERS for role in job.roles)
    needed = policy.min_available if policy and policy.min_available is not None else workers + 1
    if is_gang and needed > workers:
        message = f"the gang waits for the launcher, which waits for the workers; set minAvailable: {workers}"
        yield Problem(at("spec", "launcherCreationPolicy"), f"{message} or use AtStartup")


@rule("gang-with-depends-on", WARN, *JOBSETS)
def gang_with_depends_on(runtime: Runtime) -> Iterator[Problem]:
    """A runtime has a `podGroupPolicy` and steps that wait for each other.

    The gang counts the pods of all steps, but later steps have none until earlier ones have run. If a gang
    scheduler places these pods, nothing is scheduled.

    Fix: Remove `dependsOn`, or the `podGroupPolicy`.
    """
    gang = runtime.spec.pod_group_policy
    if not (gang.coscheduling or gang.volcano):
        return
    result = "holds back pods that the gang waits for, so none is scheduled; remove it or podGroupPolicy"
    if step := next((step for step in runtime.steps if step.written.depends_on), None):
        yield Problem(step.at("dependsOn"), f"dependsOn {result}")
    elif runtime.jobset.startup_policy.startup_policy_order == "InOrder" and len(runtime.steps) > 1:
        yield Problem(runtime.jobset_at("startupPolicy"), f"InOrder {result}")


@rule("volcano-queue-empty", DENY, LAUNCH)
def volcano_queue_empty(launch: Launch) -> Iterator[Problem]:
    """Under a Volcano `podGroupPolicy`, the annotation that names the queue is empty.

    Trainer refuses the TrainJob.

    Fix: Name a queue, or remove the annotation.
    """
    if not launch.spec.pod_group_policy.volcano:
        return
    patches = [patch.training_runtime_spec for patch in launch.job.spec.runtime_patches]
    queues = [spec.template.metadata.annotation(_VOLCANO_QUEUE) for spec in (launch.spec, *patches)]
    queues.append(launch.job.spec.annotations.get(_VOLCANO_QUEUE))
    if next((queue for queue in reversed(queues) if queue is not None), None) == "":
        message = f"the annotation {_VOLCANO_QUEUE} is empty, so Trainer refuses the job; name a queue"
        yield Problem(at("spec"), message)
