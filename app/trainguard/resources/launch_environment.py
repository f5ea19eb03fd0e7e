"""The variables and command that Trainer's plugins give a TrainJob's pods."""

from math import ceil

from trainguard.resources.commands import whole_number
from trainguard.resources.environment import Environment, open_mpi_variables
from trainguard.resources.launches import Launch, LaunchStep
from trainguard.resources.pod_spec import Container
from trainguard.resources.runtimes import LAUNCHER, NODE
from trainguard.resources.torchtune import MANAGED_SETTINGS, tuning_of

_PORT = "29500"
RESERVED_VARIABLES = {
    "torch": ("PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT"),
    "xgboost": ("DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID", "DMLC_NUM_WORKER"),
    "mpi": tuple(open_mpi_variables(1)),
}


def step_environment(launch: Launch, step: LaunchStep, number: int) -> Environment:
    if launch.framework == "mpi":
        return open_mpi_variables(launch.mpi_slots_per_node) if step.name == LAUNCHER else {}
    if step is not launch.trainer_step or step.main is None or launch.job.spec.trainer is None:
        return {}
    nodes, index, host = str(step.parallelism), str(number), _first_node(launch)
    if launch.framework == "jax":
        return {"JAX_NUM_PROCESSES": nodes, "JAX_PROCESS_ID": index, "JAX_COORDINATOR_ADDRESS": f"{host}:{_PORT}"}
    values: tuple[str, ...] = ()
    if launch.framework == "xgboost":
        values = (host, _PORT, index, str(step.parallelism * max(launch.gpus_per_node, 1)))
    elif launch.framework == "torch":
        # TorchTune gets its endpoint on the command line.
        values = (nodes, _torch_processes(launch), index, *(() if tuning_of(launch) else (host, _PORT)))
    return dict(zip(RESERVED_VARIABLES.get(launch.framework or "", ()), values, strict=False))


def step_command(launch: Launch, step: LaunchStep) -> tuple[str, ...]:
    """The command and arguments of the step's main container."""
    container = step.main_or_first
    if container is None:
        return ()
    if step is not launch.trainer_step:
        return (*container.command, *container.args)
    written = launch.runtime.trainer_container or Container()
    if launch.framework == "flux":
        own = " ".join((*container.command, *(launch.trainer.args or ())))
        return ("/bin/bash", "/etc/flux-config/entrypoint.sh", own, *written.args)
    return (*container.command, *_torchtune_arguments(launch, step, written), *container.args)


def _torchtune_arguments(launch: Launch, step: LaunchStep, written: Container) -> list[str]:
    if (tuning := tuning_of(launch)) is None:
        return []
    processes = whole_number(_torch_processes(launch)) or launch.gpus_per_node
    endpoint = [f"--rdzv_endpoint={_first_node(launch)}:{_PORT}"] if max(step.parallelism, processes) > 1 else []
    paths = [word for word in written.command if word.partition("=")[0] in MANAGED_SETTINGS]
    return [*endpoint, tuning.recipe, "--config", tuning.config, *paths]


def _first_node(launch: Launch) -> str:
    return f"{launch.name}-{NODE}-0-0.{launch.name}"


def _torch_processes(launch: Launch) -> str:
    """With no GPUs, `auto` would count the node's CPUs rather than the pod's, so Trainer resolves it."""
    if launch.processes_per_node != "auto" or launch.gpus_per_node:
        return str(launch.processes_per_node)
    return str(max(ceil(launch.resources_per_node.requested("cpu")), 1))
