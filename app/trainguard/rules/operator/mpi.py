"""MPIJobs, and gangs that can never be scheduled."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import CURRENT_JOBS, MPI_JOB_V1, MPI_JOB_V2, WORKER
from trainguard.rules.registry import DENY, WARN, Symptom, rule
from trainguard.rules.wording import misread_value, unknown_value
from trainguard.text import quote, suggest

_IMPLEMENTATIONS = ("OpenMPI", "Intel", "MPICH")
_CREATION_POLICIES = ("AtStartup", "WaitForWorkersReady")


@rule("mpi-worker-replicas", DENY, MPI_JOB_V2, supersedes=("zero-replicas",))
def mpi_worker_replicas(job: Job) -> Iterator[Problem]:
    """An MPIJob v2beta1 has a Worker whose count is zero or omitted, which means zero.

    The controller gives up on the job: a new one gets no pods, and a live one's pods keep running.

    Fix: Set 1 or more, or leave the role out.
    """
    workers = job.known_roles.get(WORKER)
    if workers and workers.count == 0:
        fault = (
            "an omitted Worker count means 0 replicas" if workers.written.replicas is None else "Worker has 0 replicas"
        )
        yield Problem(workers.at("replicas"), f"{fault}, so the controller gives up on the job; set 1 or more")


@rule("mpi-no-workers", WARN, MPI_JOB_V1)
def mpi_no_workers(job: Job) -> Iterator[Problem]:
    """An MPIJob v1 has no workers. An omitted count means none.

    The launcher's Role then names no pods, which lets it exec into every pod of the namespace.

    Fix: Add a Worker with `replicas`, or run a batch Job instead.
    """
    if "Launcher" in job.known_roles and not job.count(WORKER):
        message = "with no Worker replicas, the launcher may exec into every pod of the namespace; add some"
        yield Problem(job.roles_at(), message)


@rule("mpi-setting-invalid", DENY, MPI_JOB_V2)
def mpi_setting_invalid(job: Job) -> Iterator[Problem]:
    """`slotsPerWorker` is negative, or `mpiImplementation` or `launcherCreationPolicy` is unknown.

    The controller refuses the first two. An unknown creation policy acts as WaitForWorkersReady, so a
    misspelling of that one only warns.

    Fix: Correct the value.
    """
    spec = job.spec
    if spec.slots_per_worker < 0:
        message = f"the controller refuses {spec.slots_per_worker} slots; set 1 or more"
        yield Problem(at("spec", "slotsPerWorker"), message)
    if (name := spec.mpi_implementation) and name not in _IMPLEMENTATIONS:
        yield unknown_value(at("spec", "mpiImplementation"), name, _IMPLEMENTATIONS, "the job is refused")
    if (policy := spec.launcher_creation_policy) and policy not in _CREATION_POLICIES:
        place = at("spec", "launcherCreationPolicy")
        yield misread_value(
            place, policy, _CREATION_POLICIES, "WaitForWorkersReady", "the launcher waits for ready workers"
        )


@rule("mpi-main-container", DENY, MPI_JOB_V1)
def mpi_main_container(job: Job) -> Iterator[Problem]:
    """`mainContainer` names a container that the workers do not have.

    The launcher cannot start any rank in them.

    Fix: Name one of the Worker's containers, or remove the field.
    """
    if (name := job.spec.main_container) and job.count(WORKER):
        names = [container.name for container in job.known_roles[WORKER].containers]
        if name not in names:
            message = f"the workers have no container {quote(name)}, so no rank starts; {suggest(name, names)}"
            yield Problem(at("spec", "mainContainer"), message)


@rule("min-available-above-pods", WARN, *CURRENT_JOBS, symptom=Symptom.PODS_PENDING)
def min_available_above_pods(job: Job) -> Iterator[Problem]:
    """`schedulingPolicy.minAvailable` is above the number of pods.

    With gang scheduling on, the job stays Pending for ever.

    Fix: Lower it, or remove it to mean all pods.
    """
    policy = job.run_policy.scheduling_policy
    if policy and policy.min_available is not None and policy.min_available > job.pod_count:
        message = f"the gang waits for {policy.min_available} pods but the job has {job.pod_count}; lower it"
        yield Problem(at("spec", "runPolicy", "schedulingPolicy", "minAvailable"), message)


@rule("mpi-gang-deadlock", WARN, MPI_JOB_V2, symptom=Symptom.PODS_ABSENT | Symptom.PODS_PENDING)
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
