"""A JobSet's replicatedJobs, and the batch Jobs that are made from them."""

from collections.abc import Iterator

from trainguard.findings import Problem
from trainguard.resources.jobset.jobsets import JobSet
from trainguard.rules.formats import (
    MAX_LABEL_LENGTH,
    has_label_characters,
    repeats,
)
from trainguard.rules.registry import DENY, JOBSETS, rule
from trainguard.text import plain, quote

_BATCH_JOB_POLICIES = ("Never", "OnFailure")

_SHORTEST_JOB_NAME = "a-"


@rule("step-name-invalid", DENY, *JOBSETS)
def step_name_invalid(jobset: JobSet) -> Iterator[Problem]:
    """A replicatedJob's name is repeated, or cannot be part of a Job's name.

    The JobSet of every TrainJob that uses the runtime is refused.

    Fix: Give each a short name of its own, of lower-case letters, digits and hyphens.
    """
    for step in jobset.steps:
        shortest = f"{_SHORTEST_JOB_NAME}{step.name}-0"
        if not has_label_characters(step.name) or len(shortest) > MAX_LABEL_LENGTH:
            message = f"{quote(step.name)} cannot be part of a Job's name of at most 63 characters"
            yield Problem(step.at("name"), f"{message}; use a few lower-case letters, digits and hyphens")
    for position, name in repeats([step.name for step in jobset.steps]):
        message = f"two replicatedJobs are named {quote(name)}, so the JobSet is refused; rename one"
        yield Problem(jobset.steps[position].at("name"), message)


@rule("step-restart-policy", DENY, *JOBSETS)
def step_restart_policy(jobset: JobSet) -> Iterator[Problem]:
    """A step's pod template has a `restartPolicy` that a batch Job does not accept.

    The step's Job is refused, so no pod appears.

    Fix: Use Never or OnFailure.
    """
    for step in jobset.steps:
        if (policy := step.spec.restart_policy) and policy not in _BATCH_JOB_POLICIES:
            message = f"a batch Job refuses restartPolicy {plain(policy)}; use Never or OnFailure"
            yield Problem(step.spec_at("restartPolicy"), message)
