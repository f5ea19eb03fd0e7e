"""One folder for each subject, and one function for each fault. Importing a module registers its rules."""

from trainguard.rules import (  # noqa: F401
    dry_run,
    fields,
    jobset,
    launch,
    limits,
    operator,
    pod,
    references,
    scheduling,
    shape,
    trainer,
)
from trainguard.rules.registry import RULES, Rule, rules_for

__all__ = ["RULES", "Rule", "rules_for"]
