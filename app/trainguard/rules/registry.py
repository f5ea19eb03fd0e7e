"""How a function becomes a rule."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from trainguard.findings import Problem, Severity
from trainguard.resources.kinds import JOBS, LAUNCH, RUNTIMES, Kind

Check = TypeVar("Check", bound=Callable[[Any], Iterator[Problem]])

DENY, WARN, IGNORE = Severity.DENY, Severity.WARN, Severity.IGNORE
JOBSETS = (*RUNTIMES, LAUNCH)
WORKLOADS = (*JOBS, *JOBSETS)


class Rule(NamedTuple):
    id: str
    severity: Severity
    kinds: tuple[Kind, ...]
    # Its docstring is the rule's documentation: a summary, what goes wrong, and a paragraph "Fix: ...".
    check: Callable[[Any], Iterator[Problem]]


RULES: dict[str, Rule] = {}


def rule(rule_id: str, severity: Severity, *kinds: Kind) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        if rule_id in RULES:
            raise ValueError(f"two rules have the id {rule_id}")
        RULES[rule_id] = Rule(rule_id, severity, kinds, check)
        return check

    return register


def rules_for(kind: Kind) -> tuple[Rule, ...]:
    return tuple(entry for entry in RULES.values() if kind in entry.kinds)
