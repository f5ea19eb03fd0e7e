"""A JobSet as it is written: replicatedJobs, or steps, each of some batch Jobs."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import field

from trainguard.edits import FieldPath
from trainguard.findings import Location, at
from trainguard.kube.pods import NO_TEMPLATE, PodTemplate, Raw
from trainguard.kube.views import (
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
from trainguard.resources.kinds import TRAIN_JOB
from trainguard.resources.replicas import Replicas, Replicated


class BatchJobSpec(View, frozen=True):
    parallelism: Int32 | None = None
    completions: Int32 | None = None
    completion_mode: str = ""
    pod_failure_policy: Raw | None = None
    pod_replacement_policy: Any = None
    active_deadline_seconds: Int64 | None = None
    template: PodTemplate = NO_TEMPLATE


class BatchJobTemplate(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: BatchJobSpec = BatchJobSpec()


class Dependency(View, frozen=True):
    name: str = ""
    status: str = ""


class ReplicatedJobSpec(View, frozen=True):
    name: str = ""
    replicas: Int32 = 1
    depends_on: tuple[Dependency, ...] = ()
    template: BatchJobTemplate = BatchJobTemplate()


class SuccessPolicy(View, frozen=True):
    operator: str = "All"
    target_replicated_jobs: tuple[str, ...] = ()


class FailureRule(View, frozen=True):
    name: str = ""
    target_replicated_jobs: tuple[str, ...] = ()
    on_job_failure_reasons: tuple[str, ...] = ()


class FailurePolicy(View, frozen=True):
    rules: tuple[FailureRule, ...] = ()


class Coordinator(View, frozen=True):
    replicated_job: str = ""
    job_index: Int32 = 0
    pod_index: Int32 = 0


class Network(View, frozen=True):
    enable_dns_hostnames: bool = field(default=True, name="enableDNSHostnames")
    subdomain: str = ""


class StartupPolicy(View, frozen=True):
    startup_policy_order: str = ""


class ClaimTemplate(View, frozen=True):
    metadata: Named = Named()


class VolumeClaimPolicy(View, frozen=True):
    templates: tuple[ClaimTemplate, ...] = ()


class JobSetSpec(View, frozen=True):
    replicated_jobs: tuple[ReplicatedJobSpec, ...] = ()
    success_policy: SuccessPolicy = SuccessPolicy()
    failure_policy: FailurePolicy = FailurePolicy()
    startup_policy: StartupPolicy = StartupPolicy()
    coordinator: Coordinator | None = None
    network: Network = Network()
    volume_claim_policies: tuple[VolumeClaimPolicy, ...] = ()
    ttl_seconds_after_finished: Int32 | None = None
    suspend: bool = False
    managed_by: str | None = None


class JobSetTemplate(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: JobSetSpec = JobSetSpec()


class JobSetView(JobSetTemplate, frozen=True):
    status: Status = Status()


class ReplicatedJob(Replicas):
    """One replicatedJob. It has `replicas` batch Jobs of `parallelism` pods each."""

    made_by_batch_job = True
    template_field = ("template", "spec", "template")

    def __init__(
        self, path: FieldPath, written: ReplicatedJobSpec, replicas: int, parallelism: int, main_name: str | None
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

    def job_at(self, *path: str | int) -> Location:
        return self.at("template", "spec", *path)


class JobSet(Replicated):
    # Where the JobSet's spec is in the object.
    root: FieldPath = ("spec",)

    def __init__(self, metadata: Metadata, status: Status, jobset: JobSetSpec, steps: Sequence[ReplicatedJob]) -> None:
        super().__init__(metadata, status, steps)
        self.jobset_spec = jobset
        self.steps = steps
        self.steps_by_name: Mapping[str, ReplicatedJob] = {step.name: step for step in steps}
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
            ReplicatedJob(("spec", "replicatedJobs", i), job, job.replicas, _pods_at_once(job.template.spec), None)
            for i, job in enumerate(jobs)
        ]
        return JobSet(view.metadata, view.status, view.spec, steps)

    @property
    def belongs_to_trainjob(self) -> bool:
        """Such a JobSet was judged as its TrainJob."""
        return any(
            owner.kind == TRAIN_JOB.name and owner.api_version.startswith(f"{TRAIN_JOB.group}/")
            for owner in self.metadata.owner_references
        )

    def jobset_at(self, *path: str | int) -> Location:
        return at(*self.root, *path)


def _pods_at_once(job: BatchJobSpec) -> int:
    parallelism = 1 if job.parallelism is None else job.parallelism
    return parallelism if job.completions is None else min(parallelism, job.completions)
