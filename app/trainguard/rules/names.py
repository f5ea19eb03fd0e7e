"""The names that controllers will generate. They are measured, never built one by one."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.jobs import Job
from trainguard.resources.kinds import JOBS, LAUNCH, TRAIN_JOB, WORKER, jobs_where
from trainguard.resources.launches import Launch
from trainguard.resources.runtimes import Runtime
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.formats import (
    LONGEST_LABEL,
    has_label_characters,
    has_service_characters,
    is_dns_subdomain,
    repeats,
)
from trainguard.rules.registry import DENY, JOBSETS, rule
from trainguard.text import counted, quote

_NAME = at("metadata", "name")
# A name this short fits beside any known role and any index.
_ALWAYS_FITS = LONGEST_LABEL - max(len(f"-{role}-{2**31}") for kind in JOBS for role in kind.roles)
_SHORTEST_JOB_NAME = "a-"


@rule("name-invalid", DENY, *JOBS, TRAIN_JOB)
def name_invalid(job: Job | TrainJob) -> Iterator[Problem]:
    """The job's name cannot begin the name of a Service.

    Its Services are refused, so its pods never find each other. MPIJob v1 makes no Services, and may have any
    name that a pod may have.

    Fix: Start with a letter, and use only lower-case letters, digits and hyphens.
    """
    is_valid = has_service_characters if _makes_services(job) else is_dns_subdomain
    if job.name and not is_valid(job.name):
        message = f"the name {quote(job.name)} cannot name the job's Services and pods, so they are refused"
        yield Problem(_NAME, f"{message}; start with a letter, and use lower-case letters, digits and hyphens")


@rule("name-too-long", DENY, *jobs_where(lambda kind: not kind.legacy), LAUNCH)
def name_too_long(job: Job | Launch) -> Iterator[Problem]:
    """A name that the controller derives from the job's is longer than 63 characters.

    The Service, pod or JobSet is refused, and the job never starts. The role or step and its highest index
    count too. With `generateName`, so do the five random characters.

    Fix: Shorten the job's name.
    """
    if len(job.name) <= _ALWAYS_FITS and isinstance(job, Job) and len(job.known_roles) == len(job.roles):
        return
    longest = max(_generated_names(job), key=len, default="")
    if job.name and len(longest) > LONGEST_LABEL:
        message = f"the generated name {quote(longest)} has {len(longest)} characters, and is refused above 63"
        excess = counted(len(longest) - LONGEST_LABEL, "character")
        yield Problem(_NAME, f"{message}; shorten the job's name by {excess}")


@rule("role-name-invalid", DENY, *jobs_where(lambda kind: kind.unknown_roles_run))
def role_name_invalid(job: Job) -> Iterator[Problem]:
    """An extra role's name cannot be part of a pod's name.

    The role's pods are refused, which stalls the whole job.

    Fix: Use only letters, digits and hyphens.
    """
    for role in job.roles:
        if not role.is_known and not has_label_characters(role.name.lower()):
            message = f"{quote(role.key)} cannot be part of a pod's name; use only letters, digits and hyphens"
            yield Problem(role.at(), message)


@rule("step-name-invalid", DENY, *JOBSETS)
def step_name_invalid(runtime: Runtime) -> Iterator[Problem]:
    """A replicatedJob's name is repeated, or cannot be part of a Job's name.

    The JobSet of every TrainJob that uses the runtime is refused.

    Fix: Give each a short name of its own, of lower-case letters, digits and hyphens.
    """
    for step in runtime.steps:
        shortest = f"{_SHORTEST_JOB_NAME}{step.name}-0"
        if not has_label_characters(step.name) or len(shortest) > LONGEST_LABEL:
            message = f"{quote(step.name)} cannot be part of a Job's name of at most 63 characters"
            yield Problem(step.at("name"), f"{message}; use a few lower-case letters, digits and hyphens")
    for position, name in repeats([step.name for step in runtime.steps]):
        message = f"two replicatedJobs are named {quote(name)}, so the JobSet is refused; rename one"
        yield Problem(runtime.steps[position].at("name"), message)


def _makes_services(job: Job | TrainJob) -> bool:
    return isinstance(job, TrainJob) or job.kind.service_per_pod or job.kind.shared_service


def _generated_names(job: Job | Launch) -> Iterator[str]:
    if isinstance(job, Launch):
        for step in job.steps:
            batch_job = f"{job.name}-{step.name}-{max(step.replicas - 1, 0)}"
            yield f"{batch_job}-{max(step.parallelism - 1, 0)}-xxxxx" if step.is_indexed else batch_job
    elif job.kind.service_per_pod:
        for role in job.roles:
            yield job.pod_name(role.name, max(role.count - 1, 0))
    elif job.kind.shared_service:
        yield job.pod_name(WORKER, max(job.count(WORKER) - 1, 0))
    else:
        yield job.name  # as the value of a label
