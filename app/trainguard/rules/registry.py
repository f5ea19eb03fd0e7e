"""How a function becomes a rule."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from inspect import Parameter, signature
from typing import Any, NamedTuple, TypeVar

from trainguard.context import Context
from trainguard.findings import Problem, Severity
from trainguard.resources.kinds import JOBS, JOBSET, RUNTIMES, Kind
from trainguard.resources.questions import Question
from trainguard.resources.trainer.resolved import ResolvedTrainJob

# A kind, or the class of a subject that is not stored as such: ResolvedTrainJob, Scale, Unreadable or WrittenObject.
Target = Kind | type
Check = TypeVar("Check", bound=Callable[..., Iterator[Problem]])
Asks = Callable[[Any, Context[Any]], Iterable[Question[Any]]]
Condition = Callable[[Any, Context[Any]], object]

DENY, WARN, IGNORE = Severity.DENY, Severity.WARN, Severity.IGNORE
# Subjects that are a Runtime, a JobSet and a Workload.
TRAINER_RUNTIMES: tuple[Target, ...] = (*RUNTIMES, ResolvedTrainJob)
JOBSETS: tuple[Target, ...] = (JOBSET, *TRAINER_RUNTIMES)
WORKLOADS: tuple[Target, ...] = (*JOBS, *JOBSETS)
# The workloads that make pods, which a runtime alone does not.
POD_MAKERS: tuple[Target, ...] = tuple(target for target in WORKLOADS if target not in RUNTIMES)


class Rule(NamedTuple):
    id: str
    severity: Severity
    kinds: tuple[Target, ...]
    # Its docstring is the rule's page: a summary, what goes wrong, and a paragraph "Fix: ...".
    check: Callable[..., Iterator[Problem]]
    takes_context: bool = False
    asks: Asks | None = None
    judges_updates: bool = False
    when: Condition | None = None
    per_template: bool = False

    def problems(self, subject: object, context: Context[Any]) -> Iterator[Problem]:
        return self.check(subject, context) if self.takes_context else self.check(subject)


RULES: dict[str, Rule] = {}


def rule(
    rule_id: str,
    severity: Severity,
    *kinds: Target,
    asks: Asks | None = None,
    judges_updates: bool = False,
    when: Condition | None = None,
    per_template: bool = False,
) -> Callable[[Check], Check]:
    """Register a generator of problems. It takes its subject, and a Context if it has a second parameter.

    `asks` gives the rule's questions for the cluster, and is called again when there are new answers. Such a rule
    runs only with a cluster, and never denies an update. With `judges_updates` the rule itself compares its subject
    with `context.old`: no stored fault excuses it, and it may deny any update.

    Two options only save work. `when` must hold for the rule to find anything, and is tested once for all rules that
    share it. `per_template` says that the rule reads nothing but pod sets' templates, so equal ones are tried once.
    """

    def register(check: Check) -> Check:
        if rule_id in RULES:
            raise ValueError(f"two rules have the id {rule_id}")
        required = [p for p in signature(check).parameters.values() if p.default is Parameter.empty]
        RULES[rule_id] = Rule(
            rule_id, severity, kinds, check, len(required) > 1, asks, judges_updates, when, per_template
        )
        rules_for.cache_clear()
        return check

    return register


@cache
def rules_for(kind: Target) -> tuple[Rule, ...]:
    return tuple(entry for entry in RULES.values() if kind in entry.kinds)


def is_update(_: object, context: Context[Any]) -> bool:
    return context.old is not None
