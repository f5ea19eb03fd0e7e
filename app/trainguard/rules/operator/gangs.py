"""Gangs that can never be scheduled."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.kinds import CURRENT_JOBS, MPI_JOB_V2, WORKER
from trainguard.resources.operator.jobs import Job
from trainguard.rules.conditions import has_run_options
from trainguard.rules.registry import WARN, rule


@rule("min-available-above-pods", WARN, *CURRENT_JOBS, when=has_run_options)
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
    needed = policy.min_available if policy and policy.min_available is not None else workers + 1
    if job.is_gang and needed > workers:
        message = f"the gang waits for the launcher, which waits for the workers; set minAvailable: {workers}"
        yield Problem(at("spec", "launcherCreationPolicy"), f"{message} or use AtStartup")


@rule("mpi-gang-without-worker", WARN, MPI_JOB_V2)
def mpi_gang_without_worker(job: Job) -> Iterator[Problem]:
    """A gang-scheduled MPIJob has no Worker.

    mpi-operator 0.4 to 0.6 crashes as it adds up the gang's resources. From 0.7 the job runs.

    Fix: Set `schedulingPolicy.minResources`, or add a Worker.
    """
    if job.gang_lacks_role and job.roles:
        message = "a gang with no Worker crashes mpi-operator 0.4 to 0.6; set schedulingPolicy.minResources"
        yield Problem(job.roles_at(), message)
