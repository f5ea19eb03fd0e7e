"""The view of a TrainingRuntime or ClusterTrainingRuntime."""

from trainguard.resources.jobset.spec import JobSetTemplate
from trainguard.resources.kube.views import NO_METADATA, Empty, Int32, Metadata, View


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
