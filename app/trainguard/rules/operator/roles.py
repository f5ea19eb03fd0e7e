"""Which roles a job has, and how many replicas of each."""

from collections.abc import Iterator

from trainguard.context import Context
from trainguard.edits import Edit, FieldPath, move
from trainguard.findings import Problem
from trainguard.kube.names import has_label_characters
from trainguard.resources.jobs import Job, Role, zero_roles
from trainguard.resources.kinds import CURRENT_JOBS, JOBS, WORKER, jobs_where
from trainguard.rules.registry import DENY, rule
from trainguard.rules.wording import misspelling_of, repeats
from trainguard.text import listing, plain, quote, suggest


@rule("role-unknown", DENY, *JOBS, supersedes=("role-missing", "job-never-ends"))
def role_unknown(job: Job) -> Iterator[Problem]:
    """A role's name is not one that the kind has.

    The controller refuses the job or ignores the role. TFJob and MXJob start its pods but give them no part
    in the job's success, so there this only warns. MPIJob and the legacy kinds are case-sensitive.

    Fix: Rename the role.
    """
    for role in job.roles:
        if not role.is_known:
            runs = job.kind.unknown_roles_run
            result = "its pods start, but cannot end the job" if runs else "it is refused or ignored"
            message = f"{job.kind.name} has no role {quote(role.key)}: {result}"
            # An MPIJob runs without the role that it ignores.
            is_safe = not runs and (job.kind.container is not None or job.ending is None)
            message += f"; {suggest(role.key, job.kind.roles)}"
            yield Problem(role.at(), message, runs, _renaming(job, role), fix_is_safe=is_safe)


def _where_misspelt(job: Job, *names: str) -> FieldPath:
    """The role that was meant to be one of these. Without one, a place at which nothing is reported."""
    meant = (role.path for role in job.roles if not role.is_known and misspelling_of(role.key, names))
    return next(meant, (*job.roles_at().path, ""))


def _renaming(job: Job, role: Role) -> tuple[Edit, ...]:
    meant = misspelling_of(role.key, job.kind.roles)
    if meant is None or meant in job.known_roles:
        return ()
    return (
        Edit((*role.path, "tfReplicaType"), meant) if job.kind.legacy else move(role.path, (*role.path[:-1], meant)),
    )


@rule("role-twice", DENY, *JOBS)
def role_twice(job: Job) -> Iterator[Problem]:
    """Two roles have the same name, apart from letter case.

    One silently replaces the other. A legacy job keeps both, with clashing pod names, so there this only warns.

    Fix: Keep one of them.
    """
    for position, _ in repeats([role.name.lower() for role in job.roles]):
        role = job.roles[position]
        if role.gets_pods:
            message = f"the role {quote(role.name)} is given twice, and one hides the other; keep one"
            yield Problem(role.at(), message, only_warns=job.kind.legacy)


@rule("role-missing", DENY, *JOBS)
def role_missing(job: Job) -> Iterator[Problem]:
    """The job has no roles, or lacks one that it cannot run without.

    XGBoostJob needs a Master, MPIJob a Launcher, and MXJob a Worker. With no Worker, an `elasticPolicy` crashes
    the operator: always on a PyTorchJob, and on a PaddleJob if it sets neither bound.

    Fix: Add the role.
    """
    # A crash of the whole operator is worse than a panic over one job, and that is worse than an idle job.
    harm = 2 if job.elastic_reads_workers else 1 if job.roles and job.kind.panics_without_required_role else 0
    if not job.roles:
        message = f"the job has no roles, so nothing runs; add replicas of {listing(job.kind.roles)}"
        yield Problem(job.roles_at(), message, harm=harm)
        return
    for name, consequence in job.required_roles.items():
        if name not in job.known_roles:
            message = f"without a {name} role, {consequence}; add one"
            yield Problem(job.roles_at(), message, harm=harm, extent=_where_misspelt(job, name))


