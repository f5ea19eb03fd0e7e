"""A team's own ceilings. Each denies an update only if it goes further past the limit than the stored job."""

from collections.abc import Callable, Iterator
from math import inf
from typing import Any, NamedTuple

from trainguard.context import Context
from trainguard.findings import Location, Problem, Severity, at
from trainguard.kube.names import is_from, repository
from trainguard.kube.pods import Container, PodSpec
from trainguard.kube.requests import reserved_gpus
from trainguard.policy import Limits
from trainguard.resources.jobs import Job, Scale
from trainguard.resources.jobsets import JobSet, ReplicatedJob
from trainguard.resources.kinds import TRAIN_JOB
from trainguard.resources.replicas import Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.registry import DENY, POD_MAKERS, Target, rule
from trainguard.text import counted, listing, quote
from trainguard.workloads import workload_of
from trainguard.workloads.base import PodSet
from trainguard.workloads.trainer import FLUX_IMAGE
from trainguard.workloads.trainjobs import ResolvedTrainJob

# A runtime makes no pods, so only its TrainJobs are judged.
LIMITED: tuple[Target, ...] = (*POD_MAKERS, TRAIN_JOB)


def is_judged_with_runtime(subject: object, context: Context[Any]) -> bool:
    """A TrainJob comes twice if its runtime was read: alone, and merged with it."""
    return isinstance(subject, TrainJob) and isinstance(context.referenced, Runtime)


_Sized = Replicated | TrainJob | Scale


class _Measure(NamedTuple):
    noun: str
    key: str
    fix: str
    per_pod: Callable[[PodSpec], int]

    def at_largest(self, pods: PodSet) -> int:
        return pods.most * self.per_pod(pods.pod)


_GPUS = _Measure("GPU", "maxGpus", "use fewer pods, or fewer GPUs in each", reserved_gpus)
_PODS = _Measure("pod", "maxPods", "use fewer pods", lambda _: 1)


@rule("max-gpus", DENY, *LIMITED, Scale, node=Limits, judges_updates=True)
def max_gpus(subject: _Sized, limits: Limits, context: Context[_Sized]) -> Iterator[Problem]:
    """A job has more GPUs than `limits.maxGpus` allows.

    It counts whole GPUs of every vendor over the pods that may run at once, with an elastic job at its largest.
    An update or a write to `/scale` is denied only if it adds to a count above the limit.

    Fix: Use fewer pods or fewer GPUs in each, or ask your platform team for a higher limit.
    """
    return _over(limits.max_gpus, _GPUS, subject, context)


@rule("max-pods", DENY, *LIMITED, Scale, node=Limits, judges_updates=True)
def max_pods(subject: _Sized, limits: Limits, context: Context[_Sized]) -> Iterator[Problem]:
    """A job has more pods than `limits.maxPods` allows.

    It counts the pods that run at once, with an elastic job at its largest. An update or a write to `/scale` is
    denied only if it adds to a count above the limit.

    Fix: Use fewer pods, or ask your platform team for a higher limit.
    """
    return _over(limits.max_pods, _PODS, subject, context)


def _over(limit: int | None, measure: _Measure, subject: _Sized, context: Context[_Sized]) -> Iterator[Problem]:
    if limit is None or is_judged_with_runtime(subject, context):
        return
    new, old = subject, context.old
    if isinstance(subject, Scale):
        if subject.replicas <= subject.old_replicas:
            return
        if isinstance(context.referenced, Job):
            new, old = context.referenced.with_workers(subject.replicas), context.referenced
    size = _size(new, measure)
    if size <= limit or (old is not None and size <= _size(old, measure)):
        return
    if not isinstance(new, Replicated):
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
    return workload_of(subject).peak(measure.at_largest)


def _can_grow(job: Replicated) -> bool:
    return any(pods.most > max(pods.count, 0) for pods in workload_of(job).pod_sets)


def _is_over_only_when_grown(job: Replicated, measure: _Measure, limit: int) -> bool:
    return workload_of(job).peak(lambda pods: max(pods.count, 0) * measure.per_pod(pods.pod)) <= limit


