"""MPIJobs, and runtimes with an MPI policy."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.commands import whole_number
from trainguard.resources.environment import HOSTFILE
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import LAUNCH, MPI_JOB_V1, MPI_JOB_V2, WORKER
from trainguard.resources.launches import Launch
from trainguard.resources.runtimes import LAUNCHER, NODE, TRAINER, Runtime
from trainguard.resources.workloads import PodSet
from trainguard.rules.formats import unknown_value
from trainguard.rules.registry import DENY, JOBSETS, WARN, rule
from trainguard.text import quote, suggest

_IMPLEMENTATIONS = ("OpenMPI", "Intel", "MPICH")
_CREATION_POLICIES = ("AtStartup", "WaitForWorkersReady")
# Options that name other hosts, or that only another MPI implementation has.
_OWN_SLOTS = ("H", "host", "hosts", "f", "ppn", "perhost", "genv", "rankfile", "rf", "use-hwthread-cpus")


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


@rule("mpi-np-above-slots", WARN, MPI_JOB_V1, MPI_JOB_V2, LAUNCH)
def mpi_np_above_slots(job: Job | Launch) -> Iterator[Problem]:
    """mpirun asks for more ranks than the generated hostfile has slots.

    Open MPI refuses to start, unless it may oversubscribe or is given other hosts.

    Fix: Lower `-np`, or add workers or slots.
    """
    launcher, slots = _job_slots(job) if isinstance(job, Job) else _launch_slots(job)
    if not (launcher and launcher.main and slots > 0 and launcher.command.is_mpirun):
        return
    options = launcher.command.options()
    ranks = whole_number(options.get("np") or options.get("n") or options.get("c") or "") or 0
    has_own_slots = (
        any(name in options for name in _OWN_SLOTS)
        or any(options.get(name, HOSTFILE) != HOSTFILE for name in ("hostfile", "machinefile"))
        or launcher.command.mentions("oversubscribe")
        or any("oversubscribe" in f"{entry.name}{entry.value}".lower() for entry in launcher.main.env)
    )
    if ranks > slots and not has_own_slots:
        message = f"mpirun asks for {ranks} ranks but the hosts' slots total {slots}, so it refuses to start"
        yield Problem(launcher.container_at(launcher.main, "command"), f"{message}; lower -np")


def _job_slots(job: Job) -> tuple[PodSet | None, int]:
    launcher = job.known_roles.get("Launcher")
    if launcher is None or job.spec.mpi_implementation not in ("", "OpenMPI"):
        return None, 0
    # Version 1 has no setting for it: a launcher with GPUs counts as a worker.
    has_gpus = launcher.main and launcher.main.resources.gpus
    launcher_works = job.spec.run_launcher_as_worker if "runLauncherAsWorker" in job.kind.spec_fields else has_gpus
    return launcher, (job.count(WORKER) + bool(launcher_works)) * job.spec.slots_per_worker


def _launch_slots(launch: Launch) -> tuple[PodSet | None, int]:
    if launch.framework != "mpi":
        return None, 0
    hosts = (NODE, LAUNCHER) if launch.framework_policy.run_launcher_as_node else (NODE,)
    nodes = sum(step.count for step in launch.steps if step.name in hosts)
    return launch.steps_by_name.get(LAUNCHER), nodes * launch.mpi_slots_per_node


@rule("mpi-steps-missing", DENY, LAUNCH)
def mpi_steps_missing(launch: Launch) -> Iterator[Problem]:
    """A TrainJob asks for several nodes, and its MPI runtime lacks a step named `launcher` or `node`.

    Trainer refuses the TrainJob under `runLauncherAsNode`. Without that it goes on, but the count or the
    hostfile reaches no pod, so this only warns.

    Fix: Use one node, or a runtime with both steps.
    """
    nodes = launch.trainer.num_nodes or 1
    missing = [name for name in (LAUNCHER, NODE) if name not in launch.steps_by_name]
    if launch.framework == "mpi" and nodes > 1 and missing:
        message = f"{nodes} MPI nodes need a replicatedJob named {quote(missing[0])}, which the runtime lacks"
        only_warns = not launch.framework_policy.run_launcher_as_node
        yield Problem(at("spec", "trainer", "numNodes"), f"{message}; add it, or set 1", only_warns)


@rule("mpi-success-policy", WARN, *JOBSETS)
def mpi_success_policy(runtime: Runtime) -> Iterator[Problem]:
    """An MPI runtime's success waits for its workers.

    They run sshd, which never exits, so the TrainJob never completes.

    Fix: Set `successPolicy` to `{operator: All, targetReplicatedJobs: [launcher]}`.
    """
    policy = runtime.jobset.success_policy
    has_both = runtime.framework == "mpi" and {NODE, LAUNCHER} <= runtime.steps_by_name.keys()
    if has_both and policy.operator != "Any" and NODE in (policy.target_replicated_jobs or (NODE,)):
        message = "success waits for the sshd workers, which never exit; make successPolicy target the launcher"
        yield Problem(runtime.jobset_at("successPolicy"), message)


@rule("mpi-image-launcher-only", WARN, LAUNCH)
def mpi_image_launcher_only(launch: Launch) -> Iterator[Problem]:
    """A TrainJob sets an image on an MPI runtime.

    It reaches only the launcher, so the workers run the runtime's image.

    Fix: Use a runtime that has the image. Labelling the workers `trainer` would replace their sshd command.
    """
    image, workers = launch.trainer.image, launch.steps_by_name.get(NODE)
    if launch.framework != "mpi" or not image or workers is None or workers.label == TRAINER:
        return
    if workers.count > 0 and workers.main and workers.main.image != image:
        message = "only the MPI launcher gets this image, so the workers run another; use a runtime that has it"
        yield Problem(at("spec", "trainer", "image"), message)
