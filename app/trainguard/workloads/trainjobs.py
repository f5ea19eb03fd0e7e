"""A TrainJob merged into its runtime: the JobSet that Trainer starts from."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from trainguard.kube.merge import merge, upserted, with_container
from trainguard.kube.pods import NO_RESOURCES, Container, EnvFrom, EnvVar, PodSpec, Resources
from trainguard.kube.views import MAX_COPIED_BYTES, View, require_at_most
from trainguard.resources.jobsets import BatchJobTemplate, ReplicatedJobSpec
from trainguard.resources.kinds import NODE
from trainguard.resources.runtimes import (
    STEP_CONTAINERS,
    TRAINER,
    Runtime,
    RuntimeStep,
    default_parallelism,
    step_label,
)
from trainguard.resources.trainjobs import InitializerSource, Trainer, TrainJob, TrainJobSpec, TrainJobView

STORAGE_URI = "STORAGE_URI"


class ResolvedStep(RuntimeStep):
    may_be_patched = False

    def __init__(self, job: TrainJob, runtime: Runtime, position: int, written: ReplicatedJobSpec) -> None:
        label, pod = step_label(written), written.template.spec.template.spec
        # With runLauncherAsNode, MPI workers get the TrainJob's env and resources, but not its image.
        self.takes_settings = label == TRAINER or (
            runtime.framework_policy.run_launcher_as_node and written.name == NODE
        )
        # The field of spec.initializer that is for this step.
        self.initializer = label.removesuffix("-initializer") if label in STEP_CONTAINERS and label != TRAINER else None
        name = label if self.initializer else NODE
        if main := next((container for container in pod.containers if container.name == name), None):
            if self.initializer:
                pod = with_container(
                    pod, main, _with_initializer(main, getattr(job.spec.initializer, self.initializer))
                )
            elif self.takes_settings:
                pod = with_container(pod, main, _with_trainer(job, runtime, main, label == TRAINER))
        super().__init__(
            position, replace(written, template=_with_pod(written.template, pod)), _parallelism(job, runtime, written)
        )


def _with_trainer(job: TrainJob, runtime: Runtime, node: Container, is_trainer: bool) -> Container:
    trainer = job.trainer
    node = replace(node, env=upserted(node.env, trainer.env))
    if (resources := trainer.resources_per_node) and (resources.limits or resources.requests):
        # Trainer 2.3 merges them, and only under an mlPolicy. Earlier releases replace the runtime's.
        if job.spec.pod_spec_overrides or job.spec.pod_template_overrides:
            node = replace(node, resources=resources)
        elif runtime.spec.ml_policy:
            node = replace(node, resources=merge([node.resources, resources]))
    if not is_trainer:
        return node
    return replace(
        node,
        image=trainer.image or node.image,
        command=node.command if trainer.command is None else trainer.command,
        args=node.args if trainer.args is None else trainer.args,
    )


def _with_initializer(container: Container, source: InitializerSource | None) -> Container:
    if source is None:
        return container
    uri = (EnvVar(STORAGE_URI, source.storage_uri),) if source.storage_uri else ()
    secret = (EnvFrom(secret_ref=source.secret_ref),) if source.secret_ref else ()
    return replace(container, env=upserted(container.env, uri + source.env), env_from=container.env_from + secret)


class ResolvedTrainJob(Runtime):
    steps: Sequence[ResolvedStep]

    def __init__(self, job: TrainJob, runtime: Runtime) -> None:
        _require_few_copies(job, runtime)
        patches: dict[str, list[BatchJobTemplate]] = {}
        for patch in job.patches:
            for target in patch.targets:
                patches.setdefault(target, []).append(patch.template)
        steps = []
        for position, step in enumerate(runtime.steps):
            template = _without_additions(merge([step.written.template, *patches.get(step.name, ())]), step)
            steps.append(ResolvedStep(job, runtime, position, replace(step.written, template=template)))
        super().__init__(job.metadata, job.status, runtime.spec, steps)
        self.job = job
        self.trainer = job.trainer
        self.runtime = runtime
        self.is_suspended = job.spec.suspend
        self.managed_by = job.spec.managed_by
        self.own_variables = {entry.name for entry in job.trainer.env}
        targets = self.framework_policy.env_injection.targets
        self.injection_targets = {(target.job_name, name) for target in targets for name in target.container_names}

    def without_settings(self) -> "ResolvedTrainJob":
        """The same TrainJob with no settings or patches. What is wrong with it is the runtime's fault."""
        spec = self.job.spec
        bare = TrainJobSpec(spec.runtime_ref, spec.trainer and Trainer(), suspend=spec.suspend)
        return ResolvedTrainJob(TrainJob(TrainJobView(self.metadata, bare), ""), self.runtime)

    @cached_property
    def processes_per_node(self) -> int | str:
        """What torchrun is told. Without spec.trainer it is told nothing, and starts one process."""
        if self.job.spec.trainer is None:
            return 1
        choices = (self.trainer.num_proc_per_node, self.framework_policy.num_proc_per_node)
        return next((choice for choice in choices if choice is not None), "auto")

    @property
    def resources_per_node(self) -> Resources:
        """What Trainer derives process counts from: the TrainJob's or else the runtime's, never a merge."""
        node = self.trainer_container
        return self.trainer.resources_per_node or (node.resources if node else NO_RESOURCES)

    @cached_property
    def gpus_per_node(self) -> int:
        return self.resources_per_node.gpus or 0

    @property
    def mpi_slots_per_node(self) -> int:
        if isinstance(self.trainer.num_proc_per_node, int):
            return self.trainer.num_proc_per_node
        default = self.framework_policy.num_proc_per_node
        return default if isinstance(default, int) and default != 1 else max(self.gpus_per_node, 1)


