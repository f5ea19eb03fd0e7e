"""A runtime's `podGroupPolicy`."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.runtimes import Runtime
from trainguard.rules.registry import DENY, TRAINER_RUNTIMES, WARN, rule

_VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"


@rule("gang-with-depends-on", WARN, *TRAINER_RUNTIMES)
def gang_with_depends_on(runtime: Runtime) -> Iterator[Problem]:
    """A runtime has a `podGroupPolicy` and steps that wait for each other.

    The gang counts the pods of all steps, but later steps have none until earlier ones have run. If a gang
    scheduler places these pods, nothing is scheduled.

    Fix: Remove `dependsOn`, or the `podGroupPolicy`.
    """
    gang = runtime.spec.pod_group_policy
    if not (gang.coscheduling or gang.volcano):
        return
    result = "holds back pods that the gang waits for, so none is scheduled; remove it or podGroupPolicy"
    if step := next((step for step in runtime.steps if step.written.depends_on), None):
        yield Problem(step.at("dependsOn"), f"dependsOn {result}")
    elif runtime.jobset_spec.startup_policy.startup_policy_order == "InOrder" and len(runtime.steps) > 1:
        yield Problem(runtime.jobset_at("startupPolicy"), f"InOrder {result}")


@rule("volcano-queue-empty", DENY, ResolvedTrainJob)
def volcano_queue_empty(resolved: ResolvedTrainJob) -> Iterator[Problem]:
    """Under a Volcano `podGroupPolicy`, the annotation that names the queue is empty.

    Trainer refuses the TrainJob.

    Fix: Name a queue, or remove the annotation.
    """
    if not resolved.spec.pod_group_policy.volcano:
        return
    patches = [patch.training_runtime_spec for patch in resolved.job.spec.runtime_patches]
    queues = [spec.template.metadata.annotation(_VOLCANO_QUEUE) for spec in (resolved.spec, *patches)]
    queues.append(resolved.job.spec.annotations.get(_VOLCANO_QUEUE))
    if next((queue for queue in reversed(queues) if queue is not None), None) == "":
        message = f"the annotation {_VOLCANO_QUEUE} is empty, so Trainer refuses the job; name a queue"
        yield Problem(at("spec"), message)
