"""Finding the few rules that have anything to say. On most objects that is none, and this is all they cost."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from trainguard.engine.subjects import Subject
from trainguard.findings import Severity
from trainguard.resources.workloads import Workload
from trainguard.rules.registry import RULES, Condition, Rule, Target, rules_for


class _Batch(NamedTuple):
    """Rules that are called in the same way."""

    when: Condition | None
    per_template: bool
    takes_context: bool
    rules: Sequence[Rule]


def rules_that_fire(subject: Subject) -> list[Rule]:
    """Of those that need no cluster. It may name some that turn out to be quiet."""
    target, model, context = subject
    # Only the workload itself was rehearsed.
    templates = model.distinct if isinstance(model, Workload) and not context.answers else model
    firing: list[Rule] = []
    for when, per_template, takes_context, rules in _batches(
        target, tuple(context.policy.severities.items()), len(RULES)
    ):
        tried = templates if per_template else model
        try:
            if when and not when(model, context):
                continue
            if takes_context:
                firing += [rule for rule in rules if next(rule.check(tried, context), None)]
            else:
                firing += [rule for rule in rules if next(rule.check(tried), None)]
        except Exception:
            firing += rules  # judging them one by one shows which has the bug
    return firing


@lru_cache(maxsize=256)
def _batches(target: Target, severities: tuple[tuple[str, Severity], ...], _rule_count: int) -> list[_Batch]:
    """`_rule_count` renews the cache when a program registers a rule of its own."""
    chosen = dict(severities)
    batches: dict[tuple[Condition | None, bool, bool], list[Rule]] = {}
    for rule in rules_for(target):
        if not rule.asks and chosen.get(rule.id, rule.severity) is not Severity.IGNORE:
            batches.setdefault((rule.when, rule.per_template, rule.takes_context), []).append(rule)
    return [_Batch(*key, rules) for key, rules in batches.items()]
