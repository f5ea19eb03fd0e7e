"""Finding the few rules that have anything to say. On most objects that is none, and this is all they cost."""

from functools import lru_cache

from trainguard.engine.subjects import Subject
from trainguard.findings import Severity
from trainguard.resources.workloads import Workload
from trainguard.rules.registry import RULES, Condition, Rule, Target, rules_for


def rules_that_fire(subject: Subject) -> list[Rule]:
    """Of those that need no cluster. It may name some that turn out to be quiet."""
    model, context = subject.model, subject.context
    # Only the workload itself was rehearsed.
    templates = model.distinct if isinstance(model, Workload) and not context.answers else model
    firing: list[Rule] = []
    for when, rules in _by_condition(subject.target, tuple(context.policy.severities.items()), len(RULES)).items():
        try:
            if when and not when(model, context):
                continue
            for rule in rules:
                tried = templates if rule.per_template else model
                if next(rule.check(tried, context) if rule.takes_context else rule.check(tried), None):
                    firing.append(rule)
        except Exception:
            # Judging them one by one shows which has the bug.
            firing += [rule for rule in rules if rule not in firing]
    return firing


@lru_cache(maxsize=256)
def _by_condition(
    target: Target, severities: tuple[tuple[str, Severity], ...], _rule_count: int
) -> dict[Condition | None, list[Rule]]:
    """`_rule_count` renews the cache when a program registers a rule of its own."""
    chosen = dict(severities)
    groups: dict[Condition | None, list[Rule]] = {}
    for rule in rules_for(target):
        if not rule.asks and chosen.get(rule.id, rule.severity) is not Severity.IGNORE:
            groups.setdefault(rule.when, []).append(rule)
    return groups
