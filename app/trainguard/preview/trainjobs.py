"""The plan of a TrainJob with its runtime."""

from trainguard.preview.plans import Group, Plan, retried_exits
from trainguard.resources.trainer.environment import step_command, step_environment
from trainguard.resources.trainer.resolved import ResolvedStep, ResolvedTrainJob
from trainguard.resources.trainer.runtimes import NODE


def plan_trainjob(resolved: ResolvedTrainJob) -> Plan:
    policy, network = resolved.jobset_spec.success_policy, resolved.jobset_spec.network
    targets = list(policy.target_replicated_jobs or resolved.steps_by_name)
    quorum = "any" if policy.operator == "Any" else "all"
    ending = f"The job succeeds when {'any' if quorum == 'any' else 'every'} Job of {', '.join(targets)} completes."
    if deadline := resolved.job.spec.active_deadline_seconds:
        ending += f" It fails after {deadline} s."
    trainers = [step for step in resolved.steps if step is resolved.trainer_step or step.name == NODE]
    return Plan(
        [_group(resolved, step) for step in resolved.steps],
        distributed=sum(step.count for step in trainers) > 1,
        termination={quorum: ",".join(targets)},
        ending=ending,
        clean_up="Jobs that still run when the TrainJob ends are deleted. Finished pods stay.",
        shared_services=[network.subdomain or resolved.name] if network.enable_dns_hostnames else [],
    )


def _group(resolved: ResolvedTrainJob, step: ResolvedStep) -> Group:
    policy, size = step.spec.restart_policy or "OnFailure", max(step.parallelism, 1)
    return Group(
        step,
        # The host name. The pod's own name has a random suffix too.
        pod_name=lambda number: f"{resolved.name}-{step.name}-{number // size}-{number % size}",
        environment=lambda number: step_environment(resolved, step, number % size),
        restart_policy=policy,
        retries=retried_exits(step, policy),
        command=step_command(resolved, step),
    )
