from collections import Counter
from collections.abc import Iterator

from trainguard.context import Context
from trainguard.edits import Edit
from trainguard.mutations.mutation import ANNOTATIONS, Mutation
from trainguard.resources.kinds import JOBS
from trainguard.resources.operator.jobs import Job, Role
from trainguard.resources.operator.zero_roles import (
    REMOVED_ROLES,
    harm_without,
    removed_keys,
    returned_roles,
    zero_roles,
)
from trainguard.text import plain, quote

# Kueue ends a job whose roles differ from those of its prebuilt Workload. From 0.18 this is an annotation.
_PREBUILT_WORKLOAD = "kueue.x-k8s.io/prebuilt-workload-name"


def strip_zero_replicas(job: Job, context: Context[Job]) -> Iterator[Edit]:
    """Removes a role with `replicas: 0` wherever the rest of the job runs and can end.

    The controller creates and deletes pod 0 of such a role for as long as the job lives, or marks the job
    Succeeded before anything has run. Each removal draws a warning, and the roles are listed in the annotation
    `trainguard/removed-roles`. On an update, only roles that the stored job lacks are removed: those with 0
    replicas, and listed ones that come back with no count, as Helm 3 sends them.

    Fix: Leave unused roles out of the manifest.
    """
    old = context.old
    zeros, returned = zero_roles(job), returned_roles(job, old)
    if not (zeros or returned):
        return
    removed: set[Role] = set()
    if _PREBUILT_WORKLOAD not in job.metadata.labels and not job.metadata.annotation(_PREBUILT_WORKLOAD):
        if old is None:
            removed = {role for role, harm in zeros.items() if not harm}
        else:
            countless = [role for role in returned if role.written.replicas is None]
            rest = job.without([*zeros, *countless])
            removed = _reapplied(job, old, {role: harm_without(role, rest) for role in (*zeros, *countless)})

    # Last first, because removing an entry of a legacy list shifts those after it.
    for role in reversed(job.roles):
        if role in removed:
            why = "has 0 replicas; leave it out" if role in zeros else "came back with no count; set one to run it"
            yield Edit(role.path, changes_behaviour=True, notice=f"the role {quote(role.key)}, which {why}")

    is_back = {plain(role.key) for role in returned if role not in removed}
    if removed or is_back:
        earlier = [key for key in (removed_keys(old) if old else ()) if key not in is_back]
        now = [plain(role.key) for role in job.roles if role in removed]
        listed = ",".join([*earlier, *(Counter(now) - Counter(earlier)).elements()]) or None
        if listed != job.metadata.annotation(REMOVED_ROLES):
            yield Edit((*ANNOTATIONS, REMOVED_ROLES), listed)


def _reapplied(job: Job, old: Job, harms: dict[Role, str | None]) -> set[Role]:
    """Those of the roles that the stored job lacks. Removing one that it has would lose a live template."""
    surplus = Counter(role.name for role in job.roles) - Counter(role.name for role in old.roles)
    removed = set()
    for role, harm in harms.items():
        if surplus[role.name] > 0 and (not harm or harm == harm_without(role, old)):
            surplus[role.name] -= 1
            removed.add(role)
    return removed


STRIP_ZERO_REPLICAS = Mutation("strip-zero-replicas", JOBS, strip_zero_replicas)
