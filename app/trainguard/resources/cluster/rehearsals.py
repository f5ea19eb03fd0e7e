"""A rehearsal: a pod created as a dry run, so that the API server says what it would do with the real one."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from trainguard.edits import FieldPath, value_at
from trainguard.resources.cluster.pods import BuiltPod, Raw, RuleContext, built_pods, pod_sets_to_check
from trainguard.resources.cluster.pods.drafts import Draft, entries, mapping
from trainguard.resources.cluster.pods.operator import INIT_PYTORCH, makes_own_account
from trainguard.resources.cluster.pods.trainer import raw_resources
from trainguard.resources.kube.pod_spec import Container
from trainguard.resources.operator.jobs import Job, Role
from trainguard.resources.questions import Question
from trainguard.resources.trainer.runtimes import NODE
from trainguard.resources.workloads import PodSet, Workload

# What one review may put to the API server: this many distinct pods, from among so many pod sets.
MAX_REHEARSALS = 8
_MAX_POD_SETS = 64
_MAX_POD_BYTES = 2**20


class Refuser(Enum):
    """What refuses a pod, in the order in which the API server asks them."""

    DECODING = auto()
    SERVICE_ACCOUNT = auto()
    PRIORITY_CLASS = auto()
    RUNTIME_CLASS = auto()
    VALIDATION = auto()
    LIMIT_RANGE = auto()
    POD_SECURITY = auto()
    POLICY = auto()
    # A mutating one comes before VALIDATION, and the answer does not say which kind it was.
    WEBHOOK = auto()
    QUOTA_NEEDS_VALUES = auto()
    QUOTA_EXCEEDED = auto()
    UNKNOWN = auto()


class Remark(NamedTuple):
    """What the API server says of one field."""

    # Into the pod as it was sent, or empty.
    path: FieldPath
    text: str
    # The field is in a container that a webhook added, so `path` does not lead to it.
    is_injected: bool = False


class Refusal(NamedTuple):
    by: Refuser
    # Without the words that only say who refused.
    text: str
    # Of the policy, webhook or quota.
    name: str = ""
    causes: tuple[Remark, ...] = ()
    # False if the question's `variant` was not refused so.
    is_certain: bool = True


class Rehearsal(NamedTuple):
    # As the API server would store it, if it would.
    pod: Raw | None = None
    refusals: tuple[Refusal, ...] = ()
    warnings: tuple[Remark, ...] = ()

    @property
    def was_validated(self) -> bool:
        """Whether Pod validation saw the pod, with all that webhooks and LimitRanges add."""
        late = range(Refuser.VALIDATION.value, Refuser.UNKNOWN.value)
        return self.pod is not None or any(r.by.value in late and r.by is not Refuser.WEBHOOK for r in self.refusals)


@dataclass(frozen=True)
class Rehearse(Question[Rehearsal]):
    source = "rehearsal"
    namespace: str
    # JSON.
    pod: bytes
    # The pod as another release or setting of its controller would make it, if that differs.
    variant: bytes | None = None
    makes_own_account: bool = False


class KnownPod(NamedTuple):
    pod: Raw
    # Whether it is the API server's answer, with defaults, tolerations and sidecars, or only the built pod.
    is_rehearsed: bool


def rehearsal_questions(workload: Workload, context: RuleContext) -> list[Rehearse]:
    """For a rule's `asks`."""
    return list(context.derived(_questions, workload).values())


def rehearsals(workload: Workload, context: RuleContext) -> Mapping[PodSet, Rehearsal]:
    """Of the pod sets that were rehearsed. Identical ones have the same."""
    return context.derived(_answers, workload) if context.answers else {}


