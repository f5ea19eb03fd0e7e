"""The plan of a JobSet."""

from collections.abc import Callable
from functools import partial

from trainguard.preview.launches import launches_of
from trainguard.preview.plans import Group, Plan, retried_exits, written_command
from trainguard.resources.jobset.jobsets import JobSet, Step
from trainguard.resources.kube.environment import Environment
from trainguard.resources.processes.variables import COMPLETION_INDEX


def plan_jobset(jobset: JobSet) -> Plan:
    groups = [step_group(jobset, step, partial(_environment, step), written_command(step)) for step in jobset.steps]
    is_distributed = any(sum(max(step.count, 0) for step in stage) > 1 for stage in jobset.stages)
    return plan_of_steps(jobset, "JobSet", groups, is_distributed)


def _environment(step: Step, index: int) -> Environment:
    return {COMPLETION_INDEX: str(index)} if step.is_indexed else {}


def plan_of_steps(
    jobset: JobSet, kind: str, groups: list[Group], is_distributed: bool, deadline: int | None = None
) -> Plan:
    policy, network = jobset.jobset_spec.success_policy, jobset.jobset_spec.network
    targets = list(policy.target_replicated_jobs or jobset.steps_by_name)
    quorum = "any" if policy.operator == "Any" else "all"
    ending = f"The job succeeds when {'any' if quorum == 'any' else 'every'} Job of {', '.join(targets)} completes."
    if deadline:
        ending += f" It fails after {deadline} s."
    return Plan(
        groups,
        distributed=is_distributed,
        termination={quorum: ",".join(targets)},
        ending=ending,
        clean_up=f"Jobs that still run when the {kind} ends are deleted. Finished pods stay.",
        launches=launches_of(jobset),
        shared_services=[network.subdomain or jobset.name] if network.enable_dns_hostnames else [],
    )


def step_group(
    jobset: JobSet, step: Step, environment: Callable[[int], Environment], command: tuple[str, ...]
) -> Group:
    """`environment` takes a pod's index within its Job."""
    policy, size = step.spec.restart_policy or "OnFailure", max(step.parallelism, 1)
    return Group(
        step,
        # The host name. The pod's own name has a random suffix too.
        pod_name=lambda number: f"{jobset.name}-{step.name}-{number // size}-{number % size}",
        environment=lambda number: environment(number % size),
        restart_policy=policy,
        retries=retried_exits(step, policy),
        command=command,
    )
