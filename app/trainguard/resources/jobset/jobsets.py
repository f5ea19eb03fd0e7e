"""A JobSet as its controller understands it: steps, each of some batch Jobs."""

from collections.abc import Mapping, Sequence

from trainguard.findings import FieldPath, Place, at
from trainguard.resources.jobset.spec import BatchJobSpec, JobSetSpec, JobSetView, ReplicatedJob
from trainguard.resources.kinds import TRAIN_JOB
from trainguard.resources.kube.sizes import MAX_POD_SETS, require_at_most
from trainguard.resources.kube.views import Metadata
from trainguard.resources.workloads import PodSet, Workload


class Step(PodSet):
    """One replicatedJob. It has `replicas` batch Jobs of `parallelism` pods each."""

    made_by_batch_job = True

    def __init__(
        self, path: FieldPath, written: ReplicatedJob, replicas: int, parallelism: int, main_name: str | None
    ) -> None:
        super().__init__(written.name, max(replicas, 0) * parallelism, written.template.spec.template, main_name, path)
        self.written = written
        self.replicas = replicas
        self.parallelism = parallelism

    @property
    def is_indexed(self) -> bool:
        return self.written.template.spec.completion_mode != "NonIndexed"

    @property
    def completions(self) -> int | None:
        """How many pod indexes each Job has."""
        return self.written.template.spec.completions

    def job_at(self, *path: str | int) -> Place:
        return self.at("template", "spec", *path)

    def template_at(self, *path: str | int) -> Place:
        return self.job_at("template", *path)


class JobSet(Workload):
    # Where the JobSet's spec is in the object.
    root: FieldPath = ("spec",)

    def __init__(self, metadata: Metadata, jobset: JobSetSpec, steps: Sequence[Step]) -> None:
        super().__init__(metadata, steps)
        self.jobset_spec = jobset
        self.steps = steps
        self.steps_by_name: Mapping[str, Step] = {step.name: step for step in steps}
        self.is_suspended = jobset.suspend
        self.managed_by = jobset.managed_by
        self.claim_names = [
            claim.metadata.name for policy in jobset.volume_claim_policies for claim in policy.templates
        ]

    @staticmethod
    def of_view(view: JobSetView) -> "JobSet":
        jobs = view.spec.replicated_jobs
        require_at_most(MAX_POD_SETS, len(jobs), "replicatedJobs")
        steps = [
            Step(("spec", "replicatedJobs", i), job, job.replicas, _pods_at_once(job.template.spec), None)
            for i, job in enumerate(jobs)
        ]
        return JobSet(view.metadata, view.spec, steps)

    @property
    def belongs_to_trainjob(self) -> bool:
        """Such a JobSet was judged as its TrainJob."""
        return any(
            owner.kind == TRAIN_JOB.name and owner.api_version.startswith(f"{TRAIN_JOB.group}/")
            for owner in self.metadata.owner_references
        )

    @property
    def stages(self) -> Sequence[Sequence[Step]]:
        """A step that waits for another to complete runs in a later stage. One that waits for Ready runs beside it."""
        stage_of: dict[str, int] = {}
        stages: dict[int, list[Step]] = {}
        for step in self.steps:
            waits = (stage_of[d.name] + (d.status != "Ready") for d in step.written.depends_on if d.name in stage_of)
            stage_of[step.name] = max(waits, default=0)
            stages.setdefault(stage_of[step.name], []).append(step)
        return list(stages.values())

    def jobset_at(self, *path: str | int) -> Place:
        return at(*self.root, *path)


def _pods_at_once(job: BatchJobSpec) -> int:
    parallelism = 1 if job.parallelism is None else job.parallelism
    return parallelism if job.completions is None else min(parallelism, job.completions)
