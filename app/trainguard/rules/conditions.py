"""Conditions for `when=`. Each spares several rules a job that does not use the fields they read."""

from trainguard.resources.operator.jobs import Job
from trainguard.resources.workloads import Workload


def has_unknown_or_repeated_role(job: Job, _: object) -> bool:
    return len(job.known_roles) < len(job.roles)


def has_success_policy(job: Job, _: object) -> bool:
    return job.spec.success_policy != ""


def has_run_options(job: Job, _: object) -> bool:
    """Besides `cleanPodPolicy`, which every job gets."""
    policy = job.run_policy
    limits = (policy.backoff_limit, policy.active_deadline_seconds, policy.ttl_seconds_after_finished)
    return limits != (None, None, None) or policy.scheduling_policy is not None or policy.managed_by is not None


def has_pod_options(workload: Workload, _: object) -> bool:
    for pods in workload.pod_sets:
        spec = pods.spec
        is_placed = spec.affinity or spec.topology_spread_constraints or spec.tolerations
        has_resources = spec.resources.limits or spec.resources.requests
        if is_placed or has_resources or spec.host_network or spec.dns_policy or spec.service_account_name:
            return True
    return False


def has_container_options(workload: Workload, _: object) -> bool:
    for pods, container in workload.containers:
        has_probe = container.liveness_probe or container.readiness_probe or container.startup_probe
        has_requests = container.resources.requests or pods.replaced_resources
        if has_probe or has_requests or container.ports or container.image_pull_policy:
            return True
    return False
