"""The one table of kinds. Whatever differs between them is a column here, not a branch in a rule."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Literal

WORKER = "Worker"
# The name of a runtime's step that trains, and of its container.
NODE = "node"
MULTIKUEUE = "kueue.x-k8s.io/multikueue"


class Rendezvous(Enum):
    """The family of variables through which a job's pods find each other."""

    LEGACY_TF_CONFIG = auto()
    TF_CONFIG = auto()
    TORCH = auto()
    XGBOOST = auto()
    PADDLE = auto()
    JAX = auto()
    MXNET = auto()
    MPI_KUBECTL = auto()
    MPI_SSH = auto()


@dataclass(frozen=True, eq=False, kw_only=True)
class Kind:
    group: str = "kubeflow.org"
    version: str = "v1"
    name: str
    namespaced: bool = True

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".removeprefix("/")

    @cached_property
    def plural(self) -> str:
        return re.sub("y$", "ie", re.sub("s$", "se", self.name.lower())) + "s"


@dataclass(frozen=True, eq=False, kw_only=True)
class JobKind(Kind):
    replica_field: str
    rendezvous: Rendezvous
    # Fields directly under `spec` that only some kinds have.
    spec_fields: frozenset[str] = frozenset()
    managers: tuple[str, ...] = ("kubeflow.org/training-operator", MULTIKUEUE)
    has_scale: bool = False
    # The controller refuses a bad runPolicy, where the others misread it.
    checks_run_policy: bool = False
    # Suspending finds pods by the job's label, rather than by each role's count.
    suspend_deletes_all_pods: bool = True
    # Some releases crash on a gang that lacks this role.
    gang_role: str | None = None

    roles: tuple[str, ...]
    roles_ignore_case: bool = True
    unknown_roles_run: bool = False
    single_roles: tuple[str, ...] = ()
    # Each with what happens when it is missing.
    required_roles: Mapping[str, str] = field(default_factory=dict)
    panics_without_required_role: bool = False
    # With any of these the job tunes rather than trains, and needs no other role.
    tuner_roles: tuple[str, ...] = ()
    default_workers: int = 1

    # The first of these that the job has ends it. Failing that the workers do: number 0, all, or a sole one.
    leaders: tuple[str, ...] = ()
    worker_quorum: Literal["chief", "all", "sole"] | None = None
    never_exit: tuple[str, ...] = ()
    outlive_job: tuple[str, ...] = ()

    # None: the controller uses the first container, whatever its name.
    container: str | None
    env_in_sidecars: bool = False
    # The name and default number of the port in each pod's own Service.
    port: tuple[str, int] | None = None
    # Instead, one Service of the job's name, under which each pod has a host name.
    shared_service: bool = False
    # The one pod of such a role has no index in its name.
    unnumbered_roles: tuple[str, ...] = ()
    restart_policies: tuple[str, ...] = ("Never", "OnFailure", "Always", "ExitCode")
    default_restart: str = "Never"
    # This role runs as a batch Job, which restarts on failure by default and enforces backoffLimit itself.
    batch_role: str | None = None

    # Legacy kinds list their roles, and name the one that ends the job in terminationPolicy.
    legacy: bool = False
    only_default_chief: bool = False
    template_optional: tuple[str, ...] = ()

    @property
    def service_per_pod(self) -> bool:
        return self.port is not None or self.legacy


