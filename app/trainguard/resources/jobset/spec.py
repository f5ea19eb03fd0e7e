"""The view of a JobSet."""

from msgspec import field

from trainguard.resources.kube.pod_spec import NO_TEMPLATE, PodTemplate
from trainguard.resources.kube.views import NO_METADATA, Empty, Int32, Int64, Metadata, Named, Status, View


class BatchJobSpec(View, frozen=True):
    parallelism: Int32 | None = None
    completions: Int32 | None = None
    completion_mode: str = ""
    pod_failure_policy: Empty | None = None
    active_deadline_seconds: Int64 | None = None
    template: PodTemplate = NO_TEMPLATE


class BatchJobTemplate(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: BatchJobSpec = BatchJobSpec()


class Dependency(View, frozen=True):
    name: str = ""
    status: str = ""


class ReplicatedJob(View, frozen=True):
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
    replicated_jobs: tuple[ReplicatedJob, ...] = ()
    success_policy: SuccessPolicy = SuccessPolicy()
    failure_policy: FailurePolicy = FailurePolicy()
    startup_policy: StartupPolicy = StartupPolicy()
    coordinator: Coordinator | None = None
    network: Network = Network()
    volume_claim_policies: tuple[VolumeClaimPolicy, ...] = ()
    suspend: bool = False
    managed_by: str | None = None


class JobSetTemplate(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: JobSetSpec = JobSetSpec()


class JobSetView(JobSetTemplate, frozen=True):
    status: Status = Status()
