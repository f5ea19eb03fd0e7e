"""TFJob and its siblings: roles with their defaults applied, what ends the job, its zero roles, and /scale."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from trainguard.findings import Location, at
from trainguard.kube.pods import NO_TEMPLATE
from trainguard.kube.views import MAX_POD_SETS, NO_METADATA, Int32, Metadata, View, require_at_most
from trainguard.resources.job_spec import Chief, JobView, ReplicaSpec, RunPolicy
from trainguard.resources.kinds import TF_JOB, WORKER, JobKind, Rendezvous
from trainguard.resources.references import Reference
from trainguard.resources.replicas import Replicas, Replicated
from trainguard.text import plain

DEFAULT_CHIEF = Chief("MASTER", 0)
LEGACY_NAME_LENGTH = 40
_NO_RUN_POLICY = RunPolicy()
_GANG_SCHEDULERS = ("volcano", "scheduler-plugins-scheduler")


class Role(Replicas):
    """`key` is the role as written, and `name` is the controller's spelling of it."""

    def __init__(self, kind: JobKind, position: str | int, written: ReplicaSpec, before: "Role | None" = None) -> None:
        """It shares an equal template with the role `before` it, so that what is done for one serves both."""
        self.written = written
        self.key = name = position if isinstance(position, str) else written.tf_replica_type or "MASTER"
        if name not in kind.roles and kind.roles_ignore_case:
            lower_case = name.lower()
            name = next((role for role in kind.roles if role.lower() == lower_case), name)
        count = written.replicas
        if count is None:
            count = kind.default_workers if name == WORKER else 1
        path = ("spec", kind.replica_field, position)
        template = before.template if before and before.template == written.template else written.template
        super().__init__(name, count, template or NO_TEMPLATE, kind.container, path)
        self.required_container = kind.container
        self.is_known = name in kind.roles
        self.gets_pods = self.is_known or kind.unknown_roles_run
        self.made_by_batch_job = name == kind.batch_role
        if kind.legacy:
            self.restart_policy = self.pod.restart_policy or "OnFailure"
        else:
            default = "OnFailure" if self.made_by_batch_job else kind.default_restart
            self.restart_policy = written.restart_policy or default

    def is_copy_of(self, other: "Role") -> bool:
        return self.template is other.template and self.restart_policy == other.restart_policy


class SuccessCondition(NamedTuple):
    """Whose success is the job's: one pod of the role, all of them, or any."""

    role: Role
    quorum: Literal["chief", "all", "any"]
    replica_index: int = 0

    def as_policy(self) -> dict[str, object]:
        if self.quorum == "chief":
            return {"chief": {"replicaName": self.role.name, "replicaIndex": self.replica_index}}
        return {self.quorum: self.role.name}


