"""Listing a namespace's pods, to tally them by the job that they belong to."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from trainguard.client.api import Client
from trainguard.kube.pods import PodSpec
from trainguard.kube.requests import reserved_gpus
from trainguard.kube.views import View
from trainguard.resources.kinds import JOBSET, MPI_JOB_V2, TRAIN_JOB, JobKind, Kind, find_kind

_PODS = Kind(group="", name="Pod")
JOB_LABELS = ("training.kubeflow.org/job-name", "jobset.sigs.k8s.io/jobset-name", "tf_job_name")
_JOB_NAME, _JOBSET_NAME, _LEGACY_NAME = JOB_LABELS
_OPERATOR_NAME = "training.kubeflow.org/operator-name"


class _Owner(View, frozen=True):
    api_version: str = ""
    kind: str = ""
    uid: str = ""


class _Metadata(View, frozen=True):
    labels: dict[str, str] = {}
    owner_references: tuple[_Owner, ...] = ()


class _Spec(PodSpec, frozen=True):
    node_name: str = ""


class _Reason(View, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class _ContainerState(View, frozen=True):
    waiting: _Reason = _Reason()


class _ContainerStatus(View, frozen=True):
    state: _ContainerState = _ContainerState()


class _Status(View, frozen=True):
    phase: str = "Pending"
    conditions: tuple[_Reason, ...] = ()
    init_container_statuses: tuple[_ContainerStatus, ...] = ()
    container_statuses: tuple[_ContainerStatus, ...] = ()


class _Pod(View, frozen=True):
    metadata: _Metadata = _Metadata()
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(slots=True)
class PodTally:
    phases: Counter[str] = field(default_factory=Counter)
    # Of the pods that have a Node and have not ended.
    held_gpus: int = 0
    # Why one of the Pending pods waits, in the scheduler's or the kubelet's words.
    waiting: str = ""

    def __add__(self, other: "PodTally") -> "PodTally":
        return PodTally(self.phases + other.phases, self.held_gpus + other.held_gpus, self.waiting or other.waiting)


class JobPods:
    """Only the tallies are kept. It raises ClusterError if the pods cannot be listed."""

    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str], PodTally] = defaultdict(PodTally)

    async def read(self, client: Client, namespace: str, page_size: int) -> "JobPods":
        async for page in client.list(_PODS, namespace, _Pod, page_size=page_size):
            for pod in page.items:
                if key := _job_key(pod.metadata):
                    _count(pod, self._tallies[key])
        return self

    def of(self, kind: Kind, name: str, uid: str) -> PodTally:
        keys = [("uid", uid), *((maker, name) for maker in _makers(kind))]
        return sum((self._tallies[key] for key in keys if key in self._tallies), PodTally())


def _job_key(pod: _Metadata) -> tuple[str, str] | None:
    """The owner is sure, even beside an earlier job of the same name. Pods of batch Jobs have only labels to go by."""
    for owner in pod.owner_references:
        if find_kind(owner.api_version, owner.kind):
            return "uid", owner.uid
    if name := pod.labels.get(_JOB_NAME):
        return pod.labels.get(_OPERATOR_NAME, _JOB_NAME), name
    return next(((label, pod.labels[label]) for label in (_JOBSET_NAME, _LEGACY_NAME) if label in pod.labels), None)


def _makers(kind: Kind) -> tuple[str, ...]:
    """The first halves of the keys that `_job_key` gives to this kind's pods."""
    if not isinstance(kind, JobKind):
        # A TrainJob's JobSet has its name.
        return (_JOBSET_NAME,) if kind in (JOBSET, TRAIN_JOB) else ()
    if kind.legacy:
        return (_LEGACY_NAME,)
    return "mpi-operator" if kind is MPI_JOB_V2 else f"{kind.name.lower()}-controller", _JOB_NAME


def _count(pod: _Pod, tally: PodTally) -> None:
    phase = pod.status.phase
    tally.phases[phase] += 1
    if phase == "Running" or (pod.spec.node_name and phase not in ("Succeeded", "Failed")):
        tally.held_gpus += reserved_gpus(pod.spec)
    if phase == "Pending" and not tally.waiting:
        tally.waiting = _why_pending(pod.status)


def _why_pending(status: _Status) -> str:
    for condition in status.conditions:
        if (condition.type, condition.status) == ("PodScheduled", "False"):
            return ": ".join(filter(None, (condition.reason, condition.message)))
    reasons = (entry.state.waiting.reason for entry in (*status.init_container_statuses, *status.container_statuses))
    return next((reason for reason in reasons if reason not in ("", "PodInitializing")), "")