def _place(subject: _Sized, measure: _Measure) -> Location:
    """The field that adds the most."""
    if isinstance(subject, Scale):
        return at("spec", "replicas")
    if isinstance(subject, TrainJob | ResolvedTrainJob):
        if subject.trainer.num_nodes is not None:
            return at("spec", "trainer", "numNodes")
        sets_gpus = measure is _GPUS and subject.trainer.resources_per_node
        return at("spec", "trainer", "resourcesPerNode") if sets_gpus else at("spec", "runtimeRef")
    largest = max((pods for pods in workload_of(subject).pod_sets if pods.gets_pods), key=measure.at_largest).written
    if isinstance(largest, ReplicatedJob):
        return largest.at("template", "spec", "parallelism") if largest.parallelism > 1 else largest.at("replicas")
    return at("spec", "elasticPolicy", "maxReplicas") if _can_grow(subject) else largest.at("replicas")


_FIELD = "activeDeadlineSeconds"
_Timed = Job | JobSet | TrainJob


class _Deadline(NamedTuple):
    # Infinite if there is none.
    seconds: float
    place: Location


@rule("max-deadline", DENY, *LIMITED, node=Limits, judges_updates=True)
def max_deadline(job: _Timed, limits: Limits, context: Context[_Timed]) -> Iterator[Problem]:
    """A job has no deadline, or a longer one than `limits.maxDeadlineSeconds` allows.

    The configured default counts, and so does a deadline on every Job template of a JobSet or a runtime. A legacy
    job, and a TrainJob before Trainer 2.2, cannot state one, so there this only warns. An update is denied only if it
    removes the deadline, or lengthens it past the limit.

    Fix: Set `activeDeadlineSeconds` within the limit.
    """
    limit = limits.max_deadline_seconds
    if limit is None or is_judged_with_runtime(job, context):
        return
    old, own, default = context.old, _own_seconds(job), _default(job, context)
    if remedy := _if_it_cannot_state_one(job, default):
        own = None
    elif own is None and context.policy.audit:
        # Audit mode does not write the default, and must not report a denial that enforcing would not make.
        own = default
    seconds, place = _deadline(job, own)
    if seconds <= limit or (old is not None and seconds <= _deadline(old, _own_seconds(old)).seconds):
        return
    if seconds == inf and isinstance(job, TrainJob):
        return  # its runtime could not be read, and may have one

    the_limit = f"the limit of {limit:,} s (maxDeadlineSeconds)"
    if remedy:
        state = "has no deadline" if seconds == inf else f"may run for {seconds:,} s"
        yield Problem(
            at("spec"), f"the job {state}, and cannot state one within {the_limit}; {remedy}", only_warns=True
        )
    elif seconds == inf:
        where = " on every Job template" if type(job) is JobSet else ""
        yield Problem(place, f"the job has no deadline, and needs one within {the_limit}; set {_FIELD}{where}")
    else:
        whose = "the default" if seconds == default else "a"
        yield Problem(place, f"{whose} deadline of {seconds:,} s is above {the_limit}; set a shorter one")


def _deadline(job: _Timed, own: int | None) -> _Deadline:
    """The earlier of the job's own and that of its Job templates, or else where to set one."""
    deadlines = []
    if place := _own_field(job):
        deadlines.append(_Deadline(inf if own is None else own, place))
    if isinstance(job, JobSet):
        steps = [(step.written.template.spec.active_deadline_seconds, step) for step in job.steps if step.count > 0]
        each = [_Deadline(inf if s is None else s, step.at("template", "spec", _FIELD)) for s, step in steps]
        longest = max(each, key=lambda deadline: deadline.seconds, default=_Deadline(0, at("spec")))
        # A TrainJob's author cannot edit the runtime, but can set an earlier deadline.
        deadlines.append(longest._replace(place=place or longest.place))
    return min(deadlines, key=lambda deadline: deadline.seconds)


def _own_field(job: _Timed) -> Location | None:
    if isinstance(job, Job):
        return at("spec", "runPolicy", _FIELD)
    return at("spec", _FIELD) if isinstance(job, TrainJob | ResolvedTrainJob) else None


def _own_seconds(job: _Timed) -> int | None:
    if isinstance(job, Job):
        return None if job.kind.legacy else job.run_policy.active_deadline_seconds
    written = job.job if isinstance(job, ResolvedTrainJob) else job
    return written.spec.active_deadline_seconds if isinstance(written, TrainJob) else None


