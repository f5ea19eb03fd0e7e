"""One module for each subject, and one function for each fault. Importing a module registers its rules."""

from trainguard.rules import (  # noqa: F401
    compute_resources,
    containers,
    gangs,
    gpus,
    jobsets,
    mpi,
    names,
    network,
    patches,
    pods,
    rendezvous,
    restarts,
    roles,
    runtimes,
    shape,
    termination,
    torchtune,
    trainjobs,
    updates,
    volumes,
)
from trainguard.rules.registry import RULES, Rule, rules_for

__all__ = ["RULES", "Rule", "rules_for"]
