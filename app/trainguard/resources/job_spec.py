"""The view of a job. One set of fields serves all kinds; only the field that holds the roles differs."""

from functools import cache
from typing import Any, cast

from msgspec import defstruct, field

from trainguard.kube.pods import PodTemplate
from trainguard.kube.views import NO_METADATA, Empty, Int32, Int64, Metadata, Status, View
from trainguard.resources.kinds import JobKind

RUN_POLICY = ("spec", "runPolicy")


class ReplicaSpec(View, frozen=True):
    replicas: Int32 | None = None
    restart_policy: str = ""
    template: PodTemplate | None = None
    tf_replica_type: str = ""
    tf_port: Int32 = 2222


class SchedulingPolicy(View, frozen=True):
    min_available: Int32 | None = None
    min_resources: Empty | None = None
    priority_class: str = ""


class RunPolicy(View, frozen=True):
    clean_pod_policy: str | None = None
    ttl_seconds_after_finished: Int32 | None = None
    active_deadline_seconds: Int64 | None = None
    backoff_limit: Int32 | None = None
    scheduling_policy: SchedulingPolicy | None = None
    suspend: bool = False
    managed_by: str | None = None

    def termination_fields(self) -> dict[str, str | int | None]:
        return {
            "cleanPodPolicy": self.clean_pod_policy,
            "ttlSecondsAfterFinished": self.ttl_seconds_after_finished,
            "activeDeadlineSeconds": self.active_deadline_seconds,
            "backoffLimit": self.backoff_limit,
        }


class RendezvousSetting(View, frozen=True):
    key: str = ""
    value: str = ""


class ElasticPolicy(View, frozen=True):
    min_replicas: Int32 | None = None
    max_replicas: Int32 | None = None
    max_restarts: Int32 | None = None
    n_proc_per_node: Int32 | None = None
    rdzv_backend: str | None = None
    rdzv_host: str | None = None
    rdzv_port: Int32 | None = None
    rdzv_id: str | None = None
    rdzv_conf: tuple[RendezvousSetting, ...] | None = None
    standalone: bool = False
    metrics: tuple[Empty, ...] = ()


class Chief(View, frozen=True, omit_defaults=False):
    replica_name: str = ""
    replica_index: Int64 = 0


class TerminationPolicy(View, frozen=True):
    chief: Chief | None = None


class JobSpec(View, frozen=True):
    roles: dict[str, ReplicaSpec] | tuple[ReplicaSpec, ...] = ()
    run_policy: RunPolicy | None = None
    success_policy: str = ""
    enable_dynamic_worker: bool = False
    elastic_policy: ElasticPolicy | None = None
    nproc_per_node: str | None = None
    slots_per_worker: Int32 = 1
    main_container: str = ""
    mpi_implementation: str = ""
    ssh_auth_mount_path: str = ""
    launcher_creation_policy: str = ""
    run_launcher_as_worker: bool = False
    termination_policy: TerminationPolicy | None = None
    runtime_id: str = ""
    clean_pod_policy: str | None = None
    # These belong under runPolicy, and are read only to say so.
    backoff_limit: Any = None
    active_deadline_seconds: Any = None
    ttl_seconds_after_finished: Any = None
    scheduling_policy: Any = None
    suspend: Any = None


class JobView(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: JobSpec = JobSpec()
    status: Status = Status()


@cache
def job_view(kind: JobKind) -> type[JobView]:
    roles: Any = tuple[ReplicaSpec, ...] if kind.legacy else dict[str, ReplicaSpec]
    default = field(default_factory=tuple if kind.legacy else dict, name=kind.replica_field)
    spec = defstruct("JobSpec", [("roles", roles, default)], bases=(JobSpec,))
    return cast(type[JobView], defstruct("JobView", [("spec", spec, field(default_factory=spec))], bases=(JobView,)))
