"""How a function becomes a rule."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Flag, auto
from functools import cache
from inspect import Parameter, signature
from typing import Any, TypeVar

from trainguard.context import Context
from trainguard.findings import Problem, Severity
from trainguard.queries.base import Query
from trainguard.resources.kinds import JOBS, JOBSET, PYTORCH_JOB, RUNTIMES, Kind
from trainguard.workloads.base import PodSet
from trainguard.workloads.trainjobs import ResolvedTrainJob

# A kind, or the class of a subject that is not stored as such: ResolvedTrainJob, Scale, Unreadable or WrittenObject.
Target = Kind | type
Check = TypeVar("Check", bound=Callable[..., Iterator[Problem]])
Queries = Callable[[Context[Any]], Iterable[Query[Any]]]
# From a problem and the pod set that it is in to the problem as it stands, or to None if it does not.
Weighing = Callable[[Problem, PodSet, Context[Any]], Problem | None]

DENY, WARN, IGNORE = Severity.DENY, Severity.WARN, Severity.IGNORE
# Subjects that are a Runtime, a JobSet, and any that has a Workload.
TRAINER_RUNTIMES: tuple[Target, ...] = (*RUNTIMES, ResolvedTrainJob)
JOBSETS: tuple[Target, ...] = (JOBSET, *TRAINER_RUNTIMES)
WORKLOADS: tuple[Target, ...] = (*JOBS, *JOBSETS)
# The workloads that make pods, which a runtime alone does not.
POD_MAKERS: tuple[Target, ...] = tuple(target for target in WORKLOADS if target not in RUNTIMES)
# Those whose pods may form one PyTorch group.
TORCH_JOBS: tuple[Target, ...] = (PYTORCH_JOB, JOBSET, ResolvedTrainJob)


class Update:
    """The node that only an update has: the object, and the stored one."""


class Symptom(Flag):
    """How a stored job with the fault looks. Any denial but a team's limit may also keep its pods absent."""

    NONE = 0
    PODS_ABSENT = auto()
    PODS_PENDING = auto()
    SUSPENDED = auto()


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    severity: Severity
    kinds: tuple[Target, ...]
    # Its docstring is the rule's page: a summary, what goes wrong, and a paragraph "Fix: ...".
    check: Callable[..., Iterator[Problem]]
    takes_context: bool = False
    node: type | None = None
    queries: Queries | None = None
    supersedes: tuple[str, ...] = ()
    is_fallback: bool = False
    judges_updates: bool = False
    symptom: Symptom = Symptom.NONE
    weigh: Weighing | None = None


RULES: dict[str, Rule] = {}


def rule(
    rule_id: str,
    severity: Severity,
    *kinds: Target,
    node: type | None = None,
    queries: Queries | None = None,
    supersedes: tuple[str, ...] = (),
    is_fallback: bool = False,
    judges_updates: bool = False,
    symptom: Symptom = Symptom.NONE,
    weigh: Weighing | None = None,
) -> Callable[[Check], Check]:
    """Register a generator of problems. It takes its node, and then the Context if it has a parameter `context`.

    `node` is one of the classes in `engine/walk.py`, or None for the object as it is written. `queries` gives what
    the rule asks of the cluster, and is called again when there are new results. Such a rule runs only with a
    cluster, and never denies an update. A finding of a rule in `supersedes` is dropped if this rule has one within
    its extent, and a fallback's is dropped if any other rule tells its fault. With `judges_updates` the rule itself
    compares its subject with `context.old`: no stored fault excuses it, and it may deny any update. `weigh` may
    soften or drop each problem of a rule whose node starts with a pod set.
    """

    def register(check: Check) -> Check:
        if rule_id in RULES:
            raise ValueError(f"two rules have the id {rule_id}")
        required = [p.name for p in signature(check).parameters.values() if p.default is Parameter.empty]
        takes_context = len(required) > 1 if node is None else "context" in required
        RULES[rule_id] = Rule(
            rule_id,
            severity,
            kinds,
            check,
            takes_context,
            node,
            queries,
            supersedes,
            is_fallback,
            judges_updates,
            symptom,
            weigh,
        )
        rules_for.cache_clear()
        rules_by_node.cache_clear()
        rules_by_queries.cache_clear()
        return check

    return register


@cache
def rules_for(kind: Target) -> tuple[Rule, ...]:
    return tuple(entry for entry in RULES.values() if kind in entry.kinds)


@cache
def rules_by_node(kind: Target, has_cluster: bool) -> dict[type | None, list[Rule]]:
    groups: dict[type | None, list[Rule]] = {}
    for entry in rules_for(kind):
        if has_cluster or not entry.queries:
            groups.setdefault(entry.node, []).append(entry)
    return groups


@cache
def rules_by_queries(kind: Target) -> dict[Queries, list[Rule]]:
    groups: dict[Queries, list[Rule]] = {}
    for entry in rules_for(kind):
        if entry.queries:
            groups.setdefault(entry.queries, []).append(entry)
    return groups
