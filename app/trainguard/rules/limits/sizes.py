"""How many pods and GPUs a job may have."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from trainguard.context import Context
from trainguard.findings import Place, Problem, at
from trainguard.resources.jobset.concurrency import peak
from trainguard.resources.jobset.jobsets import Step
from trainguard.resources.kinds import WORKER
from trainguard.resources.kube.pod_spec import Container, PodSpec
from trainguard.resources.kube.reservations import reserved_gpus
from trainguard.resources.operator.jobs import Job, Role
from trainguard.resources.operator.scales import Scale
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.trainer.trainjobs import TrainJob
from trainguard.resources.workloads import PodSet, Workload
from trainguard.rules.limits.subjects import LIMITED, has_limits, is_judged_with_runtime
from trainguard.rules.registry import DENY, rule
from trainguard.text import counted

_Sized = Workload | TrainJob | Scale


class _Measure(NamedTuple):
    noun: str
    key: str
    fix: str
    per_pod: Callable[[PodSpec], int]

    def at_largest(self, job: Workload, pods: PodSet) -> int:
        return job.count_range(pods)[1] * self.per_pod(pods.spec)


_GPUS = _Measure("GPU", "maxGpus", "use fewer pods, or fewer GPUs in each", reserved_gpus)
_PODS = _Measure("pod", "maxPods", "use fewer pods", lambda _: 1)


@rule("max-gpus", DENY, *LIMITED, Scale, judges_updates=True, when=has_limits)
def max_gpus(subject: _Sized, context: Context[_Sized]) -> Iterator[Problem]:
    """A job has more GPUs than `limits.maxGpus` allows.

    It counts whole GPUs of every vendor over the pods that run at once, with an elastic job at its largest. An
    update or a write to `/scale` is denied only if it adds to a count above the limit.

    Fix: Use fewer pods or fewer GPUs in each, or ask your platform team for a higher limit.
    """
    return _over(context.policy.limits.max_gpus, _GPUS, subject, context)


@rule("max-pods", DENY, *LIMITED, Scale, judges_updates=True, when=has_limits)
def max_pods(subject: _Sized, context: Context[_Sized]) -> Iterator[Problem]:
    """A job has more pods than `limits.maxPods` allows.

    It counts the pods that run at once, with an elastic job at its largest. An update or a write to `/scale` is
    denied only if it adds to a count above the limit.

    Fix: Use fewer pods, or ask your platform team for a higher limit.
    """
    return _over(context.policy.limits.max_pods, _PODS, subject, context)


def _over(limit: int | None, measure: _Measure, subject: _Sized, context: Context[_Sized]) -> Iterator[Problem]:
    if limit is None or is_judged_with_runtime(subject, context):
        return
    new, old = subject, context.old
    if isinstance(subject, Scale):
        if subject.replicas <= subject.old_replicas:
            return
        if isinstance(context.referenced, Job):
            new, old = _with_workers(context.referenced, subject.replicas), context.referenced
    size = _size(new, measure)
    if size <= limit or (old is not None and size <= _size(old, measure)):
        return
    if not isinstance(new, Workload):
        verb, fix = "needs at least", measure.fix
    elif _is_over_only_when_grown(new, measure, limit):
        verb, fix = "may grow to", "lower elasticPolicy.maxReplicas"
    else:
        verb, fix = "may grow to" if _can_grow(new) else "needs", measure.fix
    message = f"the job {verb} {counted(size, measure.noun)} at once, above the limit of {limit:,} ({measure.key})"
    yield Problem(_place(subject, measure), f"{message}; {fix}")


def _size(subject: _Sized, measure: _Measure) -> int:
    """Where the runtime or the scaled job could not be read, the least that the object itself shows."""
    if isinstance(subject, Scale):
        return subject.replicas * measure.per_pod(PodSpec())
    if isinstance(subject, TrainJob):
        nodes, resources = subject.trainer.num_nodes, subject.trainer.resources_per_node
        pod = PodSpec((Container(resources=resources),) if resources else ())
        return (1 if nodes is None else nodes) * measure.per_pod(pod)
    return peak(subject, lambda pods: measure.at_largest(subject, pods))


def _with_workers(job: Job, count: int) -> Job:
    roles = [Role(job.kind, WORKER, replace(r.written, replicas=count)) if r.key == WORKER else r for r in job.roles]
    return Job(job.kind, job.view, job.namespace, roles)


def _can_grow(job: Workload) -> bool:
    return any(job.count_range(pods)[1] > max(pods.count, 0) for pods in job.pod_sets)


def _is_over_only_when_grown(job: Workload, measure: _Measure, limit: int) -> bool:
    return peak(job, lambda pods: max(pods.count, 0) * measure.per_pod(pods.spec)) <= limit


def _place(subject: _Sized, measure: _Measure) -> Place:
    """The field that adds the most."""
    if isinstance(subject, Scale):
        return at("spec", "replicas")
    if isinstance(subject, TrainJob | ResolvedTrainJob):
        if subject.trainer.num_nodes is not None:
            return at("spec", "trainer", "numNodes")
        sets_gpus = measure is _GPUS and subject.trainer.resources_per_node
        return at("spec", "trainer", "resourcesPerNode") if sets_gpus else at("spec", "runtimeRef")
    largest = max((pods for pods in subject.pod_sets if pods.gets_pods), key=lambda p: measure.at_largest(subject, p))
    if isinstance(largest, Step):
        return largest.at("template", "spec", "parallelism") if largest.parallelism > 1 else largest.at("replicas")
    return at("spec", "elasticPolicy", "maxReplicas") if _can_grow(subject) else largest.at("replicas")