class Job(Replicated):
    def __init__(self, kind: JobKind, view: JobView, namespace: str, roles: Sequence[Role]) -> None:
        super().__init__(view.metadata, view.status, roles)
        self.kind = kind
        self.view = view
        self.spec = view.spec
        self.run_policy = view.spec.run_policy or _NO_RUN_POLICY
        self.namespace = namespace
        self.roles = roles
        self.known_roles = {role.name: role for role in roles if role.is_known}
        self.is_suspended = self.run_policy.suspend
        self.managed_by = self.run_policy.managed_by
        self.elastic = self.spec.elastic_policy if "elasticPolicy" in kind.spec_fields else None
        self.torch_elastic = self.elastic if kind.rendezvous is Rendezvous.TORCH else None
        self.ending = self._find_ending()

    @classmethod
    def of(cls, kind: JobKind, view: JobView, namespace: str) -> "Job":
        written = view.spec.roles
        require_at_most(MAX_POD_SETS, len(written), "roles")
        entries = written.items() if isinstance(written, dict) else enumerate(written)
        roles: list[Role] = []
        for position, spec in entries:
            roles.append(Role(kind, position, spec, roles[-1] if roles else None))
        return cls(kind, view, namespace or view.metadata.namespace or "default", roles)

    def without(self, removed: Collection[Role]) -> "Job":
        gone = set(removed)
        return Job(self.kind, self.view, self.namespace, [role for role in self.roles if role not in gone])

    def with_workers(self, count: int) -> "Job":
        """After a write to /scale."""
        scaled = [
            Role(self.kind, r.key, replace(r.written, replicas=count)) if r.key == WORKER else r for r in self.roles
        ]
        return Job(self.kind, self.view, self.namespace, scaled)

    @property
    def elastic_range(self) -> tuple[int, int]:
        """Each bound defaults to the other, and both to the number of workers."""
        written = (self.elastic.min_replicas, self.elastic.max_replicas) if self.elastic else ()
        bounds = [bound for bound in written if bound is not None] or [self.count(WORKER)]
        return bounds[0], bounds[-1]

    def count(self, role_name: str) -> int:
        role = self.known_roles.get(role_name)
        return max(role.count, 0) if role else 0

    def roles_at(self) -> Location:
        return at("spec", self.kind.replica_field)

    def pod_name(self, role_name: str, index: int) -> str:
        if self.kind.legacy:
            return f"{self.name[:LEGACY_NAME_LENGTH]}-{role_name.lower()}-{self.spec.runtime_id or 'xxxx'}-{index}"
        if role_name in self.kind.unnumbered_roles:
            return f"{self.name}-{role_name.lower()}"
        return f"{self.name}-{role_name.lower()}-{index}"

    @property
    def chief(self) -> Chief | None:
        """A legacy job's chief, or None if its policy names none."""
        policy = self.spec.termination_policy
        return DEFAULT_CHIEF if policy is None else policy.chief

    @property
    def clean_pod_policy(self) -> str | None:
        if self.run_policy.clean_pod_policy is None and "cleanPodPolicy" in self.kind.spec_fields:
            return self.spec.clean_pod_policy
        return self.run_policy.clean_pod_policy

    @property
    def is_tuning(self) -> bool:
        return any(map(self.count, self.kind.tuner_roles))

    @property
    def elastic_reads_workers(self) -> bool:
        """PyTorchJob's elasticPolicy always reads the Worker role, and PaddleJob's does to default its bounds."""
        policy = self.elastic
        has_no_bounds = policy is not None and policy.min_replicas is None and policy.max_replicas is None
        return self.torch_elastic is not None or has_no_bounds

    @property
    def is_gang(self) -> bool:
        """Whether the manifest shows gang scheduling. An operator's flag can turn it on unseen."""
        has_policy = self.run_policy.scheduling_policy is not None
        return has_policy or any(role.pod.scheduler_name in _GANG_SCHEDULERS for role in self.roles)

    @property
    def gang_lacks_role(self) -> bool:
        """Whether mpi-operator 0.4 to 0.6 would add up the resources of a role that is not there."""
        if self.kind.gang_role is None or self.kind.gang_role in self.known_roles or not self.is_gang:
            return False
        policy = self.run_policy.scheduling_policy
        return policy is None or (policy.min_resources is None and policy.min_available != 0)

    @property
    def required_roles(self) -> Mapping[str, str]:
        """Each role that this job cannot do without, and what happens if it is missing."""
        if self.elastic_reads_workers:
            return {WORKER: "elasticPolicy crashes the operator for every user"}
        return {} if self.kind.required_roles and self.is_tuning else self.kind.required_roles

    @property
    def lacks_torch_master(self) -> bool:
        """Whether several PyTorch workers would get no address at which to meet."""
        return (
            self.kind.rendezvous is Rendezvous.TORCH
            and not self.torch_elastic
            and "Master" not in self.known_roles
            and self.count(WORKER) > 1
        )

    @property
    def is_flytes(self) -> bool:
        """Flyte's TensorFlow plugin writes every role, and up to flyteplugins 1.0.31 panics if one has gone."""
        return self.kind is TF_JOB and any(
            o.api_version.startswith("flyte.lyft.com/") for o in self.metadata.owner_references
        )

    @property
    def is_live(self) -> bool:
        """Whether the job may have running pods."""
        return not (self.is_suspended or self.status.is_finished)

    def _find_ending(self) -> SuccessCondition | None:
        kind = self.kind
        if kind.legacy:
            chief = self.chief or Chief()
            role = self.known_roles.get(chief.replica_name)
            return SuccessCondition(role, "chief", chief.replica_index) if role else None
        for name in kind.leaders:
            if role := self.known_roles.get(name):
                return SuccessCondition(role, "chief" if role.count <= 1 else "all")
        workers = self.known_roles.get(WORKER)
        if workers is None or kind.worker_quorum is None:
            return None
        if kind.worker_quorum == "sole":
            others = (name for name in kind.roles if name != WORKER and name not in kind.tuner_roles)
            return (
                SuccessCondition(workers, "chief") if workers.count == 1 and not any(map(self.count, others)) else None
            )
        if self.torch_elastic:
            return SuccessCondition(workers, "any")
        if self.spec.success_policy == "AllWorkers":
            return SuccessCondition(workers, "all")
        return SuccessCondition(workers, kind.worker_quorum)


