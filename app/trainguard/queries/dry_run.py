"""A rehearsal: a pod created as a dry run, so that the API server says what it would do with the real one."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from trainguard.edits import FieldPath
from trainguard.kube.pods import Raw
from trainguard.queries.base import Query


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
