"""One folder for each subject, and one function for each fault. Importing a module registers its rules."""

from trainguard.rules import cluster, fields, jobset, launch, limits, operator, pod, shape, trainer  # noqa: F401
from trainguard.rules.registry import RULES, Rule, rules_for

__all__ = ["RULES", "Rule", "rules_for"]
