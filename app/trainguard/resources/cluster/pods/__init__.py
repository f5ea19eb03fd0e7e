"""The raw pod that a controller would create for each pod set, and the pod sets that the cluster is asked about."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, TypeVar

import msgspec

from trainguard.edits import value_at
from trainguard.resources.cluster.pods.drafts import Draft, Raw, mapping
from trainguard.resources.cluster.pods.jobset import StepCompleter
from trainguard.resources.cluster.pods.operator import complete_role
from trainguard.resources.cluster.pods.trainer import apply_plugins, step_templates
from trainguard.resources.jobset.jobsets import JobSet
from trainguard.resources.kinds import MULTIKUEUE
from trainguard.resources.kube.decoding import decode_untyped, read_view
from trainguard.resources.kube.views import Status
from trainguard.resources.operator.jobs import Job
from trainguard.resources.questions import Answers
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.workloads import PodSet, Workload

__all__ = ["BuiltPod", "Raw", "RuleContext", "built_pods", "is_consulted", "pod_sets_to_check"]

S = TypeVar("S")
T = TypeVar("T")


class RuleContext(Protocol):
    """What this package needs of a rule's Context, which is in a layer above it."""

    @property
    def namespace(self) -> str: ...
    @property
    def old(self) -> object: ...
    @property
    def answers(self) -> Answers: ...
    @property
    def document(self) -> Raw: ...
    @property
    def old_document(self) -> Raw: ...
    def derived(self, function: Callable[[S, Any], T], subject: S) -> T: ...


class BuiltPod(NamedTuple):
    """Both share their parts with the submitted object, so neither may be changed."""

    # As its author wrote it; for a TrainJob, merged into the runtime's.
    template: Raw
    # The set's first pod, with what its controllers add.
    pod: Raw


def built_pods(workload: Workload, context: RuleContext) -> Mapping[PodSet, BuiltPod]:
    """One for each of `workload.pod_sets`."""
    return context.derived(_build, workload)


def pod_sets_to_check(workload: Workload, context: RuleContext) -> list[PodSet]:
    """Those that will have pods in this cluster, and on an update only those whose template is new."""
    return context.derived(_pod_sets_to_check, workload)


def is_consulted(workload: Workload, context: RuleContext) -> bool:
    """False for a job of another cluster, a finished job, and an update that changes no template."""
    return bool(pod_sets_to_check(workload, context))


def _pod_sets_to_check(workload: Workload, context: RuleContext) -> list[PodSet]:
    if not context.namespace or workload.managed_by == MULTIKUEUE or _is_finished(context.document):
        return []
    with_pods = _with_pods(workload)
    if not isinstance(context.old, Workload):
        return with_pods
    before = _templates(context.old, context.old_document, context)
    stored = {pods.name: before[pods] for pods in _with_pods(context.old)}
    now = _templates(workload, context.document, context)
    return [pods for pods in with_pods if now[pods] != stored.get(pods.name)]


def _with_pods(workload: Workload) -> list[PodSet]:
    return [p for p in workload.pod_sets if p.gets_pods and p.spec.containers and workload.count_range(p)[1] > 0]


def _is_finished(document: Raw) -> bool:
    status, _ = read_view(Status, msgspec.json.encode(mapping(document.get("status"))))
    return status.is_finished


def _runtime(resolved: ResolvedTrainJob, context: RuleContext) -> Raw:
    fetched = resolved.job.reference and context.answers.get(resolved.job.reference)
    return mapping(decode_untyped(fetched)) if isinstance(fetched, bytes) else {}


def _templates(workload: Workload, document: Raw, context: RuleContext) -> dict[PodSet, Raw]:
    if isinstance(workload, ResolvedTrainJob):
        templates = step_templates(workload, document, context.derived(_runtime, workload))
        return dict(zip(workload.steps, templates, strict=True))
    return {pods: mapping(value_at(document, pods.template_at().path)) for pods in workload.pod_sets}


def _build(workload: Workload, context: RuleContext) -> dict[PodSet, BuiltPod]:
    templates = _templates(workload, context.document, context)
    drafts = {pods: Draft(template) for pods, template in templates.items()}
    annotations = workload.metadata.annotations
    if isinstance(workload, Job):
        for role in workload.roles:
            complete_role(drafts[role], workload, role)
    if isinstance(workload, ResolvedTrainJob):
        annotations = workload.spec.template.metadata.annotations
        for resolved_step in workload.steps:
            apply_plugins(drafts[resolved_step], workload, resolved_step, context.derived(_runtime, workload))
    if isinstance(workload, JobSet):
        completer = StepCompleter(workload, context.namespace, annotations)
        for step in workload.steps:
            completer.complete(drafts[step], step)
    return {pods: BuiltPod(templates[pods], draft.pod()) for pods, draft in drafts.items()}
