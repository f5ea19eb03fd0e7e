"""The names that controllers will generate. They are measured, never built one by one."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.kube.names import MAX_LABEL_LENGTH, has_service_characters, is_dns_subdomain
from trainguard.resources.jobs import LEGACY_NAME_LENGTH, Job
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import JOBS, JOBSET, TRAIN_JOB, WORKER, jobs_where
from trainguard.resources.trainjobs import TrainJob
from trainguard.rules.registry import DENY, rule
from trainguard.text import counted, quote
from trainguard.workloads.trainjobs import ResolvedTrainJob

_NAME = at("metadata", "name")
# A name this short fits beside any known role and any index.
_ALWAYS_FITS = MAX_LABEL_LENGTH - max(len(f"-{role}-{2**31}") for kind in JOBS for role in kind.roles)


@rule("name-invalid", DENY, *JOBS, TRAIN_JOB, JOBSET)
def name_invalid(job: Job | TrainJob | JobSet) -> Iterator[Problem]:
    """The job's name cannot begin the name of a Service.

    Its Services are refused, so its pods never find each other. MPIJob v1 makes no Services, and may have any
    name that a pod may have.

    Fix: Start with a letter, and use only lower-case letters, digits and hyphens.
    """
    is_valid = has_service_characters if _makes_services(job) else is_dns_subdomain
    # A legacy job's pods and Services take only the start of its name.
    used = f"{job.name[:LEGACY_NAME_LENGTH]}-0" if isinstance(job, Job) and job.kind.legacy else job.name
    if job.name and not is_valid(used):
        message = f"the name {quote(job.name)} cannot name the job's Services and pods, so they are refused"
        yield Problem(_NAME, f"{message}; start with a letter, and use lower-case letters, digits and hyphens")


@rule("name-too-long", DENY, *jobs_where(lambda kind: not kind.legacy), ResolvedTrainJob, JOBSET)
def name_too_long(job: Job | JobSet) -> Iterator[Problem]:
    """A name that the controller derives from the job's is longer than 63 characters.

    The Service, pod or JobSet is refused, and the job never starts. The role or step and its highest index
    count too. With `generateName`, so do the five random characters.

    Fix: Shorten the job's name.
    """
    if len(job.name) <= _ALWAYS_FITS and isinstance(job, Job) and len(job.known_roles) == len(job.roles):
        return
    longest = max(_generated_names(job), key=len, default="")
    if job.name and len(longest) > MAX_LABEL_LENGTH:
        message = f"the generated name {quote(longest)} has {len(longest)} characters, and is refused above 63"
        excess = counted(len(longest) - MAX_LABEL_LENGTH, "character")
        yield Problem(_NAME, f"{message}; shorten the job's name by {excess}")


def _makes_services(job: Job | TrainJob | JobSet) -> bool:
    return not isinstance(job, Job) or job.kind.service_per_pod or job.kind.shared_service


def _generated_names(job: Job | JobSet) -> Iterator[str]:
    if isinstance(job, JobSet):
        for step in job.steps:
            batch_job = f"{job.name}-{step.name}-{max(step.replicas - 1, 0)}"
            is_numbered = step.is_indexed and step.completions is not None
            yield f"{batch_job}-{max((step.completions or 0) - 1, 0)}-xxxxx" if is_numbered else batch_job
    elif job.kind.service_per_pod:
        for role in job.roles:
            yield job.pod_name(role.name, max(role.count - 1, 0))
    elif job.kind.shared_service:
        yield job.pod_name(WORKER, max(job.count(WORKER) - 1, 0))
    else:
        yield job.name  # as the value of a label
