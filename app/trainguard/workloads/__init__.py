"""One adapter for each controller: the pods that it makes of a resource."""

from trainguard.resources.jobs import Job
from trainguard.resources.jobsets import JobSet
from trainguard.resources.kinds import MPI_JOB_V2
from trainguard.resources.replicas import Replicated
from trainguard.resources.runtimes import Runtime
from trainguard.resources.submissions import Referenced, Resource
from trainguard.resources.trainjobs import TrainJob
from trainguard.workloads.base import Workload
from trainguard.workloads.jobset import JobSetWorkload
from trainguard.workloads.mpi_operator import MpiPodSet
from trainguard.workloads.trainer import TrainerWorkload
from trainguard.workloads.training_operator import JobWorkload, RolePodSet
from trainguard.workloads.trainjobs import ResolvedTrainJob


def workload_of(resource: Replicated, namespace: str = "", cluster_domain: str = "") -> Workload:
    """`cluster_domain` is the training operator's CUSTOM_CLUSTER_DOMAIN."""
    if isinstance(resource, Job):
        return JobWorkload(resource, cluster_domain, MpiPodSet if resource.kind is MPI_JOB_V2 else RolePodSet)
    if isinstance(resource, ResolvedTrainJob):
        return TrainerWorkload(resource, namespace)
    assert isinstance(resource, JobSet)
    return JobSetWorkload(resource, namespace)


def resolve(resource: Resource, referenced: Referenced | None) -> Resource:
    """What the controller gets: a TrainJob merged with its runtime, if that was read. It may raise TooLargeError."""
    if isinstance(resource, TrainJob) and isinstance(referenced, Runtime):
        return ResolvedTrainJob(resource, referenced)
    return resource
