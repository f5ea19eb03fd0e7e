"""Changes to a stored job, including those through its /scale subresource."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.environment import stale_roles
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import CURRENT_JOBS, JOBS, SCALE, TRAIN_JOB, WORKER, jobs_where
from trainguard.resources.references import NotFound, Unread
from trainguard.resources.scales import Scale
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.registry import DENY, WARN, rule
from trainguard.text import plain

_SCALE_COUNT = at("spec", "replicas")


@rule("role-removed", DENY, *JOBS)
def role_removed(job: Job) -> Iterator[Problem]:
    """An update removes a role that has pods.

    Its pods and Services keep running, with nothing to manage them.

    Fix: Scale the role to 0 first, or suspend the job.
    """
    if job.old is None or not job.old.is_live:
        return
    kept = {role.name for role in job.roles}
    for role in job.old.roles:
        if role.name not in kept and role.count > 0 and role.gets_pods:
            message = f"removing {plain(role.key)} would orphan its pods; scale it to 0 first, or suspend the job"
            yield Problem(job.roles_at(), message)


@rule("scale-static", WARN, *jobs_where(lambda kind: kind.port))
def scale_static(job: Job) -> Iterator[Problem]:
    """An update changes the counts of a live job that cannot take on or lose members.

    The running pods keep their old TF_CONFIG, WORLD_SIZE or the like, and disagree with the new ones.

    Fix: Suspend and resume the job, or use `enableDynamicWorker` or `elasticPolicy` from the start.
    """
    old = job.old
    if old is None or not (old.is_live and job.is_live):
        return
    is_elastic = job.spec.elastic_policy and "elasticPolicy" in job.kind.spec_fields
    resized = [role for role in job.known_roles.values() if role.count != old.count(role.name)]
    if resized and not is_elastic and (stale := stale_roles(old, job)):
        options = {"enableDynamicWorker", "elasticPolicy"} & job.kind.spec_fields
        can_adapt = options and resized[0].name == WORKER and not job.spec.enable_dynamic_worker
        fix = "suspend and resume the job" + (f", or use {min(options)}" if can_adapt else "")
        variable = next(iter(stale.values()))[0]
        yield Problem(resized[0].at("replicas"), f"the running pods keep their old {variable}; {fix}")


@rule("managed-by-changed", DENY, *CURRENT_JOBS)
def managed_by_changed(job: Job) -> Iterator[Problem]:
    """An update changes `managedBy`.

    The job would run under two controllers, or none.

    Fix: Create a new job.
    """
    if job.old is not None:
        before, after = (j.run_policy.managed_by or job.kind.managers[0] for j in (job.old, job))
        # A job that no controller manages may be mended.
        if before != after and before in job.kind.managers:
            message = "cannot change, or the job would run under two controllers or none; create a new job"
            yield Problem(at("spec", "runPolicy", "managedBy"), message)


@rule("patches-changed-while-running", DENY, TRAIN_JOB)
def patches_changed_while_running(job: TrainJob) -> Iterator[Problem]:
    """An update changes the patches of a TrainJob that is suspended neither before nor after it.

    The running JobSet does not get the change, and Trainer refuses it.

    Fix: Suspend the TrainJob first.
    """
    old = job.old
    if old is None or old.spec.suspend or job.spec.suspend:
        return
    if [(p.targets, p.template) for p in old.patches] != [(p.targets, p.template) for p in job.patches]:
        message = "a running TrainJob does not take changes to its patches; suspend it first"
        yield Problem(at(*(job.patches or old.patches)[0].path[:2]), message)


@rule("scale-without-worker", DENY, SCALE)
def scale_without_worker(scale: Scale) -> Iterator[Problem]:
    """`/scale` is used on a job that has no role with the exact key `Worker`.

    Any count, 0 included, stores a Worker with no template, which crashes the operator. If the job cannot be
    read, this only warns.

    Fix: Apply a manifest with a whole Worker role.
    """
    job = scale.job
    if isinstance(job, Job) and not any(role.key == WORKER for role in job.roles):
        message = 'the job has no role with the exact key "Worker", and scaling it would crash the operator'
        yield Problem(_SCALE_COUNT, f"{message}; apply a manifest with a whole Worker role instead")
    elif isinstance(job, Unread | NotFound):
        reason = job.reason if isinstance(job, Unread) else "it was not found"
        message = f"the job was not checked for a Worker role, since {reason}"
        yield Problem(_SCALE_COUNT, message, only_warns=True)


@rule("scale-to-zero", DENY, SCALE)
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
