"""A runtime as Trainer understands it: the steps of a JobSet, some of which TrainJobs write to."""

from collections.abc import Mapping, Sequence

from trainguard.resources.jobset.jobsets import JobSet, Step
from trainguard.resources.jobset.spec import ReplicatedJob
from trainguard.resources.kube.pod_spec import Container
from trainguard.resources.kube.sizes import MAX_POD_SETS, require_at_most
from trainguard.resources.kube.views import Metadata
from trainguard.resources.trainer.runtime_spec import FrameworkPolicy, RuntimeSpec, RuntimeView

STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
TRAINER = "trainer"
NODE = "node"
LAUNCHER = "launcher"
# Each value of the label, with the container that receives a TrainJob's settings.
STEP_CONTAINERS = {
    TRAINER: NODE,
    "dataset-initializer": "dataset-initializer",
    "model-initializer": "model-initializer",
}
_FRAMEWORKS = ("torch", "mpi", "jax", "xgboost", "flux")
_JOBSET = ("spec", "template", "spec")


class RuntimeStep(Step):
    may_be_patched = True

    def __init__(self, position: int, written: ReplicatedJob, parallelism: int) -> None:
        self.label = step_label(written)
        self.required_container = STEP_CONTAINERS.get(self.label or "")
        replicas = 1 if self.required_container else written.replicas
        path = (*_JOBSET, "replicatedJobs", position)
        super().__init__(path, written, replicas, parallelism, self.required_container or NODE)

    @property
    def completions(self) -> int | None:
        return self.parallelism

    def may_be_overridden(self, container: Container) -> bool:
        # A misplaced or missing label has its own warning, so any `node` gets the benefit of the doubt.
        return container.name == NODE


class Runtime(JobSet):
    root = _JOBSET
    steps: Sequence[RuntimeStep]
    steps_by_name: Mapping[str, RuntimeStep]

    def __init__(self, metadata: Metadata, spec: RuntimeSpec, steps: Sequence[RuntimeStep]) -> None:
        super().__init__(metadata, spec.template.spec, steps)
        self.spec = spec
        self.trainer_step = next((step for step in steps if step.label == TRAINER), None)
        self.framework, self.framework_policy = framework_of(spec)

    @staticmethod
    def of(view: RuntimeView) -> "Runtime":
        jobs = view.spec.template.spec.replicated_jobs
        require_at_most(MAX_POD_SETS, len(jobs), "replicatedJobs")
        steps = [RuntimeStep(i, job, default_parallelism(view.spec, job)) for i, job in enumerate(jobs)]
        return Runtime(view.metadata, view.spec, steps)

    @property
    def trainer_container(self) -> Container | None:
        return self.trainer_step.main if self.trainer_step else None


def step_label(job: ReplicatedJob) -> str | None:
    return job.template.metadata.labels.get(STEP_LABEL)


def framework_of(spec: RuntimeSpec) -> tuple[str | None, FrameworkPolicy]:
    for name in _FRAMEWORKS:
        if policy := getattr(spec.ml_policy, name, None):
            return name, policy
    return None, FrameworkPolicy()


def default_parallelism(spec: RuntimeSpec, job: ReplicatedJob) -> int:
    if spec.ml_policy and step_label(job) == TRAINER:
        return spec.ml_policy.num_nodes
    return 1 if job.template.spec.parallelism is None else job.template.spec.parallelism
