"""A rehearsal: a pod created as a dry run, so that the API server says what it would do with the real one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from trainguard.edits import FieldPath
from trainguard.kube.pods import Container, PodSpec, Raw
from trainguard.kube.quantities import amount
from trainguard.queries.base import Query, Results
from trainguard.workloads.base import PodSet

# What one review may put to the API server: this many distinct pods, from among so many pod sets.
MAX_DRY_RUNS = 8
_MAX_POD_SETS = 64
_MAX_POD_BYTES = 2**20


class RejectedBy(Enum):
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


# After such a refusal the pod is rehearsed without these fields of its spec.
DROPPED_FIELDS = {
    RejectedBy.SERVICE_ACCOUNT: ("serviceAccountName", "serviceAccount"),
    RejectedBy.PRIORITY_CLASS: ("priorityClassName", "priority", "preemptionPolicy"),
    RejectedBy.RUNTIME_CLASS: ("runtimeClassName", "overhead"),
}


class StatusCause(NamedTuple):
    """What the API server says of one field."""

    # Into the pod as it was sent, or empty.
    path: FieldPath
    text: str
    # The field is in a container that a webhook added, so `path` does not lead to it.
    is_injected: bool = False


class Refusal(NamedTuple):
    """One that may deny is given only once a second dry run has repeated it."""

    by: RejectedBy
    # Without the words that only say who refused.
    text: str
    # Of the policy, webhook or quota.
    name: str = ""
    causes: tuple[StatusCause, ...] = ()
    # Whether the query's `variant` was not refused so.
    is_inferred: bool = False


class Rehearsal(NamedTuple):
    # As the API server would store it, if it would.
    pod: Raw | None = None
    refusals: tuple[Refusal, ...] = ()
    warnings: tuple[StatusCause, ...] = ()

    def refusals_by(self, by: RejectedBy) -> list[Refusal]:
        return [refusal for refusal in self.refusals if refusal.by is by]

    @property
    def was_validated(self) -> bool:
        """Whether Pod validation saw the pod, with all that webhooks and LimitRanges add."""
        late = range(RejectedBy.VALIDATION.value, RejectedBy.UNKNOWN.value)
        return self.pod is not None or any(r.by.value in late and r.by is not RejectedBy.WEBHOOK for r in self.refusals)


@dataclass(frozen=True)
class DryRun(Query[Rehearsal]):
    namespace: str
    # JSON.
    pod: bytes
    # The pod as another release or setting of its controller would make it, if that differs.
    variant: bytes | None = None
    makes_own_account: bool = False

    @property
    def source(self) -> str:
        return "rehearsal"

    def fits(self, answer: object) -> bool:
        return isinstance(answer, Rehearsal)


class DryRunPlan:
    """Which dry run serves each pod set."""

    def __init__(self, namespace: str, pod_sets: Sequence[PodSet]) -> None:
        self._namespace = namespace
        # Sets whose pods differ only in the names, labels and variables that tell them apart share one.
        self.distinct: dict[PodSet, DryRun] = {}
        firsts: list[PodSet] = []
        for pods in pod_sets[:_MAX_POD_SETS]:
            if twin := next(filter(pods.is_like, firsts), None):
                self.distinct[pods] = self.distinct[twin]
            elif len(firsts) < MAX_DRY_RUNS and (query := self._own(pods)):
                self.distinct[pods] = query
                firsts.append(pods)
        # A Master is a Worker without the operator's init container, so the Worker's may serve it.
        self._stand_ins = {
            pods: query
            for fuller, query in self.distinct.items()
            if fuller.variants
            for pods in self.distinct
            if pods.is_part_of(fuller) and _outweighs(pods.pod, fuller.pod.init_containers[-1])
        }

    def given(self, results: Results) -> dict[PodSet, DryRun]:
        """A set whose stand-in has not passed cleanly needs its own."""
        queries = dict(self.distinct)
        for pods, query in self._stand_ins.items():
            answer = results.get(query)
            if answer is None or (answer.pod is not None and not (answer.refusals or answer.warnings)):
                queries[pods] = query
        return queries

    def apart(self) -> Iterable[DryRun]:
        """From now on, sets share a dry run only past the limit. A Pod webhook may go by a role's label."""
        self._stand_ins = {}
        for pods in self.distinct:
            if len(set(self.distinct.values())) < MAX_DRY_RUNS:
                self.distinct[pods] = self._own(pods) or self.distinct[pods]
        return self.distinct.values()

    def _own(self, pods: PodSet) -> DryRun | None:
        if len(pod := msgspec.json.encode(pods.first_pod)) > _MAX_POD_BYTES:
            return None
        variant = msgspec.json.encode(pods.as_first(pods.variants[0].pod)) if pods.variants else None
        return DryRun(self._namespace, pod, variant, pods.makes_own_account)


def _outweighs(pod: PodSpec, init: Container) -> bool:
    """Whether the init container leaves the pod's totals as they are, by which LimitRanges and quotas go."""
    return any(
        all(
            own.requested(name) >= init.resources.requested(name)
            and (amount(own.limits.get(name, 0)) or 0) >= (amount(limit) or 0)
            for name, limit in init.resources.limits.items()
        )
        for own in (container.resources for container in pod.containers)
    )