def _require_few_copies(job: TrainJob, runtime: Runtime) -> None:
    """Settings that go to many steps multiply, and so would the time to check them."""
    steps_named = Counter(step.name for step in runtime.steps)
    shared: list[tuple[View, int]] = [(p.template, sum(steps_named[name] for name in p.targets)) for p in job.patches]
    shared.append((job.trainer, sum(step.label == TRAINER or step.name == NODE for step in runtime.steps)))
    shared.append((job.spec.initializer, sum(step.required_container not in (None, NODE) for step in runtime.steps)))
    copied = sum(len(msgspec.msgpack.encode(view)) * (steps - 1) for view, steps in shared if steps > 1)
    require_at_most(MAX_COPIED_BYTES, copied, "bytes of copied settings")


def _without_additions(patched: BatchJobTemplate, step: RuntimeStep) -> BatchJobTemplate:
    """Drop the containers that a misspelt patch adds, so that the one fault is reported once."""
    pod = patched.spec.template.spec
    if pod is step.pod:
        return patched
    containers = pod.containers[: len(step.pod.containers)]
    init_containers = pod.init_containers[: len(step.pod.init_containers)]
    return _with_pod(patched, replace(pod, containers=containers, init_containers=init_containers))


def _with_pod(batch_job: BatchJobTemplate, pod: PodSpec) -> BatchJobTemplate:
    return replace(batch_job, spec=replace(batch_job.spec, template=replace(batch_job.spec.template, spec=pod)))


def _parallelism(job: TrainJob, runtime: Runtime, step: ReplicatedJobSpec) -> int:
    nodes = job.trainer.num_nodes
    if nodes is not None and runtime.framework == "mpi":
        if step.name == NODE:
            return max(nodes - 1, 1) if runtime.framework_policy.run_launcher_as_node else nodes
    elif nodes is not None and runtime.trainer_step and step.name == runtime.trainer_step.name:
        return nodes
    return default_parallelism(runtime.spec, step)
