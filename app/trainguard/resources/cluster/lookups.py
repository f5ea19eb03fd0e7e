"""Questions about one named object, and the small records that answer them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

from trainguard.resources.questions import Question
from trainguard.resources.workloads import Workload

T = TypeVar("T")

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
# Looking for a near spelling is slow.
_MAX_OTHERS = 200


class Missing(NamedTuple):
    # Some names that do exist beside it.
    others: tuple[str, ...] = ()

    @staticmethod
    def among(names: Iterable[str]) -> "Missing":
        return Missing(tuple(islice(names, _MAX_OTHERS)))


class Present(NamedTuple):
    pass


class Namespace(NamedTuple):
    labels: Mapping[str, str]


class Claim(NamedTuple):
    access_modes: frozenset[str]
    provisioner: str
    is_being_deleted: bool


@dataclass(frozen=True)
class Lookup(Question[T | Missing]):
    # Empty for a cluster-wide object.
    namespace: str
    name: str


class NamespaceLookup(Lookup[Namespace]):
    source = "namespaces"


class ClaimLookup(Lookup[Claim]):
    source = "persistentvolumeclaims"


class QueueLookup(Lookup[Present]):
    source = "localqueues"


class SecretLookup(Lookup[Present]):
    source = "secrets"


class ConfigMapLookup(Lookup[Present]):
    source = "configmaps"


def is_queued(workload: Workload) -> bool:
    """Whether it waits for Kueue or the like, which may add selectors and tolerations before any pod is made."""
    return workload.is_suspended or QUEUE_LABEL in workload.metadata.labels
