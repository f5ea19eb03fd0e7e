"""The view of a TrainingRuntime or ClusterTrainingRuntime."""

from msgspec import field

from trainguard.resources.pod_spec import NO_TEMPLATE, PodTemplate
from trainguard.resources.views import NO_METADATA, Empty, Int32, Metadata, Named, View


class BatchJobSpec(View, frozen=True):
    parallelism: Int32 | None = None
    completion_mode: str = ""
    template: PodTemplate = NO_TEMPLATE


class BatchJobTemplate(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: BatchJobSpec = BatchJobSpec()


class ReplicatedJob(View, frozen=True):
    name: str = ""
    replicas: Int32 = 1
    depends_on: tuple[Named, ...] = ()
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


class JobSetTemplate(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: JobSetSpec = JobSetSpec()


class InjectionTarget(View, frozen=True):
    job_name: str = ""
    container_names: tuple[str, ...] = ()


class EnvInjection(View, frozen=True):
    targets: tuple[InjectionTarget, ...] = ()


class FrameworkPolicy(View, frozen=True):
    num_proc_per_node: Int32 | str | None = None
    run_launcher_as_node: bool = False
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