@rule("job-never-ends", DENY, *(kind for kind in CURRENT_JOBS if kind.worker_quorum and kind.leaders))
def job_never_ends(job: Job) -> Iterator[Problem]:
    """The job has no role whose success ends it.

    Its pods run, and hold their resources, until someone deletes the job. This only warns for a job with a deadline,
    which ends it as Failed. An MXJob that tunes has no such role to add, and is not judged.

    Fix: Add a role that can end the job, or correct a misspelt one.
    """
    if job.roles and job.ending is None and not job.is_tuning:
        workers = "a single Worker" if job.kind.worker_quorum == "sole" else WORKER
        found, needed = listing([role.key for role in job.roles]), ", ".join(job.kind.leaders)
        has_deadline = job.run_policy.active_deadline_seconds is not None
        result = "fails at its deadline" if has_deadline else "never succeeds"
        if has_deadline and job.clean_pod_policy in (None, "None"):
            result += " and its pods run on"
        message = f"none of {found} can end the job, so it {result}; it needs {needed} or {workers}"
        yield Problem(job.roles_at(), message, has_deadline, extent=_where_misspelt(job, *job.kind.leaders, WORKER))


@rule("two-chiefs", DENY, *jobs_where(lambda kind: kind.single_roles))
def two_chiefs(job: Job) -> Iterator[Problem]:
    """A role that leads the job has several replicas, or a TFJob has both a Chief and a Master.

    The framework accepts one leader, so the job is refused or its processes fail at start-up.

    Fix: Keep one leader, and add Workers for more replicas.
    """
    leaders = [role for role in job.roles if role.name in job.kind.single_roles and role.count > 0]
    for role in leaders:
        if role.count > 1:
            message = f"a job has one {role.name}, not {role.count}, or it cannot start; set 1 and add workers"
            yield Problem(role.at("replicas"), message)
        if role.name != leaders[0].name:
            message = f"a job has either a {leaders[0].name} or a {role.name}, or it cannot start; keep one"
            yield Problem(role.at(), message)


@rule("negative-replicas", DENY, *JOBS)
def negative_replicas(job: Job) -> Iterator[Problem]:
    """A role's count is below zero.

    The controller panics on every attempt to start the job.

    Fix: Set 1 or more, or remove the role.
    """
    for role in job.roles:
        if role.count < 0:
            message = f"{role.count} replicas make the controller panic; set 1 or more, or remove the role"
            yield Problem(role.at("replicas"), message)


@rule("zero-replicas", DENY, *JOBS)
def zero_replicas(job: Job, context: Context[Job]) -> Iterator[Problem]:
    """A role with `replicas: 0` is still in the job.

    It is denied when the job cannot do without it, or when it is the role that ends the job, which is then
    Succeeded before anything has run. Otherwise this only warns: the role was kept because it is live, the job
    has a prebuilt Kueue Workload, or `strip-zero-replicas` did not run.

    Fix: Give the role replicas, or remove it.
    """
    for role, harm in zero_roles(job).items():
        place, name = role.at("replicas"), plain(role.key)
        is_stored = context.old is not None and role.name in context.old.known_roles
        if harm and not is_stored:
            yield Problem(place, f"{name} has 0 replicas, and without it {harm}; set 1 or more")
        elif job.ending and (job.ending.role is role or _any_role_ends(job)):
            result = "never ends" if job.kind.legacy else "is Succeeded at once, without training"
            yield Problem(place, f"{name} has 0 replicas, so the job {result}; set 1 or more")
        elif is_stored:
            message = f"{name} is scaled to 0, which deletes its pods; it is kept so that you can scale it back"
            yield Problem(place, message, only_warns=True)
        elif not job.is_flytes:
            churn = "the controller keeps creating and deleting its pod 0" if job.kind.port else "it does nothing"
            yield Problem(place, f"{name} has 0 replicas, so {churn}; remove the role", only_warns=True)


def _any_role_ends(job: Job) -> bool:
    """Beside a sole worker, the controller takes any role with no unfinished pods for the job's success."""
    return job.kind.worker_quorum == "sole" and job.ending is not None and job.ending.role.name == WORKER


@rule("role-name-invalid", DENY, *jobs_where(lambda kind: kind.unknown_roles_run), supersedes=("role-unknown",))
def role_name_invalid(job: Job) -> Iterator[Problem]:
    """An extra role's name cannot be part of a pod's name.

    The role's pods are refused, which stalls the whole job.

    Fix: Use only letters, digits and hyphens.
    """
    for role in job.roles:
        if not role.is_known and not has_label_characters(role.name.lower()):
            message = f"{quote(role.key)} cannot be part of a pod's name; use only letters, digits and hyphens"
            yield Problem(role.at(), message)
