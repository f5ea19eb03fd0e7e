"""The pods that Trainer's plugins make of a TrainJob and its runtime."""

from math import ceil
from typing import NamedTuple

from msgspec.structs import replace

from trainguard.edits import FieldPath
from trainguard.kube.environment import Environment
from trainguard.kube.merge import mounts, upserted, with_container
from trainguard.kube.pods import NO_RESOURCES, Container, EnvVar, PodSpec, Port, Volume, VolumeSource
from trainguard.kube.views import NO_METADATA, Metadata, field_at
from trainguard.resources.kinds import NODE
from trainguard.resources.runtimes import LAUNCHER, TRAINER, RuntimeStep
from trainguard.resources.trainjobs import StepPatch
from trainguard.text import quote, whole_number
from trainguard.workloads.base import Origin, Variant, Writer
from trainguard.workloads.jobset import JobSetWorkload, Placing, StepPodSet, placings
from trainguard.workloads.mpi_operator import ROOT_KEYS
from trainguard.workloads.trainjobs import STORAGE_URI, ResolvedStep, ResolvedTrainJob
from trainguard.workloads.variables import open_mpi_variables

FLUX_INSTALLER = "flux-installer"
FLUX_IMAGE = "ghcr.io/converged-computing/flux-view-ubuntu:tag-jammy"
_PORT = "29500"
_RUNTIME_REF = ("spec", "runtimeRef")
_TRAINER = ("spec", "trainer")
RESERVED_VARIABLES = {
    "torch": ("PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT"),
    "xgboost": ("DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID", "DMLC_NUM_WORKER"),
    "mpi": tuple(open_mpi_variables(1)),
}
MULTI_NODE_MODEL = "llama3_3/70B"
MODELS = ("llama3_2/1B", "llama3_2/3B", MULTI_NODE_MODEL, "qwen2_5/1.5B")
# Trainer copies these from the runtime's command, since they say where the initializers put things.
MANAGED_SETTINGS = ("output_dir", "tokenizer.path", "tokenizer.merges_file", "checkpointer.checkpoint_dir")


