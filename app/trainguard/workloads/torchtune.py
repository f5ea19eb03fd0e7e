"""How Trainer turns the command `tune run` into a TorchTune recipe."""

from typing import NamedTuple

from trainguard.workloads.trainjobs import ResolvedTrainJob

MULTI_NODE_MODEL = "llama3_3/70B"
MODELS = ("llama3_2/1B", "llama3_2/3B", MULTI_NODE_MODEL, "qwen2_5/1.5B")
# Trainer copies these from the runtime's command, since they say where the initializers put things.
MANAGED_SETTINGS = ("output_dir", "tokenizer.path", "tokenizer.merges_file", "checkpointer.checkpoint_dir")


class Tuning(NamedTuple):
    model: str
    method: str  # full, lora or qlora
    nodes: int
    single_device: bool

    @property
    def recipe(self) -> str:
        family = "full" if self.method == "full" or self.nodes > 1 else "lora"
        return f"{family}_finetune_{'single_device' if self.single_device else 'distributed'}"

    @property
    def config(self) -> str:
        if self.nodes > 1:
            return f"{self.model}_full_multinode"
        return f"{self.model}_{self.method}{'_single_device' if self.single_device else ''}"


def tuning_of(resolved: ResolvedTrainJob) -> Tuning | None:
    trainer = resolved.trainer
    if resolved.framework != "torch" or trainer.command != ("tune", "run"):
        return None
    # The model is read from the runtime's name, as in torchtune-llama3.2-1b.
    words = resolved.job.spec.runtime_ref.name.split("-")
    model = f"{words[1].replace('.', '_')}/{words[2].upper()}" if len(words) == 3 else ""
    settings = {key: value.strip().lower() for key, _, value in (a.partition("=") for a in trainer.args or ())}
    method = "lora" if "model.lora_attn_modules" in settings else "full"
    if settings.get("model.quantize_base") == "true" and settings.get("model.use_dora") != "true":
        method = "qlora"
    nodes = trainer.num_nodes or 1
    return Tuning(model, method, nodes, nodes == 1 and 1 in (trainer.num_proc_per_node, resolved.gpus_per_node))
