"""What limits apply to."""

from typing import Any

from trainguard.context import Context
from trainguard.resources.kinds import TRAIN_JOB
from trainguard.resources.trainer.runtimes import Runtime
from trainguard.resources.trainer.trainjobs import TrainJob
from trainguard.rules.registry import POD_MAKERS, Target

# A runtime makes no pods, so only its TrainJobs are judged.
LIMITED: tuple[Target, ...] = (*POD_MAKERS, TRAIN_JOB)


def has_limits(_: object, context: Context[Any]) -> bool:
    return context.policy.limits.is_set


def is_judged_with_runtime(subject: object, context: Context[Any]) -> bool:
    """A TrainJob comes twice if its runtime was read: alone, and merged with it."""
    return isinstance(subject, TrainJob) and isinstance(context.referenced, Runtime)
