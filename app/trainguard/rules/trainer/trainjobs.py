"""Whether a TrainJob's settings take effect in its runtime, and suit its MPI or TorchTune plugin."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.kube.pods import EnvVar
from trainguard.resources.kinds import CLUSTER_TRAINING_RUNTIME, NODE, RUNTIMES, TRAIN_JOB
from trainguard.resources.references import NotFound, Unread
from trainguard.resources.runtimes import LAUNCHER, STEP_LABEL, TRAINER, Runtime
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.registry import DENY, TRAINER_RUNTIMES, WARN, rule
from trainguard.rules.trainer.runtimes import trainer_label_fix
from trainguard.rules.wording import unknown_value
from trainguard.text import counted, plain, quote, whole_number
from trainguard.workloads.trainer import MANAGED_SETTINGS, MODELS, MULTI_NODE_MODEL, RESERVED_VARIABLES, tuning_of
from trainguard.workloads.trainjobs import ResolvedTrainJob

_INITIALIZER_VOLUME = "initializer"


@rule("runtime-missing", DENY, TRAIN_JOB)
def runtime_missing(job: TrainJob, context: Context[TrainJob]) -> Iterator[Problem]:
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
    elif isinstance(context.referenced, NotFound):
        message = f"there is no {job.reference}, so the job cannot start; create it, or correct the name or kind"
        yield Problem(at("spec", "runtimeRef"), message, only_warns=context.old is not None)


@rule("runtime-unchecked", WARN, TRAIN_JOB)
def runtime_unchecked(job: TrainJob, context: Context[TrainJob]) -> Iterator[Problem]:
    """The TrainJob's runtime could not be read, so the two were not checked together.

    The job is admitted, and faults that depend on its runtime go unseen. This never denies.

    Fix: Give `serve` a cluster and leave to read runtimes. Give `check` the runtime's file, or `--kubeconfig`.
    """
    if isinstance(context.referenced, Unread):
        name = quote(job.spec.runtime_ref.name)
        message = f"the job was not checked against its runtime {name}, since {context.referenced.reason}"
        yield Problem(at("spec", "runtimeRef"), message, only_warns=True)


@rule("trainer-settings-ignored", DENY, ResolvedTrainJob)
def trainer_settings_ignored(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """The runtime has no trainer step with a `node` container, so `spec.trainer` does not reach any pod.

    Something other than the TrainJob's image or command runs, with no event. When only its count, variables
    or resources are lost, this warns.

    Fix: Correct the runtime, or use another.
    """
    step, trainer = resolved.trainer_step, resolved.trainer
    if resolved.job.spec.trainer is None or (step and step.main):
        return
    runs_as_written = any(
        trainer.image in ("", c.image) and trainer.command in (None, c.command) and trainer.args in (None, c.args)
        for _, c in resolved.containers
    )
    is_count_lost = trainer.num_nodes is not None and all(s.count != trainer.num_nodes for s in resolved.steps)
    if runs_as_written and not (is_count_lost or trainer.env or trainer.resources_per_node):
        return
    if step:
        fault = 'trainer step has no container named "node"; rename its container'
    else:
        fault = f"jobs lack the label {STEP_LABEL.partition('/')[2]}: trainer; {trainer_label_fix(resolved)}"
    yield Problem(at("spec", "trainer"), f"is ignored, since the runtime's {fault}", only_warns=runs_as_written)


def _initializers(resolved: ResolvedTrainJob) -> Iterator[tuple[str, str]]:
    """Each initializer that the TrainJob uses, and the name of its step."""
    for field in ("dataset", "model"):
        if getattr(resolved.job.spec.initializer, field):
            yield field, f"{field}-initializer"


@rule("initializer-step-missing", DENY, ResolvedTrainJob)
def initializer_step_missing(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """The TrainJob has a dataset or model initializer, and its runtime has no step for it.

    Nothing is fetched. Trainer needs the job's name, its step label and its container all to be
    `dataset-initializer`, or all `model-initializer`.

    Fix: Use a runtime with that step, or remove the initializer.
    """
    for field, name in _initializers(resolved):
        step = resolved.steps_by_name.get(name)
        if not (step and step.label == name and step.main):
            message = f"the runtime has no job with the name, step label and container {quote(name)}"
            fix = "use a runtime that has one"
            yield Problem(at("spec", "initializer", field), f"{message}, so the {field} is not fetched; {fix}")


@rule("initializer-without-volume", DENY, ResolvedTrainJob)
def initializer_without_volume(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """An initializer that the TrainJob uses has no mount named `initializer`.

    With no mount at all, the download is lost when its pod ends. With other mounts it may work, and a `cache://`
    dataset needs none, but Trainer 2.3 refuses both, so these only warn.

    Fix: Mount a shared volume named `initializer` in the initializer and the trainer.
    """
    for field, name in _initializers(resolved):
        if (step := resolved.steps_by_name.get(name)) and step.main:
            mounts = [mount.name for mount in step.main.volume_mounts]
            if _INITIALIZER_VOLUME not in mounts:
                uri = getattr(resolved.job.spec.initializer, field).storage_uri or step.main.variable("STORAGE_URI")
                may_run = bool(mounts) or (field == "dataset" and (uri or "").startswith("cache://"))
                result = "Trainer 2.3 refuses the job" if may_run else f"the {field} is lost with its pod"
                message = f'{name} has no volumeMount named "{_INITIALIZER_VOLUME}", so {result}; add one'
                yield Problem(at("spec", "initializer", field), message, only_warns=may_run)


@rule("trainjob-reserved-env", DENY, ResolvedTrainJob)
def trainjob_reserved_env(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """`spec.trainer.env` has a variable that the torch, MPI or XGBoost plugin sets.

    Trainer refuses the TrainJob. This only warns where some release runs it: before 2.3 for MPI, and in 2.0 and 2.1
    for torch without `numProcPerNode`, unless `PET_NNODES` contradicts the number of nodes.

    Fix: Remove it, and use `numNodes` and `numProcPerNode`.
    """
    reserved = RESERVED_VARIABLES.get(resolved.framework or "", ())
    for i, entry in enumerate(resolved.trainer.env):
        if entry.name in reserved:
            since = _refused_since(resolved, entry)
            message = f"Trainer sets {entry.name} itself and{since} refuses a job that does; remove it"
            yield Problem(at("spec", "trainer", "env", i), message, only_warns=bool(since))


def _refused_since(resolved: ResolvedTrainJob, entry: EnvVar) -> str:
    if resolved.framework == "mpi":
        return " from 2.3"
    if resolved.framework != "torch" or resolved.trainer.num_proc_per_node is not None:
        return ""
    nodes = resolved.trainer_step.parallelism if resolved.trainer_step else 1
    contradicts = entry.name == "PET_NNODES" and whole_number(entry.value) not in (None, nodes)
    return "" if contradicts else " from 2.2"


@rule("runtime-env-overridden", WARN, ResolvedTrainJob)
def runtime_env_overridden(resolved: ResolvedTrainJob, context: Context[Any]) -> Iterator[Problem]:
    """The runtime's trainer step sets a variable that Trainer sets to something else for this TrainJob.

    The runtime's value is silently lost.

    Fix: Remove it, and use `numNodes` and `numProcPerNode`.
    """
    step, written = resolved.trainer_step, resolved.runtime.trainer_container
    if step and written:
        for name, value in context.workload.pods_of(step).env(0).items():
            # An empty value comes from a field, such as the pod's index, and cannot be compared.
            if (own := written.variable(name)) and own != value:
                message = f"Trainer overrides the runtime's {name}, so that value is lost; remove it there"
                yield Problem(at("spec", "runtimeRef"), message)


@rule("flux-without-num-nodes", WARN, ResolvedTrainJob)
def flux_without_num_nodes(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """A TrainJob on a Flux runtime has no `spec.trainer.numNodes`.

    Up to Trainer 2.3 the controller panics on every attempt, and makes no JobSet.

    Fix: Set `spec.trainer.numNodes`.
    """
    if resolved.framework == "flux" and resolved.trainer.num_nodes is None:
        message = "without it the Flux plugin of Trainer 2.3 panics, and the job never starts; set it"
        yield Problem(at("spec", "trainer", "numNodes"), message)


@rule("resources-hide-gpus", WARN, ResolvedTrainJob)
def resources_hide_gpus(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """`resourcesPerNode` leaves out the GPUs that the runtime asks for.

    Trainer 2.3 keeps the GPUs but counts processes as if there were none. Earlier releases drop them.

    Fix: Name the GPUs in `resourcesPerNode` too.
    """
    own, node = resolved.trainer.resources_per_node, resolved.runtime.trainer_container
    if own and own.gpus is None and node and (gpus := node.resources.gpus):
        message = f"leaves out the runtime's {counted(gpus, 'GPU')}, which Trainer then drops (before 2.3)"
        yield Problem(at("spec", "trainer", "resourcesPerNode"), f"{message} or does not count; name them too")


@rule("resources-without-ml-policy", WARN, ResolvedTrainJob)
def resources_without_ml_policy(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """`resourcesPerNode` is set, and the runtime has no `mlPolicy`.

    Trainer 2.3 ignores it. Releases 2.0 and 2.1 apply it.

    Fix: Add `mlPolicy: {numNodes: 1}` to the runtime.
    """
    if resolved.trainer.resources_per_node and resolved.trainer_step and resolved.spec.ml_policy is None:
        message = "Trainer 2.3 ignores this, unlike 2.0 and 2.1, since the runtime has no mlPolicy; add one there"
        yield Problem(at("spec", "trainer", "resourcesPerNode"), message)


_HUGGING_FACE = "hf://"


@rule("dataset-uri-incomplete", WARN, TRAIN_JOB)
def dataset_uri_incomplete(job: TrainJob) -> Iterator[Problem]:
    """A dataset's `hf://` address lacks its owner or its name.

    Trainer's dataset initializer needs both, and crashes on one. Another initializer image may accept it.

    Fix: Write `hf://OWNER/NAME`.
    """
    dataset = job.spec.initializer.dataset
    if dataset and dataset.storage_uri.startswith(_HUGGING_FACE):
        owner, _, path = dataset.storage_uri.removeprefix(_HUGGING_FACE).partition("/")
        if not (owner and path.partition("/")[0]):
            message = "the dataset initializer needs an owner and a name, and crashes otherwise; write hf://OWNER/NAME"
            yield Problem(at("spec", "initializer", "dataset", "storageUri"), message)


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


_NAME_FIX = "; use a name like torchtune-llama3.2-1b"


@rule("torchtune-unsupported", DENY, ResolvedTrainJob)
def torchtune_unsupported(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """TorchTune has no recipe for this model, method and number of devices.

    Trainer refuses the TrainJob. It reads the model from the runtime's name. Only Llama 3.3 70B runs on several
    nodes, and then without LoRA. QLoRA is not available for Qwen, and needs one device for Llama 3.2.
    Without `numProcPerNode`, Trainer 2.0 and 2.1 pass on any model, so an unlisted one then only warns.

    Fix: Use a runtime named like `torchtune-llama3.2-1b`, on one node.
    """
    if (tuning := tuning_of(resolved)) is None:
        return
    if tuning.model not in MODELS:
        may_run = bool(tuning.model) and resolved.trainer.num_proc_per_node is None
        since = "from 2.2 " if may_run else ""
        message = f"Trainer reads the TorchTune model from this name, and {since}takes only {', '.join(MODELS)}"
        yield Problem(
            at("spec", "runtimeRef", "name"),
            f"{message}; use one of those" if may_run else message + _NAME_FIX,
            may_run,
        )
        if not may_run:
            return
    if tuning.nodes > 1 and (tuning.model != MULTI_NODE_MODEL or tuning.method != "full"):
        message = f"TorchTune has no multi-node recipe for {tuning.method} tuning of {plain(tuning.model)}; set 1"
        yield Problem(at("spec", "trainer", "numNodes"), message)
    elif tuning.method == "qlora" and tuning.model.startswith("qwen"):
        yield Problem(
            at("spec", "trainer", "args"), f"TorchTune has no QLoRA recipe for {plain(tuning.model)}; use LoRA"
        )
    elif tuning.method == "qlora" and not tuning.single_device and tuning.model.startswith("llama3_2/"):
        message = f"TorchTune's QLoRA recipe for {tuning.model} runs on one device; ask for 1 GPU"
        yield Problem(at("spec", "trainer", "resourcesPerNode"), message)


@rule("torchtune-managed-setting", WARN, ResolvedTrainJob)
def torchtune_managed_setting(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """`args` sets a TorchTune path that belongs to the runtime, such as `output_dir`.

    Trainer 2.3 refuses the TrainJob. In earlier releases the argument wins.

    Fix: Remove the argument, or change the runtime.
    """
    if tuning_of(resolved):
        for i, argument in enumerate(resolved.trainer.args or ()):
            if (name := argument.partition("=")[0]) in MANAGED_SETTINGS:
                message = f"the runtime sets {name}, and Trainer 2.3 refuses a job that does; remove it"
                yield Problem(at("spec", "trainer", "args", i), message)
