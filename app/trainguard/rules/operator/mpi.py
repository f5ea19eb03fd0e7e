"""MPIJobs, and runtimes with an MPI policy."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.kinds import MPI_JOB_V1, MPI_JOB_V2, WORKER
from trainguard.resources.operator.jobs import Job
from trainguard.rules.formats import unknown_value
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.text import quote, suggest

_IMPLEMENTATIONS = ("OpenMPI", "Intel", "MPICH")
_CREATION_POLICIES = ("AtStartup", "WaitForWorkersReady")


@rule("mpi-worker-replicas", DENY, MPI_JOB_V2)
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

    The controller refuses the first two. An unknown creation policy acts as WaitForWorkersReady.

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
        yield unknown_value(place, policy, _CREATION_POLICIES, "the launcher waits for ready workers")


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
