"""Changes to a stored job, by an update or through /scale."""

from collections.abc import Iterator

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.resources.jobs import Job, Scale, returned_roles
from trainguard.resources.kinds import CURRENT_JOBS, JOBS, WORKER, jobs_where
from trainguard.resources.references import NotFound, Unread
from trainguard.rules.registry import DENY, WARN, Update, rule
from trainguard.text import plain
from trainguard.workloads.variables import stale_roles


@rule("role-removed", DENY, *JOBS, node=Update)
def role_removed(job: Job, old: Job) -> Iterator[Problem]:
    """An update removes a role that has pods.

    Its pods and Services keep running, with nothing to manage them. An update that also suspends the job may
    remove it, since that deletes all the job's pods, except on an MPIJob v2beta1.

    Fix: Scale the role to 0 first, or suspend the job.
    """
    if not old.is_live or (job.is_suspended and job.kind.suspend_deletes_all_pods):
        return
    kept = {role.name for role in job.roles}
    for role in old.roles:
        if role.name not in kept and role.count > 0 and role.gets_pods:
            message = f"removing {plain(role.key)} would orphan its pods; scale it to 0 first, or suspend the job"
            yield Problem(job.roles_at(), message)


@rule("removed-role-returned", DENY, *CURRENT_JOBS, node=Update)
def removed_role_returned(job: Job, old: Job) -> Iterator[Problem]:
    """An update gives replicas to a role that was removed for having none.

    A client that sends only what changed, as Helm 3 does, leaves out the rest of the role. With no containers it
    would crash the operator, and is denied. With some it may still lack other fields, which only warns.

    Fix: Send the whole role: use `kubectl apply`, Helm 4 or `helm upgrade --force`.
    """
    for role in returned_roles(job, old):
        if role.count <= 0:
            continue
        removed = f"{plain(role.key)} was removed for having 0 replicas"
        if not role.pod.containers:
            message = f"{removed}, so this update has no template for it; send the whole role (helm upgrade --force)"
            yield Problem(role.at(), message)
        elif role.written.replicas is not None:
            message = f"{removed}, and a client that sends only changes (Helm 3) restores it in part; check its fields"
            yield Problem(role.at(), message, only_warns=True)


@rule("scale-static", WARN, *jobs_where(lambda kind: kind.port), node=Update)
def scale_static(job: Job, old: Job) -> Iterator[Problem]:
    """An update changes the counts of a live job that cannot take on or lose members.

    The running pods keep their old TF_CONFIG, WORLD_SIZE or the like, and disagree with the new ones.

    Fix: Suspend and resume the job, or use `enableDynamicWorker` or `elasticPolicy` from the start.
    """
    if not (old.is_live and job.is_live):
        return
    resized = [role for role in job.known_roles.values() if role.count != old.count(role.name)]
    if resized and not job.elastic and (stale := stale_roles(old, job)):
        options = {"enableDynamicWorker", "elasticPolicy"} & job.kind.spec_fields
        can_adapt = options and resized[0].name == WORKER and not job.spec.enable_dynamic_worker
        fix = "suspend and resume the job" + (f", or use {min(options)}" if can_adapt else "")
        variable = next(iter(stale.values()))[0]
        yield Problem(resized[0].at("replicas"), f"the running pods keep their old {variable}; {fix}")


@rule("managed-by-changed", DENY, *CURRENT_JOBS, node=Update)
def managed_by_changed(job: Job, old: Job) -> Iterator[Problem]:
    """An update changes `managedBy`.

    The job would run under two controllers, or none.

    Fix: Create a new job.
    """
    before, after = (j.run_policy.managed_by or job.kind.managers[0] for j in (old, job))
    # A job that no controller manages may be corrected.
    if before != after and before in job.kind.managers:
        message = "cannot change, or the job would run under two controllers or none; create a new job"
        yield Problem(at("spec", "runPolicy", "managedBy"), message)


_SCALE_COUNT = at("spec", "replicas")


@rule("scale-without-worker", DENY, Scale)
def scale_without_worker(scale: Scale, context: Context[Scale]) -> Iterator[Problem]:
    """`/scale` is used on a job that has no role with the exact key `Worker`.

    Any count, 0 included, stores a Worker with no template, which crashes the operator. If the job cannot be
    read, this only warns.

    Fix: Apply a manifest with a whole Worker role.
    """
    job = context.referenced if scale.old_replicas <= 0 else None
    if isinstance(job, Job) and not any(role.key == WORKER for role in job.roles):
        message = 'the job has no role with the exact key "Worker", and scaling it would crash the operator'
        yield Problem(_SCALE_COUNT, f"{message}; apply a manifest with a whole Worker role instead")
    elif isinstance(job, Unread | NotFound):
        reason = job.reason if isinstance(job, Unread) else "it was not found"
        message = f"the job was not checked for a Worker role, since {reason}"
        yield Problem(_SCALE_COUNT, message, only_warns=True)


@rule("scale-to-zero", DENY, Scale)
def scale_to_zero(scale: Scale) -> Iterator[Problem]:
    """`/scale` takes a job's workers to zero.

    Unless it has a Master, the job is Succeeded without finishing. JAXJob never has one, and is denied. For
    the other kinds the job is not read, so this only warns.

    Fix: Suspend the job instead.
    """
    if scale.replicas <= 0 < scale.old_replicas:
        may_run = bool(scale.kind.leaders)
        result = "a job without a Master" if may_run else "the job"
        message = f"with 0 Worker replicas, {result} is Succeeded without finishing; suspend it instead"
        yield Problem(_SCALE_COUNT, message, only_warns=may_run)
