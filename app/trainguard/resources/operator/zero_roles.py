"""Whether a job can do without its zero roles. The mutation and the rule must agree on this."""

from trainguard.resources.kinds import WORKER
from trainguard.resources.operator.jobs import Job, Role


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
    if role.name in rest.kind.leaders and rest.lacks_torch_master:
        return "the workers get no MASTER_ADDR, RANK or WORLD_SIZE"
    if rest.ending is None and not rest.is_tuning and _could_end(role, rest):
        return "no role is left that can end the job"
    return None


def _could_end(role: Role, job: Job) -> bool:
    if job.kind.legacy:
        return job.chief is not None and role.name == job.chief.replica_name
    return role.name in job.kind.leaders or (role.name == WORKER and job.kind.worker_quorum is not None)