TF_JOB = JobKind(
    name="TFJob",
    replica_field="tfReplicaSpecs",
    rendezvous=Rendezvous.TF_CONFIG,
    spec_fields=frozenset({"successPolicy", "enableDynamicWorker"}),
    roles=("Chief", "Master", WORKER, "PS", "Evaluator"),
    unknown_roles_run=True,
    single_roles=("Chief", "Master"),
    leaders=("Chief", "Master"),
    worker_quorum="chief",
    never_exit=("PS",),
    outlive_job=("Evaluator",),
    container="tensorflow",
    port=("tfjob-port", 2222),
)
PYTORCH_JOB = JobKind(
    name="PyTorchJob",
    replica_field="pytorchReplicaSpecs",
    rendezvous=Rendezvous.TORCH,
    spec_fields=frozenset({"elasticPolicy", "nprocPerNode"}),
    has_scale=True,
    roles=("Master", WORKER),
    single_roles=("Master",),
    leaders=("Master",),
    worker_quorum="all",
    container="pytorch",
    env_in_sidecars=True,
    port=("pytorchjob-port", 23456),
    default_restart="OnFailure",
)
XGBOOST_JOB = JobKind(
    name="XGBoostJob",
    replica_field="xgbReplicaSpecs",
    rendezvous=Rendezvous.XGBOOST,
    roles=("Master", WORKER),
    single_roles=("Master",),
    required_roles={"Master": "the controller panics on every attempt to start the job"},
    panics_without_required_role=True,
    leaders=("Master",),
    container="xgboost",
    env_in_sidecars=True,
    port=("xgboostjob-port", 9999),
)
PADDLE_JOB = JobKind(
    name="PaddleJob",
    replica_field="paddleReplicaSpecs",
    rendezvous=Rendezvous.PADDLE,
    spec_fields=frozenset({"elasticPolicy"}),
    has_scale=True,
    roles=("Master", WORKER),
    leaders=("Master",),
    worker_quorum="all",
    container="paddle",
    env_in_sidecars=True,
    port=("master", 36543),
    default_restart="OnFailure",
)
JAX_JOB = JobKind(
    name="JAXJob",
    replica_field="jaxReplicaSpecs",
    rendezvous=Rendezvous.JAX,
    has_scale=True,
    roles=(WORKER,),
    worker_quorum="all",
    container="jax",
    env_in_sidecars=True,
    port=("jaxjob-port", 6666),
)
MX_JOB = JobKind(
    name="MXJob",
    replica_field="mxReplicaSpecs",
    rendezvous=Rendezvous.MXNET,
    roles=("Scheduler", "Server", WORKER, "TunerTracker", "TunerServer", "Tuner"),
    unknown_roles_run=True,
    single_roles=("Scheduler",),
    required_roles={WORKER: "nothing trains"},
    tuner_roles=("TunerTracker", "TunerServer", "Tuner"),
    leaders=("Scheduler",),
    worker_quorum="sole",
    container="mxnet",
    env_in_sidecars=True,
    port=("mxjob-port", 9091),
)
MPI_JOB_V1 = JobKind(
    name="MPIJob",
    replica_field="mpiReplicaSpecs",
    rendezvous=Rendezvous.MPI_KUBECTL,
    spec_fields=frozenset({"cleanPodPolicy"}),
    roles=("Launcher", WORKER),
    roles_ignore_case=False,
    single_roles=("Launcher",),
    required_roles={"Launcher": "the controller rejects the job and nothing starts"},
    default_workers=0,
    leaders=("Launcher",),
    never_exit=(WORKER,),
    container=None,
    unnumbered_roles=("Launcher",),
)
MPI_JOB_V2 = replace(
    MPI_JOB_V1,
    version="v2beta1",
    rendezvous=Rendezvous.MPI_SSH,
    spec_fields=frozenset({"runLauncherAsWorker"}),
    managers=("kubeflow.org/mpi-operator", MULTIKUEUE),
    restart_policies=("Never", "OnFailure"),
    batch_role="Launcher",
    shared_service=True,
    checks_run_policy=True,
    suspend_deletes_all_pods=False,
    gang_role=WORKER,
)
LEGACY_TF_JOB = JobKind(
    version="v1alpha1",
    name="TFJob",
    replica_field="replicaSpecs",
    rendezvous=Rendezvous.LEGACY_TF_CONFIG,
    spec_fields=frozenset({"terminationPolicy"}),
    roles=("MASTER", "WORKER", "PS"),
    roles_ignore_case=False,
    container="tensorflow",
    legacy=True,
)
FIRST_TF_JOB = replace(
    LEGACY_TF_JOB,
    group="tensorflow.org",
    name="TfJob",
    single_roles=("MASTER",),
    only_default_chief=True,
    template_optional=("PS",),
)

TRAINING_RUNTIME = Kind(group="trainer.kubeflow.org", version="v1alpha1", name="TrainingRuntime")
CLUSTER_TRAINING_RUNTIME = replace(TRAINING_RUNTIME, name="ClusterTrainingRuntime", namespaced=False)
TRAIN_JOB = replace(TRAINING_RUNTIME, name="TrainJob")
JOBSET = Kind(group="jobset.x-k8s.io", version="v1alpha2", name="JobSet")

CURRENT_JOBS = (TF_JOB, PYTORCH_JOB, XGBOOST_JOB, PADDLE_JOB, JAX_JOB, MX_JOB, MPI_JOB_V1, MPI_JOB_V2)
# The spelling changed between releases, independently of the group.
LEGACY_JOBS = (LEGACY_TF_JOB, FIRST_TF_JOB, replace(LEGACY_TF_JOB, name="TfJob"), replace(FIRST_TF_JOB, name="TFJob"))
JOBS = CURRENT_JOBS + LEGACY_JOBS
RUNTIMES = (TRAINING_RUNTIME, CLUSTER_TRAINING_RUNTIME)
KINDS: tuple[Kind, ...] = (*JOBS, *RUNTIMES, TRAIN_JOB, JOBSET)

_BY_NAME = {(kind.api_version, kind.name): kind for kind in KINDS}


def find_kind(api_version: object, name: object) -> Kind | None:
    if isinstance(api_version, str) and isinstance(name, str):
        return _BY_NAME.get((api_version, name))
    return None


def jobs_where(condition: Callable[[JobKind], object]) -> tuple[JobKind, ...]:
    return tuple(kind for kind in JOBS if condition(kind))
