"""The variables and command that Trainer's plugins give a TrainJob's pods."""

from math import ceil

from trainguard.resources.commands.mpi_environment import open_mpi_variables
from trainguard.resources.kube.environment import Environment
from trainguard.resources.kube.pod_spec import Container
from trainguard.resources.trainer.resolved import ResolvedStep, ResolvedTrainJob
from trainguard.resources.trainer.runtimes import LAUNCHER, NODE
from trainguard.resources.trainer.torchtune import MANAGED_SETTINGS, tuning_of
from trainguard.text import whole_number

_PORT = "29500"
RESERVED_VARIABLES = {
    "torch": ("PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT"),
    "xgboost": ("DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID", "DMLC_NUM_WORKER"),
    "mpi": tuple(open_mpi_variables(1)),
}


def step_environment(resolved: ResolvedTrainJob, step: ResolvedStep, number: int) -> Environment:
    if resolved.framework == "mpi":
        return open_mpi_variables(resolved.mpi_slots_per_node) if step.name == LAUNCHER else {}
    if step is not resolved.trainer_step or step.main is None or resolved.job.spec.trainer is None:
        return {}
    nodes, index, host = str(step.parallelism), str(number), _first_node(resolved)
    if resolved.framework == "jax":
        return {"JAX_NUM_PROCESSES": nodes, "JAX_PROCESS_ID": index, "JAX_COORDINATOR_ADDRESS": f"{host}:{_PORT}"}
    values: tuple[str, ...] = ()
    if resolved.framework == "xgboost":
        values = (host, _PORT, index, str(step.parallelism * max(resolved.gpus_per_node, 1)))
    elif resolved.framework == "torch":
        # TorchTune gets its endpoint on the command line.
        values = (nodes, _torch_processes(resolved), index, *(() if tuning_of(resolved) else (host, _PORT)))
    return dict(zip(RESERVED_VARIABLES.get(resolved.framework or "", ()), values, strict=False))


def step_command(resolved: ResolvedTrainJob, step: ResolvedStep) -> tuple[str, ...]:
    """The command and arguments of the step's main container."""
    container = step.main_or_first
    if container is None:
        return ()
    if step is not resolved.trainer_step:
        return (*container.command, *container.args)
    written = resolved.runtime.trainer_container or Container()
    if resolved.framework == "flux":
        own = " ".join((*container.command, *(resolved.trainer.args or ())))
        return ("/bin/bash", "/etc/flux-config/entrypoint.sh", own, *written.args)
    return (*container.command, *_torchtune_arguments(resolved, step, written), *container.args)


def _torchtune_arguments(resolved: ResolvedTrainJob, step: ResolvedStep, written: Container) -> list[str]:
    if (tuning := tuning_of(resolved)) is None:
        return []
    processes = whole_number(_torch_processes(resolved)) or resolved.gpus_per_node
    endpoint = [f"--rdzv_endpoint={_first_node(resolved)}:{_PORT}"] if max(step.parallelism, processes) > 1 else []
    paths = [word for word in written.command if word.partition("=")[0] in MANAGED_SETTINGS]
    return [*endpoint, tuning.recipe, "--config", tuning.config, *paths]


def _first_node(resolved: ResolvedTrainJob) -> str:
    return f"{resolved.name}-{NODE}-0-0.{resolved.name}"


def _torch_processes(resolved: ResolvedTrainJob) -> str:
    """With no GPUs, `auto` would count the node's CPUs rather than the pod's, so Trainer resolves it."""
    if resolved.processes_per_node != "auto" or resolved.gpus_per_node:
        return str(resolved.processes_per_node)
    return str(max(ceil(resolved.resources_per_node.requested("cpu")), 1))