class TrainerPodSet(StepPodSet):
    written: ResolvedStep

    def __init__(self, resolved: ResolvedTrainJob, step: ResolvedStep, placing: Placing) -> None:
        self._resolved = resolved
        super().__init__(resolved, step, placing, _with_plugins(resolved, step))
        is_mpi = resolved.framework == "mpi" and step.name in (NODE, LAUNCHER)
        self.waits_for_others = is_mpi or (bool(resolved.framework) and step is resolved.trainer_step)
        own = resolved.trainer.resources_per_node
        if step.takes_settings and self.main and own and (own.limits or own.requests) and own != self.main.resources:
            earlier = with_container(self.pod, self.main, replace(self.main, resources=own))
            self.variants = (Variant(earlier, "before Trainer 2.3", "from Trainer 2.3"),)

    def env(self, index: int, container: Container | None = None) -> Environment:
        resolved, step, container = self._resolved, self.written, container or self.main_or_first
        variables: Environment = {}
        if container is self.main or resolved.framework == "mpi":
            variables = _plugin_variables(resolved, step, index)
        if (
            not variables
            and container
            and (step.name, container.name) in resolved.injection_targets
            and resolved.trainer_step
        ):
            variables = _plugin_variables(resolved, resolved.trainer_step, index)
        # Where Trainer admits a clash at all, the TrainJob's own value is written last.
        kept = resolved.own_variables if step.takes_settings else ()
        return {name: value for name, value in variables.items() if name not in kept} | super().env(index, container)

    def _with_env(self, container: Container, added: tuple[EnvVar, ...]) -> Container:
        return replace(container, env=upserted(container.env, added))

    def identity(self) -> Metadata:
        metadata, gangs, name = super().identity(), self._resolved.spec.pod_group_policy, self._resolved.name
        if gangs.coscheduling:
            metadata.labels["scheduling.x-k8s.io/pod-group"] = name
        if gangs.volcano and metadata.annotations:
            metadata.annotations["scheduling.k8s.io/group-name"] = name
        return metadata

    def origin(self, path: FieldPath) -> Origin:
        where, container, inside = f"in step {quote(self.name)}, ", None, path
        match path:
            case ("spec", "containers" | "initContainers" as field, int(position), *rest):
                container, inside = field_at(self.template, ("spec", field, position)), tuple(rest)
        if (
            isinstance(container, Container)
            and container is self.written.main
            and (setting := self._setting(container, inside))
        ):
            return setting
        if super().origin(path).writer is Writer.CONTROLLER:
            return Origin(Writer.CONTROLLER, _RUNTIME_REF, where=where)
        for patch in reversed(self._resolved.job.patches):
            if self.name in patch.targets and _sets(patch, path, container):
                return Origin(Writer.AUTHOR, patch.path, where=where)
        return Origin(Writer.RUNTIME, _RUNTIME_REF, where=where)

    def _setting(self, container: Container, path: FieldPath) -> Origin | None:
        """The field of spec.trainer or spec.initializer that wrote this field of the main container."""
        step, job = self.written, self._resolved.job
        if step.initializer and (source := getattr(job.spec.initializer, step.initializer)):
            parent: FieldPath = ("spec", "initializer", step.initializer)
            entry = field_at(container, path[:2])
            if path[:1] == ("envFrom",) and source.secret_ref and entry is container.env_from[-1]:
                return Origin(Writer.AUTHOR, (*parent, "secretRef", "name"))
            if isinstance(entry, EnvVar) and entry == EnvVar(STORAGE_URI, source.storage_uri):
                return Origin(Writer.AUTHOR, (*parent, "storageUri"))
            return _env_origin(parent, source.env, container, path)
        if not step.takes_settings:
            return None
        match path:
            case ("resources", *inside) if job.trainer.resources_per_node:
                # They are merged, so the whole is not the TrainJob's.
                field = (*_TRAINER, "resourcesPerNode")
                return Origin(Writer.AUTHOR, field, (*field, *inside) if inside else None)
            case ("image",) if step.label == TRAINER and (job.trainer.image or not container.image):
                return Origin(Writer.AUTHOR, (*_TRAINER, "image"), (*_TRAINER, "image"))
            case ("command" | "args" as name, *_) if step.label == TRAINER and getattr(job.trainer, name):
                is_as_written = self.main is not None and self.main.command == container.command
                return Origin(Writer.AUTHOR, (*_TRAINER, name), (*_TRAINER, *path) if is_as_written else None)
        return _env_origin(_TRAINER, job.trainer.env, container, path)


class TrainerWorkload(JobSetWorkload):
    resource: ResolvedTrainJob

    def __init__(self, resolved: ResolvedTrainJob, namespace: str) -> None:
        steps = zip(resolved.steps, placings(resolved, namespace, resolved.spec.template.metadata), strict=True)
        super().__init__(resolved, namespace, [TrainerPodSet(resolved, step, placing) for step, placing in steps])

    def origin(self, path: FieldPath) -> Origin:
        match path:
            case ("spec", "template", "spec", "replicatedJobs", int(position), "template", "spec", "template", *inside):
                return self.pod_sets[position].origin(tuple(inside))
            case ("spec", "template", "spec", "replicatedJobs", int(position), *_):
                return Origin(Writer.RUNTIME, _RUNTIME_REF, where=f"in step {quote(self.pod_sets[position].name)}, ")
            case ("spec", "template" | "mlPolicy", *_):
                return Origin(Writer.RUNTIME, _RUNTIME_REF, where="in the runtime, ")
        return super().origin(path)


