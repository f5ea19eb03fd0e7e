"""What Trainer's MPI and TorchTune plugins need."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.kinds import NODE
from trainguard.resources.runtimes import LAUNCHER, TRAINER, Runtime
from trainguard.rules.registry import DENY, TRAINER_RUNTIMES, WARN, rule
from trainguard.text import plain, quote
from trainguard.workloads.torchtune import MANAGED_SETTINGS, MODELS, MULTI_NODE_MODEL, tuning_of
from trainguard.workloads.trainjobs import ResolvedTrainJob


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
