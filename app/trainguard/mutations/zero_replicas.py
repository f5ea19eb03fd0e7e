from collections import Counter
from collections.abc import Iterator

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.mutations.mutation import ANNOTATIONS, Mutation
from trainguard.resources.kinds import JOBS
from trainguard.resources.operator.jobs import Job, Role
from trainguard.resources.operator.zero_roles import harm_without, zero_roles
from trainguard.text import plain, quote

REMOVED_ROLES = "trainguard/removed-roles"
# Kueue ends a job whose roles differ from those of its prebuilt Workload.
_PREBUILT_WORKLOAD = "kueue.x-k8s.io/prebuilt-workload-name"


def strip_zero_replicas(job: Job, context: Context[Job]) -> Iterator[Edit]:
    """Removes a role with `replicas: 0` wherever the rest of the job runs and can end.

    The controller creates and deletes pod 0 of such a role for as long as the job lives, or marks the job
    Succeeded before anything has run. Each removal draws a warning, and on creation the roles are listed in
    the annotation `trainguard/removed-roles`. On an update, only roles that the stored job lacks are removed.

    Fix: Leave unused roles out of the manifest.
    """
    zeros = zero_roles(job)
    if not zeros or _PREBUILT_WORKLOAD in job.metadata.labels:
        return
    removed = _reapplied(job, context.old, zeros) if context.old else [r for r, harm in zeros.items() if not harm]
    # Last first, because removing an entry of a legacy list shifts those after it.
    for role in reversed(removed):
        yield Edit(
            role.path, changes_behaviour=True, notice=f"the role {quote(role.key)}, which has 0 replicas; leave it out"
        )
    listed = ",".join(plain(role.key) for role in removed)
    may_record = context.old is None or context.old.metadata.annotation(REMOVED_ROLES) == listed
    if removed and may_record and job.metadata.annotation(REMOVED_ROLES) != listed:
        yield Edit((*ANNOTATIONS, REMOVED_ROLES), listed)


def _reapplied(job: Job, old: Job, zeros: dict[Role, str | None]) -> list[Role]:
    """The zero roles that the stored job lacks. Removing one that it has would lose a live template."""
    surplus = Counter(role.name for role in job.roles) - Counter(role.name for role in old.roles)
    removed = []
    for role, harm in zeros.items():
        if surplus[role.name] > 0 and (not harm or harm == harm_without(role, old)):
            surplus[role.name] -= 1
            removed.append(role)
    return removed


STRIP_ZERO_REPLICAS = Mutation("strip-zero-replicas", JOBS, strip_zero_replicas)
