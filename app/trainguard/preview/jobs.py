"""The plan of a job."""

from functools import partial

from trainguard.preview.launches import launches_of
from trainguard.preview.plans import Changes, Group, Plan, Run, retried_exits, written_command
from trainguard.resources.operator.environment import Pod, is_distributed, stale_roles
from trainguard.resources.operator.jobs import Job, Role

_CLEAN_UP = {
    "None": "No pod is deleted when the job ends, so any that still run keep their resources.",
    "Running": "Pods that still run when the job ends are deleted, with their logs.",
    "All": "All pods are deleted when the job ends, with their logs.",
}


def plan_job(job: Job, cluster_domain: str = "", old: Job | None = None) -> Plan:
    groups = _groups(job, cluster_domain)
    return Plan(
        list(groups.values()),
        distributed=is_distributed(job),
        termination=job.ending.as_policy() if job.ending else None,
        ending=_ending(job),
        clean_up=_clean_up(job),
        launches=launches_of(job),
        shared_services=[job.name] if job.kind.shared_service else [],
        changes=_changes(old, job, groups, cluster_domain) if old else None,
    )


def _groups(job: Job, cluster_domain: str) -> dict[str, Group]:
    roles = [role for role in job.roles if role.gets_pods]
    return {role.name: _group(job, role, cluster_domain) for role in sorted(roles, key=lambda r: r.name.lower())}


def _group(job: Job, role: Role, cluster_domain: str) -> Group:
    policy = role.restart_policy
    return Group(
        role,
        pod_name=partial(job.pod_name, role.name),
        environment=lambda number: Pod(job, role, number, cluster_domain).environment(),
        restart_policy="Never" if policy == "ExitCode" else policy,
        retries=retried_exits(role, policy),
        command=written_command(role),
        has_services=job.kind.service_per_pod,
    )


def _ending(job: Job) -> str:
    if job.ending is None:
        return "No role can end the job."
    role, quorum, index = job.ending
    who = (
        job.pod_name(role.name, index) if quorum == "chief" else f"{'every' if quorum == 'all' else 'any'} {role.name}"
    )
    limits = job.run_policy
    sentences = [f"The job succeeds when {who} exits with 0."]
    if limits.backoff_limit is not None:
        sentences.append(f"Its backoffLimit is {limits.backoff_limit}.")
    if limits.active_deadline_seconds is not None:
        sentences.append(f"It fails after {limits.active_deadline_seconds} s.")
    return " ".join(sentences)


def _clean_up(job: Job) -> str:
    if job.kind.legacy:
        return "Legacy jobs have no clean-up setting."
    text = _CLEAN_UP.get(job.clean_pod_policy or "None", _CLEAN_UP["All"])
    ttl = job.run_policy.ttl_seconds_after_finished
    return text if ttl is None else f"{text} The job itself is deleted {ttl} s later."


def _changes(old: Job, new: Job, groups: dict[str, Group], cluster_domain: str) -> Changes:
    old_groups = _groups(old, cluster_domain)
    stale = stale_roles(old, new) if old.is_live and new.is_live else {}
    return Changes(
        added=_beyond(groups, old_groups),
        deleted=_beyond(old_groups, groups),
        stale=[
            (Run(groups[role.name], range(min(role.count, old.count(role.name)))), names)
            for role, names in stale.items()
        ],
    )


def _beyond(groups: dict[str, Group], others: dict[str, Group]) -> list[Run]:
    runs = (Run(g, range(others[name].count if name in others else 0, g.count)) for name, g in groups.items())
    return [run for run in runs if run.numbers]
