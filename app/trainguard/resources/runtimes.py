"""A runtime as it is written: the steps of a JobSet, some of which TrainJobs write to."""

from collections.abc import Mapping, Sequence

from trainguard.kube.pods import Container
from trainguard.kube.views import MAX_POD_SETS, NO_METADATA, Empty, Int32, Metadata, Status, View, require_at_most
from trainguard.resources.jobsets import JobSet, JobSetTemplate, ReplicatedJob, ReplicatedJobSpec
from trainguard.resources.kinds import NODE


class InjectionTarget(View, frozen=True):
    job_name: str = ""
    container_names: tuple[str, ...] = ()


class EnvInjection(View, frozen=True):
    targets: tuple[InjectionTarget, ...] = ()


class FrameworkPolicy(View, frozen=True):
    num_proc_per_node: Int32 | str | None = None
    run_launcher_as_node: bool = False
    ssh_auth_mount_path: str = ""
    env_injection: EnvInjection = EnvInjection()


class MLPolicy(View, frozen=True):
    num_nodes: Int32 = 1
    torch: FrameworkPolicy | None = None
    mpi: FrameworkPolicy | None = None
    jax: FrameworkPolicy | None = None
    xgboost: FrameworkPolicy | None = None
    flux: FrameworkPolicy | None = None


class PodGroupPolicy(View, frozen=True):
    coscheduling: Empty | None = None
    volcano: Empty | None = None


class RuntimeSpec(View, frozen=True):
    ml_policy: MLPolicy | None = None
    pod_group_policy: PodGroupPolicy = PodGroupPolicy()
    template: JobSetTemplate = JobSetTemplate()


class RuntimeView(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: RuntimeSpec = RuntimeSpec()


STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
TRAINER = "trainer"
LAUNCHER = "launcher"
# Each value of the label, with the container that receives a TrainJob's settings.
STEP_CONTAINERS = {
    TRAINER: NODE,
    "dataset-initializer": "dataset-initializer",
    "model-initializer": "model-initializer",
}
_FRAMEWORKS = ("torch", "mpi", "jax", "xgboost", "flux")
_JOBSET = ("spec", "template", "spec")


class RuntimeStep(ReplicatedJob):
    may_be_patched = True

    def __init__(self, position: int, written: ReplicatedJobSpec, parallelism: int) -> None:
        self.label = step_label(written)
        self.required_container = STEP_CONTAINERS.get(self.label or "")
        replicas = 1 if self.required_container else written.replicas
        path = (*_JOBSET, "replicatedJobs", position)
        super().__init__(path, written, replicas, parallelism, self.required_container or NODE)

    @property
    def completions(self) -> int | None:
        return self.parallelism


class Runtime(JobSet):
    root = _JOBSET
    steps: Sequence[RuntimeStep]
    steps_by_name: Mapping[str, RuntimeStep]

    def __init__(self, metadata: Metadata, status: Status, spec: RuntimeSpec, steps: Sequence[RuntimeStep]) -> None:
        super().__init__(metadata, status, spec.template.spec, steps)
        self.spec = spec
        self.trainer_step = next((step for step in steps if step.label == TRAINER), None)
        self.framework, self.framework_policy = framework_of(spec)

    @staticmethod
    def of(view: RuntimeView) -> "Runtime":
        jobs = view.spec.template.spec.replicated_jobs
        require_at_most(MAX_POD_SETS, len(jobs), "replicatedJobs")
        steps = [RuntimeStep(i, job, default_parallelism(view.spec, job)) for i, job in enumerate(jobs)]
        return Runtime(view.metadata, Status(), view.spec, steps)

    @property
    def trainer_container(self) -> Container | None:
        return self.trainer_step.main if self.trainer_step else None


def step_label(job: ReplicatedJobSpec) -> str | None:
    return job.template.metadata.labels.get(STEP_LABEL)


def framework_of(spec: RuntimeSpec) -> tuple[str | None, FrameworkPolicy]:
    for name in _FRAMEWORKS:
        if policy := getattr(spec.ml_policy, name, None):
            return name, policy
    return None, FrameworkPolicy()


def default_parallelism(spec: RuntimeSpec, job: ReplicatedJobSpec) -> int:
    if spec.ml_policy and step_label(job) == TRAINER:
        return spec.ml_policy.num_nodes
    return 1 if job.template.spec.parallelism is None else job.template.spec.parallelism
