"""Whether a job can do without its zero roles. The mutation and the rule must agree on this."""

from trainguard.resources.kinds import WORKER
from trainguard.resources.operator.jobs import Job, Role
from trainguard.text import plain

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
