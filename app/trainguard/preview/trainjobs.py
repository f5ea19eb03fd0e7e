"""The plan of a TrainJob with its runtime."""

from functools import partial

from trainguard.preview.jobsets import plan_of_steps, step_group
from trainguard.preview.plans import Plan
from trainguard.resources.trainer.environment import step_command, step_environment
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.runtimes import NODE


def plan_trainjob(resolved: ResolvedTrainJob) -> Plan:
    groups = [
        step_group(resolved, step, partial(step_environment, resolved, step), step_command(resolved, step))
        for step in resolved.steps
    ]
    trainers = [step for step in resolved.steps if step is resolved.trainer_step or step.name == NODE]
    is_distributed = sum(step.count for step in trainers) > 1
    return plan_of_steps(resolved, "TrainJob", groups, is_distributed, resolved.job.spec.active_deadline_seconds)
