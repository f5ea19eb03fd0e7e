"""A runtime as Trainer understands it: the steps of a JobSet, some of which TrainJobs write to."""

from collections.abc import Sequence

from trainguard.findings import Place, at
from trainguard.resources.limits import MOST_POD_SETS, require_at_most
from trainguard.resources.pod_spec import Container
from trainguard.resources.runtime_spec import FrameworkPolicy, ReplicatedJob, RuntimeSpec, RuntimeView
from trainguard.resources.views import Metadata
from trainguard.resources.workloads import PodSet, Workload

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


class Step(PodSet):
    """One replicatedJob. It has `replicas` batch Jobs of `parallelism` pods each."""

    made_by_batch_job = True

    def __init__(self, position: int, written: ReplicatedJob, parallelism: int) -> None:
        self.written = written
        self.label = step_label(written)
        self.required_container = STEP_CONTAINERS.get(self.label or "")
        self.replicas = 1 if self.required_container else written.replicas
        self.parallelism = parallelism
        super().__init__(
            written.name,
            max(self.replicas, 0) * parallelism,
            written.template.spec.template,
            self.required_container or NODE,
            (*_JOBSET, "replicatedJobs", position),
        )

    @property
    def is_indexed(self) -> bool:
        return self.written.template.spec.completion_mode != "NonIndexed"

    def template_at(self, *path: str | int) -> Place:
        return self.at("template", "spec", "template", *path)

    def may_be_overridden(self, container: Container) -> bool:
        # A misplaced or missing label has its own warning, so any `node` gets the benefit of the doubt.
        return container.name == NODE


class Runtime(Workload):
    def __init__(self, metadata: Metadata, spec: RuntimeSpec, steps: Sequence[Step]) -> None:
        super().__init__(metadata, steps)
        self.spec = spec
        self.jobset = spec.template.spec
        self.steps = steps
        self.steps_by_name = {step.name: step for step in steps}
        self.trainer_step = next((step for step in steps if step.label == TRAINER), None)
        self.framework, self.framework_policy = framework_of(spec)
        self.claim_names = [
            claim.metadata.name for policy in self.jobset.volume_claim_policies for claim in policy.templates
        ]

    @staticmethod
    def of(view: RuntimeView) -> "Runtime":
        jobs = view.spec.template.spec.replicated_jobs
        require_at_most(MOST_POD_SETS, len(jobs), "replicatedJobs")
        steps = [Step(i, job, default_parallelism(view.spec, job)) for i, job in enumerate(jobs)]
        return Runtime(view.metadata, view.spec, steps)

    @property
    def trainer_container(self) -> Container | None:
        return self.trainer_step.main if self.trainer_step else None

    def jobset_at(self, *path: str | int) -> Place:
        return at(*_JOBSET, *path)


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