def known_pod(workload: Workload, pods: PodSet, context: RuleContext) -> KnownPod:
    """The best that is known of the set's pods. Do not change it."""
    built = built_pods(workload, context)[pods].pod
    rehearsal = rehearsals(workload, context).get(pods)
    if rehearsal is None or rehearsal.pod is None:
        return KnownPod(built, is_rehearsed=False)
    # The answer may be that of an identical pod set, whose labels name another role.
    metadata = mapping(rehearsal.pod.get("metadata"))
    labels = mapping(metadata.get("labels"))
    sent = mapping(msgspec.json.decode(context.derived(_questions, workload)[pods].pod, type=_Sent).metadata)["labels"]
    labels = {key: value for key, value in labels.items() if key not in sent} | built["metadata"]["labels"]
    return KnownPod(rehearsal.pod | {"metadata": metadata | {"labels": labels}}, is_rehearsed=True)


def is_settled(workload: Workload, pods: PodSet, context: RuleContext) -> bool:
    """Whether a rule need not guess what a webhook or LimitRange may add, since the rehearsal tells any fault left."""
    rehearsal = rehearsals(workload, context).get(pods)
    if rehearsal and pods.made_by_batch_job:
        # The Job's template is validated before anything is added, so a pod that passes proves nothing.
        return any(refusal.by is Refuser.VALIDATION for refusal in rehearsal.refusals)
    return rehearsal is not None and rehearsal.was_validated


def image_of(workload: Workload, pods: PodSet, container: Container, context: RuleContext) -> str:
    """What will be pulled, which a webhook may have rewritten."""
    return context.derived(_rehearsed_images, workload).get((pods, container.name), container.image)


def _rehearsed_images(workload: Workload, context: RuleContext) -> dict[tuple[PodSet, str], str]:
    return {
        (pods, container.get("name", "")): container.get("image", "")
        for pods, rehearsal in rehearsals(workload, context).items()
        for field in ("containers", "initContainers")
        for container in entries(value_at(rehearsal.pod, ("spec", field)))
    }


class _Sent(msgspec.Struct):
    metadata: Raw


def _answers(workload: Workload, context: RuleContext) -> dict[PodSet, Rehearsal]:
    questions = context.derived(_questions, workload)
    return {pods: answer for pods, question in questions.items() if (answer := context.answers.get(question))}


def _questions(workload: Workload, context: RuleContext) -> dict[PodSet, Rehearse]:
    questions = {}
    distinct: dict[bytes, Rehearse] = {}
    # A file may lack the name, which is a part of every pod's.
    for pods in pod_sets_to_check(workload, context)[:_MAX_POD_SETS] if workload.name else ():
        built = built_pods(workload, context)[pods]
        likeness = _likeness(built)
        if likeness not in distinct and len(distinct) < MAX_REHEARSALS and len(likeness) <= _MAX_POD_BYTES:
            own_account = isinstance(workload, Job) and isinstance(pods, Role) and makes_own_account(workload, pods)
            variant = _variant(pods, built.pod)
            encoded = msgspec.json.encode(variant) if variant else None
            distinct[likeness] = Rehearse(context.namespace, msgspec.json.encode(built.pod), encoded, own_account)
        if likeness in distinct:
            questions[pods] = distinct[likeness]
    return questions


def _likeness(built: BuiltPod) -> bytes:
    """Equal for pods that differ only in the names, labels and variables that tell them apart."""
    spec = built.pod["spec"]
    added = [[entry.get("name") for entry in entries(spec.get(field))] for field in ("initContainers", "volumes")]
    return msgspec.json.encode([built.template, spec["restartPolicy"], added])


def _variant(pods: PodSet, pod: Raw) -> Raw | None:
    init_containers = entries(pod["spec"].get("initContainers"))
    if len(init_containers) > len(pods.spec.init_containers) and init_containers[-1].get("name") == INIT_PYTORCH:
        # The operator's administrator can replace it.
        return pod | {"spec": pod["spec"] | {"initContainers": init_containers[:-1]}}
    if pods.replaced_resources and pods.main and pods.replaced_resources != pods.main.resources:
        draft = Draft(pod)
        draft.container(NODE)["resources"] = raw_resources(pods.replaced_resources)
        return pod | {"spec": draft.spec}
    return None