def _env_origin(parent: FieldPath, own: tuple[EnvVar, ...], container: Container, path: FieldPath) -> Origin | None:
    if path[:1] != ("env",) or not own:
        return None
    entry = field_at(container, path[:2])
    position = next((i for i, other in enumerate(own) if other is entry), None)
    field = None if position is None else (*parent, "env", position, *path[2:])
    return Origin(Writer.AUTHOR, (*parent, "env"), field) if field or len(path) == 1 else None


def _sets(patch: StepPatch, path: FieldPath, container: Container | None) -> bool:
    if container is None:
        return bool(path) and field_at(patch.template.spec.template, path[:2]) not in (None, NO_METADATA)
    patched = (c for c in patch.pod.containers + patch.pod.init_containers if c.name == container.name)
    return any(field_at(c, path[3:4]) not in (None, NO_RESOURCES) for c in patched)


def _with_plugins(resolved: ResolvedTrainJob, step: ResolvedStep) -> PodSpec:
    pod, name = step.pod, resolved.name
    node = written = next((container for container in pod.containers if container.name == NODE), None)
    if node is None or written is None:
        return pod
    volumes: list[Volume] = []
    paths: dict[str, str] = {}
    if resolved.framework == "mpi" and step.name in (NODE, LAUNCHER):
        volumes.append(Volume("mpi-ssh-auth", secret=VolumeSource(secret_name=f"{name}-mpi-ssh-auth")))
        paths["mpi-ssh-auth"] = resolved.framework_policy.ssh_auth_mount_path or ROOT_KEYS
        if step.name == LAUNCHER:
            volumes.append(Volume("mpi-hostfile", config_map=VolumeSource(name=f"{name}-mpi-hostfile")))
            paths["mpi-hostfile"] = "/etc/mpi"
    elif resolved.framework == "flux" and step.name == NODE:
        scripts = f"{name}-flux-entrypoint"
        volumes += [
            Volume("spack-install", empty_dir={}),
            Volume("flux-install", empty_dir={}),
            Volume(scripts, config_map=VolumeSource(name=scripts)),
            Volume("shared-memory", empty_dir={"medium": "Memory"}),
            Volume("flux-curve", secret=VolumeSource(secret_name=f"{name}-flux-curve")),
        ]
        paths = {"flux-install": "/mnt/flux", scripts: "/etc/flux-config"}
        command = ("/bin/bash", "/etc/flux-config/init.sh")
        installer = Container(FLUX_INSTALLER, FLUX_IMAGE, command=command, volume_mounts=mounts(paths))
        pod = replace(pod, init_containers=(*pod.init_containers, installer))
        paths |= {"spack-install": "/opt/software", "flux-curve": "/curve", "shared-memory": "/dev/shm"}
    elif _plugin_variables(resolved, step, 0):
        # Trainer takes any port without a name for its own.
        taken = (i for i, port in enumerate(node.ports) if port.container_port == int(_PORT) or not port.name)
        position = next(taken, len(node.ports))
        node = replace(node, ports=(*node.ports[:position], Port("", int(_PORT)), *node.ports[position + 1 :]))
    node = replace(node, volume_mounts=upserted(node.volume_mounts, mounts(paths), "mount_path"))
    if step is resolved.trainer_step:
        node = _with_command(resolved, step, node)
    return with_container(pod, written, node, volumes=upserted(pod.volumes, volumes))


def _with_command(resolved: ResolvedTrainJob, step: ResolvedStep, node: Container) -> Container:
    in_runtime = resolved.runtime.trainer_container or Container()
    if resolved.framework == "flux":
        own = " ".join((*node.command, *(resolved.trainer.args or ())))
        return replace(node, command=("/bin/bash", "/etc/flux-config/entrypoint.sh", own), args=in_runtime.args)
    return replace(node, command=(*node.command, *_torchtune_arguments(resolved, step, in_runtime)))


def _plugin_variables(resolved: ResolvedTrainJob, step: RuntimeStep, number: int) -> Environment:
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
