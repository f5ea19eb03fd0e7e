"""TrainJobs whose command is `tune run`, which Trainer completes for the few recipes that it knows."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.torchtune import MANAGED_SETTINGS, MODELS, MULTI_NODE_MODEL, tuning_of
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.text import plain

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
