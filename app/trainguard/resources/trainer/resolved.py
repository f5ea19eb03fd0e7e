"""A TrainJob merged into its runtime: the JobSet that Trainer will really create."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from trainguard.resources.jobset.spec import BatchJobTemplate, ReplicatedJob
from trainguard.resources.kube.merging import merge
from trainguard.resources.kube.pod_spec import NO_RESOURCES, Container, PodSpec, Resources
from trainguard.resources.kube.sizes import MAX_COPIED_BYTES, require_at_most
from trainguard.resources.kube.views import View
from trainguard.resources.trainer.runtimes import (
    LAUNCHER,
    NODE,
    TRAINER,
    Runtime,
    RuntimeStep,
    default_parallelism,
    step_label,
)
from trainguard.resources.trainer.trainjobs import TrainJob

_PLUGIN_VOLUMES = {
    ("mpi", NODE): ("mpi-ssh-auth",),
    ("mpi", LAUNCHER): ("mpi-ssh-auth", "mpi-hostfile"),
    ("flux", NODE): ("flux-install", "flux-curve", "shared-memory", "spack-install"),
}


class ResolvedStep(RuntimeStep):
    may_be_patched = False

    def __init__(self, job: TrainJob, runtime: Runtime, position: int, written: ReplicatedJob) -> None:
        is_trainer = step_label(written) == TRAINER
        # With runLauncherAsNode, MPI workers get the TrainJob's env and resources, but not its image.
        self.takes_settings = is_trainer or (runtime.framework_policy.run_launcher_as_node and written.name == NODE)
        pod = written.template.spec.template.spec
        if self.takes_settings:
            containers = tuple(
                self._apply_trainer(job, runtime, c, is_trainer) if c.name == NODE else c for c in pod.containers
            )
            written = replace(written, template=_with_pod(written.template, replace(pod, containers=containers)))
        super().__init__(position, written, _parallelism(job, runtime, written))
        self.plugin_volumes = _PLUGIN_VOLUMES.get((runtime.framework or "", self.name), ())

    def may_be_overridden(self, container: Container) -> bool:
        return False

    def _apply_trainer(self, job: TrainJob, runtime: Runtime, node: Container, is_trainer: bool) -> Container:
        trainer = job.trainer
        if trainer.env:
            overridden = {entry.name for entry in trainer.env}
            node = replace(node, env=(*(e for e in node.env if e.name not in overridden), *trainer.env))
        if (resources := trainer.resources_per_node) and (resources.limits or resources.requests):
            # Trainer 2.3 merges them, and only under an mlPolicy. Earlier releases replace the runtime's.
            self.replaced_resources = resources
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
        super().__init__(job.metadata, runtime.spec, steps)
        self.job = job
        self.trainer = job.trainer
        self.runtime = runtime
        self.is_suspended = job.spec.suspend
        self.managed_by = job.spec.managed_by

    @property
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

    @property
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
    copied = sum(len(msgspec.msgpack.encode(view)) * (steps - 1) for view, steps in shared if steps > 1)
    require_at_most(MAX_COPIED_BYTES, copied, "bytes of copied settings")


def _without_additions(patched: BatchJobTemplate, step: RuntimeStep) -> BatchJobTemplate:
    """Drop the containers that a misspelt patch adds, so that the one fault is reported once."""
    pod = patched.spec.template.spec
    if pod is step.spec:
        return patched
    containers = pod.containers[: len(step.spec.containers)]
    init_containers = pod.init_containers[: len(step.spec.init_containers)]
    return _with_pod(patched, replace(pod, containers=containers, init_containers=init_containers))


def _with_pod(batch_job: BatchJobTemplate, pod: PodSpec) -> BatchJobTemplate:
    return replace(batch_job, spec=replace(batch_job.spec, template=replace(batch_job.spec.template, spec=pod)))


def _parallelism(job: TrainJob, runtime: Runtime, step: ReplicatedJob) -> int:
    nodes = job.trainer.num_nodes
    if nodes is not None and runtime.framework == "mpi":
        if step.name == NODE:
            return max(nodes - 1, 1) if runtime.framework_policy.run_launcher_as_node else nodes
    elif nodes is not None and runtime.trainer_step and step.name == runtime.trainer_step.name:
        return nodes
    return default_parallelism(runtime.spec, step)
