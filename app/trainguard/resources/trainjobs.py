"""A TrainJob on its own, with the three generations of runtime patches read into one form."""

from collections.abc import Iterator
from typing import NamedTuple

from trainguard.edits import FieldPath
from trainguard.kube.pods import EnvVar, LocalReference, PodSpec, PodTemplate, Resources
from trainguard.kube.views import (
    MAX_CONTAINERS,
    MAX_POD_SETS,
    NO_METADATA,
    Int32,
    Int64,
    Metadata,
    Named,
    Status,
    View,
    require_at_most,
)
from trainguard.resources.jobsets import BatchJobSpec, BatchJobTemplate
from trainguard.resources.kinds import CLUSTER_TRAINING_RUNTIME, RUNTIMES
from trainguard.resources.references import Reference
from trainguard.resources.runtimes import RuntimeSpec


class RuntimeRef(View, frozen=True):
    name: str = ""
    api_group: str = CLUSTER_TRAINING_RUNTIME.group
    kind: str = CLUSTER_TRAINING_RUNTIME.name


class Trainer(View, frozen=True):
    image: str = ""
    command: tuple[str, ...] | None = None
    args: tuple[str, ...] | None = None
    env: tuple[EnvVar, ...] = ()
    num_nodes: Int32 | None = None
    num_proc_per_node: Int32 | str | None = None
    resources_per_node: Resources | None = None


class InitializerSource(View, frozen=True):
    storage_uri: str = ""
    env: tuple[EnvVar, ...] = ()
    secret_ref: LocalReference | None = None


class Initializer(View, frozen=True):
    dataset: InitializerSource | None = None
    model: InitializerSource | None = None


class PodSpecOverride(PodSpec, frozen=True):
    target_jobs: tuple[Named, ...] = ()


class PodTemplateOverride(PodTemplate, frozen=True):
    target_jobs: tuple[Named, ...] = ()


class RuntimePatch(View, frozen=True):
    manager: str = ""
    training_runtime_spec: RuntimeSpec = RuntimeSpec()


class TrainJobSpec(View, frozen=True):
    runtime_ref: RuntimeRef = RuntimeRef()
    trainer: Trainer | None = None
    initializer: Initializer = Initializer()
    suspend: bool = False
    managed_by: str | None = None
    active_deadline_seconds: Int64 | None = None
    annotations: dict[str, str] = {}  # Trainer 2.0 and 2.1
    pod_spec_overrides: tuple[PodSpecOverride, ...] = ()  # 2.0
    pod_template_overrides: tuple[PodTemplateOverride, ...] = ()  # 2.1
    runtime_patches: tuple[RuntimePatch, ...] = ()  # from 2.2


NO_SPEC = TrainJobSpec()


class TrainJobView(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: TrainJobSpec = NO_SPEC
    status: Status = Status()


class StepPatch(NamedTuple):
    path: FieldPath
    targets: tuple[str, ...]
    template: BatchJobTemplate

    @property
    def pod(self) -> PodSpec:
        return self.template.spec.template.spec


class TrainJob:
    def __init__(self, view: TrainJobView, namespace: str) -> None:
        self.metadata = view.metadata
        self.name = view.metadata.final_name
        self.spec = view.spec
        self.status = view.status
        self.is_suspended = view.spec.suspend
        self.managed_by = view.spec.managed_by
        self.trainer = view.spec.trainer or Trainer()
        self.patches = list(_step_patches(view.spec))
        require_at_most(MAX_POD_SETS, sum(len(patch.targets) or 1 for patch in self.patches), "patches")
        patched = sum(len(patch.pod.containers) + len(patch.pod.init_containers) for patch in self.patches)
        require_at_most(MAX_CONTAINERS, patched, "containers")

        written = view.spec.runtime_ref
        kind = next((k for k in RUNTIMES if (k.group, k.name) == (written.api_group, written.kind)), None)
        namespace = namespace or view.metadata.namespace
        self.reference = Reference(kind, namespace, written.name) if kind and written.name else None


def _step_patches(spec: TrainJobSpec) -> Iterator[StepPatch]:
    for i, pod in enumerate(spec.pod_spec_overrides):
        yield _override(("spec", "podSpecOverrides", i), pod.target_jobs, PodTemplate(spec=pod))
    for i, template in enumerate(spec.pod_template_overrides):
        yield _override(("spec", "podTemplateOverrides", i), template.target_jobs, template)
    for i, patch in enumerate(spec.runtime_patches):
        jobs_path = ("spec", "runtimePatches", i, "trainingRuntimeSpec", "template", "spec", "replicatedJobs")
        for j, job in enumerate(patch.training_runtime_spec.template.spec.replicated_jobs):
            yield StepPatch((*jobs_path, j), (job.name,), job.template)


def _override(path: FieldPath, targets: tuple[Named, ...], template: PodTemplate) -> StepPatch:
    names = tuple(dict.fromkeys(target.name for target in targets))
    return StepPatch(path, names, BatchJobTemplate(spec=BatchJobSpec(template=template)))
