"""Runtimes with an MPI policy."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.runtimes import LAUNCHER, NODE, TRAINER, Runtime
from trainguard.rules.registry import DENY, TRAINER_RUNTIMES, WARN, rule
from trainguard.text import quote


@rule("mpi-steps-missing", DENY, ResolvedTrainJob)
def mpi_steps_missing(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """A TrainJob asks for several nodes, and its MPI runtime lacks a step named `launcher` or `node`.

    Trainer refuses the TrainJob under `runLauncherAsNode`. Without that it goes on, but the count or the
    hostfile reaches no pod, so this only warns.

    Fix: Use one node, or a runtime with both steps.
    """
    nodes = resolved.trainer.num_nodes or 1
    missing = [name for name in (LAUNCHER, NODE) if name not in resolved.steps_by_name]
    if resolved.framework == "mpi" and nodes > 1 and missing:
        message = f"{nodes} MPI nodes need a replicatedJob named {quote(missing[0])}, which the runtime lacks"
        only_warns = not resolved.framework_policy.run_launcher_as_node
        yield Problem(at("spec", "trainer", "numNodes"), f"{message}; add it, or set 1", only_warns)


@rule("mpi-success-policy", WARN, *TRAINER_RUNTIMES)
def mpi_success_policy(runtime: Runtime) -> Iterator[Problem]:
    """An MPI runtime's success waits for its workers.

    They run sshd, which never exits, so the TrainJob never completes.

    Fix: Set `successPolicy` to `{operator: All, targetReplicatedJobs: [launcher]}`.
    """
    policy = runtime.jobset_spec.success_policy
    has_both = runtime.framework == "mpi" and {NODE, LAUNCHER} <= runtime.steps_by_name.keys()
    if has_both and policy.operator != "Any" and NODE in (policy.target_replicated_jobs or (NODE,)):
        message = "success waits for the sshd workers, which never exit; make successPolicy target the launcher"
        yield Problem(runtime.jobset_at("successPolicy"), message)


@rule("mpi-image-launcher-only", WARN, ResolvedTrainJob)
def mpi_image_launcher_only(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """A TrainJob sets an image on an MPI runtime.

    It reaches only the launcher, so the workers run the runtime's image.

    Fix: Use a runtime that has the image. Labelling the workers `trainer` would replace their sshd command.
    """
    image, workers = resolved.trainer.image, resolved.steps_by_name.get(NODE)
    if resolved.framework != "mpi" or not image or workers is None or workers.label == TRAINER:
        return
    if workers.count > 0 and workers.main and workers.main.image != image:
        message = "only the MPI launcher gets this image, so the workers run another; use a runtime that has it"
        yield Problem(at("spec", "trainer", "image"), message)