REMOVED_ROLES = "trainguard/removed-roles"


def removed_keys(job: Job) -> list[str]:
    """The roles that the job's annotation lists as removed."""
    return [key for key in (job.metadata.annotation(REMOVED_ROLES) or "").split(",") if key]


def returned_roles(job: Job, old: Job | None) -> list[Role]:
    """The roles that were removed from the stored job, and that this update has again.

    A client that sends only what changed, as Helm 3 does, brings such a role back in part. A legacy job's roles
    are a list, which is always sent whole.
    """
    if old is None or job.kind.legacy or not (listed := set(removed_keys(old))):
        return []
    stored = {role.name for role in old.roles}
    return [role for role in job.roles if plain(role.key) in listed and role.name not in stored]


def zero_roles(job: Job) -> dict[Role, str | None]:
    """Each role with a literal `replicas: 0`, and what would go wrong without it, if anything."""
    zeros = [role for role in job.roles if role.written.replicas == 0]
    if not zeros:
        return {}
    rest = job.without(zeros)
    return {role: harm_without(role, rest) for role in zeros}


def harm_without(role: Role, rest: Job) -> str | None:
    if not rest.roles:
        return "no role has any replicas, so nothing runs"
    if role.name in rest.known_roles:
        return None
    if role.name in rest.required_roles:
        return rest.required_roles[role.name]
    if role.name == rest.kind.gang_role and rest.gang_lacks_role:
        return "gang scheduling crashes mpi-operator 0.4 to 0.6"
    if role.name in rest.kind.leaders and rest.lacks_torch_master:
        return "the workers get no MASTER_ADDR, RANK or WORLD_SIZE"
    if rest.ending is None and not rest.is_tuning and _could_end(role, rest):
        return "no role is left that can end the job"
    return None


def _could_end(role: Role, job: Job) -> bool:
    if job.kind.legacy:
        return job.chief is not None and role.name == job.chief.replica_name
    return role.name in job.kind.leaders or (role.name == WORKER and job.kind.worker_quorum is not None)


class ScaleSpec(View, frozen=True):
    replicas: Int32 = 0


class ScaleView(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: ScaleSpec = ScaleSpec()


class Scale:
    """A write to a job's /scale, which sets the count of the role with the exact key `Worker`."""

    def __init__(self, kind: JobKind, view: ScaleView, old: ScaleView, namespace: str) -> None:
        self.kind = kind
        self.metadata = view.metadata
        self.replicas = view.spec.replicas
        self.old_replicas = old.spec.replicas
        self.reference = Reference(kind, namespace or view.metadata.namespace, view.metadata.name)