def _default(job: _Timed, context: Context[_Timed]) -> int | None:
    """What the mutation writes, in enforce mode, if this job leaves the field unset."""
    policy, default = context.policy, context.policy.run_policy.get(_FIELD)
    is_on = policy.severity("default-termination-policy", Severity.WARN) is not Severity.IGNORE
    # An update gains no default, but one that it drops is put back.
    applies = context.old is None or _own_seconds(context.old) == default
    return default if isinstance(default, int) and is_on and _own_field(job) and applies else None


def _if_it_cannot_state_one(job: _Timed, default: int | None) -> str | None:
    if isinstance(job, Job):
        return "move it to a current kind" if job.kind.legacy else None
    # The default is still there during validation. The API server prunes it only when it stores the object.
    if isinstance(job, ResolvedTrainJob) and _own_seconds(job) in (None, default) and _predates_deadlines(job):
        return "set one in its runtime's Job templates"
    return None


def _predates_deadlines(resolved: ResolvedTrainJob) -> bool:
    """Whether it uses what Trainer 2.2 removed. Until then every torch runtime had numProcPerNode, by default."""
    spec = resolved.job.spec
    return bool(
        spec.pod_spec_overrides
        or spec.pod_template_overrides
        or spec.annotations
        or isinstance(resolved.trainer.num_proc_per_node, str)
        or (resolved.framework == "torch" and resolved.framework_policy.num_proc_per_node is not None)
    )


_Pulling = Replicated | TrainJob


@rule("allowed-registries", DENY, *LIMITED, node=Limits, judges_updates=True)
def allowed_registries(job: _Pulling, limits: Limits, context: Context[_Pulling]) -> Iterator[Problem]:
    """An image comes from outside `limits.allowedRegistries`.

    It covers containers, init containers and image volumes. A name with no host is on `docker.io`, and one with no
    path either is in `docker.io/library`. An update is denied only for an image that the stored job does not have.

    Fix: Copy the image to an allowed registry, and use it from there.
    """
    allowed = limits.allowed_registries
    if not allowed or is_judged_with_runtime(job, context):
        return
    stored = {image for image, _ in _images(context.old)} if context.old else set()
    if isinstance(job, JobSet) and job.belongs_to_trainjob:
        stored.add(FLUX_IMAGE)  # Trainer's own, which no TrainJob is blamed for
    for image, place in _images(job):
        if image and image not in stored and not is_from(image, allowed):
            message = f"{quote(repository(image))} is outside allowedRegistries"
            yield Problem(place, f"{message}; use an image from {listing(allowed)}")


def _images(job: _Pulling) -> Iterator[tuple[str, Location]]:
    if isinstance(job, TrainJob):
        yield job.trainer.image, at("spec", "trainer", "image")
        for patch in job.patches:
            yield from ((volume.image.reference, at(*patch.path)) for volume in patch.pod.volumes if volume.image)
        return
    for pods in job.templates:
        if pods.gets_pods:
            for container in pods.containers:
                # Istio's injector replaces this image, so nothing is pulled under that name.
                if not (container.image == "auto" and container.name.startswith("istio-")):
                    yield container.image, pods.container_at(container, "image")
            for position, volume in enumerate(pods.pod.volumes):
                if volume.image:
                    yield volume.image.reference, pods.spec_at("volumes", position, "image", "reference")


_Labelled = Replicated | TrainJob
_LABELLED = tuple(target for target in LIMITED if target is not ResolvedTrainJob)


@rule("required-labels", DENY, *_LABELLED, node=Limits, judges_updates=True)
def required_labels(job: _Labelled, limits: Limits, context: Context[_Labelled]) -> Iterator[Problem]:
    """A job lacks one of `limits.requiredLabels`.

    The label must be in the job's own `metadata`, with any value. An update of `spec` is denied only if it also
    removes such a label.

    Fix: Add the label to the job.
    """
    for key in limits.required_labels:
        if key not in job.metadata.labels and (context.old is None or key in context.old.metadata.labels):
            message = f"the job has no label {quote(key)}, which requiredLabels demands; add it here"
            yield Problem(at("metadata", "labels"), message)
