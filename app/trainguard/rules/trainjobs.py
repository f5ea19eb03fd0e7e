"""Whether a TrainJob's settings take effect in its runtime."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.kinds import CLUSTER_TRAINING_RUNTIME, LAUNCH, RUNTIMES, TRAIN_JOB
from trainguard.resources.launch_environment import RESERVED_VARIABLES, step_environment
from trainguard.resources.launches import Launch, LaunchStep
from trainguard.resources.references import NotFound, Unread
from trainguard.resources.runtimes import STEP_LABEL
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.formats import unknown_value
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.rules.rendezvous import has_own_rendezvous
from trainguard.rules.runtimes import trainer_label_fix
from trainguard.text import counted, quote

_INITIALIZER_VOLUME = "initializer"


@rule("runtime-missing", DENY, TRAIN_JOB)
def runtime_missing(job: TrainJob) -> Iterator[Problem]:
    """`runtimeRef` names no runtime, or one that does not exist.

    The TrainJob can never start. Without `kind`, a ClusterTrainingRuntime is meant.

    Fix: Create the runtime first, or correct the reference.
    """
    written, unsupported = job.spec.runtime_ref, "Trainer refuses the job"
    kinds, groups = [kind.name for kind in RUNTIMES], [CLUSTER_TRAINING_RUNTIME.group]
    if written.kind not in kinds:
        yield unknown_value(at("spec", "runtimeRef", "kind"), written.kind, kinds, unsupported)
    elif written.api_group not in groups:
        yield unknown_value(at("spec", "runtimeRef", "apiGroup"), written.api_group, groups, unsupported)
    elif not written.name:
        yield Problem(at("spec", "runtimeRef"), "no runtime is named, so the job cannot start; set name")
    elif isinstance(job.absence, NotFound):
        message = f"there is no {job.reference}, so the job cannot start; create it, or correct the name or kind"
        yield Problem(at("spec", "runtimeRef"), message, only_warns=job.old is not None)


@rule("runtime-unchecked", WARN, TRAIN_JOB)
def runtime_unchecked(job: TrainJob) -> Iterator[Problem]:
    """The TrainJob's runtime could not be read, so the two were not checked together.

    The job is admitted, and faults that depend on its runtime go unseen. This never denies.

    Fix: Give `serve` a cluster and leave to read runtimes. Give `check` the runtime's file, or `--kubeconfig`.
    """
    if isinstance(job.absence, Unread):
        name = quote(job.spec.runtime_ref.name)
        message = f"the job was not checked against its runtime {name}, since {job.absence.reason}"
        yield Problem(at("spec", "runtimeRef"), message, only_warns=True)


@rule("trainer-settings-ignored", DENY, LAUNCH)
def trainer_settings_ignored(launch: Launch) -> Iterator[Problem]:
    """The runtime has no trainer step with a `node` container, so `spec.trainer` does not reach any pod.

    Something other than the TrainJob's image or command runs, with no event. When only its count, variables
    or resources are lost, this warns.

    Fix: Mend the runtime, or use another.
    """
    step, trainer = launch.trainer_step, launch.trainer
    if launch.job.spec.trainer is None or (step and step.main):
        return
    runs_as_written = any(
        trainer.image in ("", c.image) and trainer.command in (None, c.command) and trainer.args in (None, c.args)
        for _, c in launch.containers
    )
    is_count_lost = trainer.num_nodes is not None and all(s.count != trainer.num_nodes for s in launch.steps)
    if runs_as_written and not (is_count_lost or trainer.env or trainer.resources_per_node):
        return
    if step:
        fault = 'trainer step has no container named "node"; rename its container'
    else:
        fault = f"jobs lack the label {STEP_LABEL.partition('/')[2]}: trainer; {trainer_label_fix(launch)}"
    yield Problem(at("spec", "trainer"), f"is ignored, since the runtime's {fault}", only_warns=runs_as_written)


def _initializers(launch: Launch) -> Iterator[tuple[str, str]]:
    """Each initializer that the TrainJob uses, and the name of its step."""
    for field in ("dataset", "model"):
        if getattr(launch.job.spec.initializer, field):
            yield field, f"{field}-initializer"


@rule("initializer-step-missing", DENY, LAUNCH)
def initializer_step_missing(launch: Launch) -> Iterator[Problem]:
    """The TrainJob has a dataset or model initializer, and its runtime has no step for it.

    Nothing is fetched. Trainer needs the job's name, its step label and its container all to be
    `dataset-initializer`, or all `model-initializer`.

    Fix: Use a runtime with that step, or remove the initializer.
    """
    for field, name in _initializers(launch):
        step = launch.steps_by_name.get(name)
        if not (step and step.label == name and step.main):
            message = f"the runtime has no job with the name, step label and container {quote(name)}"
            fix = "use a runtime that has one"
            yield Problem(at("spec", "initializer", field), f"{message}, so the {field} is not fetched; {fix}")


@rule("initializer-without-volume", DENY, LAUNCH)
def initializer_without_volume(launch: Launch) -> Iterator[Problem]:
    """An initializer that the TrainJob uses has no mount named `initializer`.

    With no mount at all, the download is lost when its pod ends. With other mounts it may work, but Trainer 2.3
    refuses it, so this only warns.

    Fix: Mount a shared volume named `initializer` in the initializer and the trainer.
    """
    for field, name in _initializers(launch):
        if (step := launch.steps_by_name.get(name)) and step.main:
            mounts = [mount.name for mount in step.main.volume_mounts]
            if _INITIALIZER_VOLUME not in mounts:
                result = "Trainer 2.3 refuses the job" if mounts else f"the {field} is lost with its pod"
                message = f'{name} has no volumeMount named "{_INITIALIZER_VOLUME}", so {result}; add one'
                yield Problem(at("spec", "initializer", field), message, only_warns=bool(mounts))


@rule("trainjob-reserved-env", DENY, LAUNCH)
def trainjob_reserved_env(launch: Launch) -> Iterator[Problem]:
    """`spec.trainer.env` has a variable that the torch, MPI or XGBoost plugin sets.

    Trainer refuses the TrainJob.

    Fix: Remove it, and use `numNodes` and `numProcPerNode`.
    """
    reserved = RESERVED_VARIABLES.get(launch.framework or "", ())
    for i, entry in enumerate(launch.trainer.env):
        if entry.name in reserved:
            message = f"Trainer sets {entry.name} itself and refuses a job that does; remove it"
            yield Problem(at("spec", "trainer", "env", i), message)


@rule("runtime-env-overridden", WARN, LAUNCH)
def runtime_env_overridden(launch: Launch) -> Iterator[Problem]:
    """The runtime's trainer step sets a variable that Trainer sets to something else for this TrainJob.

    The runtime's value is silently lost.

    Fix: Remove it, and use `numNodes` and `numProcPerNode`.
    """
    step, written = launch.trainer_step, launch.runtime.trainer_container
    if isinstance(step, LaunchStep) and written:
        for name, value in step_environment(launch, step, 0).items():
            # An empty value comes from a field, such as the pod's index, and cannot be compared.
            if (own := written.variable(name)) and own != value:
                message = f"Trainer overrides the runtime's {name}, so that value is lost; remove it there"
                yield Problem(at("spec", "runtimeRef"), message)


@rule("trainjob-without-trainer", WARN, LAUNCH)
def trainjob_without_trainer(launch: Launch) -> Iterator[Problem]:
    """A TrainJob with no `spec.trainer` uses a torch or JAX runtime of several nodes.

    Trainer then sets no rendezvous variables, so each pod trains alone and the job still succeeds.

    Fix: Set `spec.trainer.numNodes` (`num_nodes=` in the SDK, which drops an empty `trainer`).
    """
    step = launch.trainer_step
    if launch.job.spec.trainer or launch.framework not in ("torch", "jax") or not step or step.count < 2:
        return
    own_variables = ("PET_NNODES", "PET_MASTER_ADDR", "MASTER_ADDR", "JAX_COORDINATOR_ADDRESS")
    if not has_own_rendezvous(step, *own_variables) and not step.command.mentions("nnodes", "coordinator"):
        message = f"without spec.trainer the {step.count} pods get no rendezvous variables and each trains alone"
        yield Problem(at("spec"), f"{message}; set spec.trainer.numNodes (num_nodes=)")


@rule("flux-without-num-nodes", WARN, LAUNCH)
def flux_without_num_nodes(launch: Launch) -> Iterator[Problem]:
    """A TrainJob on a Flux runtime has no `spec.trainer.numNodes`.

    Up to Trainer 2.3 the controller panics on every attempt, and makes no JobSet.

    Fix: Set `spec.trainer.numNodes`.
    """
    if launch.framework == "flux" and launch.trainer.num_nodes is None:
        message = "without it the Flux plugin of Trainer 2.3 panics, and the job never starts; set it"
        yield Problem(at("spec", "trainer", "numNodes"), message)


@rule("resources-hide-gpus", WARN, LAUNCH)
def resources_hide_gpus(launch: Launch) -> Iterator[Problem]:
    """`resourcesPerNode` leaves out the GPUs that the runtime asks for.

    Trainer 2.3 keeps the GPUs but counts processes as if there were none. Earlier releases drop them.

    Fix: Name the GPUs in `resourcesPerNode` too.
    """
    own, node = launch.trainer.resources_per_node, launch.runtime.trainer_container
    if own and own.gpus is None and node and (gpus := node.resources.gpus):
        message = f"leaves out the runtime's {counted(gpus, 'GPU')}, which Trainer then drops (before 2.3)"
        yield Problem(at("spec", "trainer", "resourcesPerNode"), f"{message} or does not count; name them too")


@rule("resources-without-ml-policy", WARN, LAUNCH)
def resources_without_ml_policy(launch: Launch) -> Iterator[Problem]:
    """`resourcesPerNode` is set, and the runtime has no `mlPolicy`.

    Trainer 2.3 ignores it. Releases 2.0 and 2.1 apply it.

    Fix: Add `mlPolicy: {numNodes: 1}` to the runtime.
    """
    if launch.trainer.resources_per_node and launch.trainer_step and launch.spec.ml_policy is None:
        message = "Trainer 2.3 ignores this, unlike 2.0 and 2.1, since the runtime has no mlPolicy; add one there"
        yield Problem(at("spec", "trainer", "resourcesPerNode"), message)
