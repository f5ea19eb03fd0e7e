"""How far a stored job has come, by its status and its pods."""

from dataclasses import dataclass

import msgspec

from trainguard.client.job_pods import PodTally
from trainguard.engine import Admission
from trainguard.kube.decoding import read_view
from trainguard.kube.requests import reserved_gpus
from trainguard.kube.views import Status
from trainguard.resources.kinds import MULTIKUEUE
from trainguard.resources.replicas import Replicated
from trainguard.resources.trainjobs import TrainJob
from trainguard.workloads import workload_of


@dataclass(slots=True)
class ScannedJob:
    # Succeeded, Failed, Restarting, Running or Created, or empty if no controller has written a status.
    reported: str
    is_suspended: bool
    is_deleting: bool
    # Its pods are in another cluster.
    is_remote: bool
    # Over the pods that run at once. None if the job or its runtime could not be read.
    gpus: int | None
    # How many pods each stage has, in the order in which they run.
    stages: list[int]
    # None if they could not be listed.
    pods: PodTally | None = None

    @property
    def is_finished(self) -> bool:
        return self.reported in ("Succeeded", "Failed")

    @property
    def is_untouched(self) -> bool:
        # A job for another cluster has no status for as long as it is queued.
        return not (self.reported or (self.pods and self.pods.phases) or (self.is_remote and self.is_suspended))

    @property
    def should_have_pods(self) -> bool:
        return not (self.is_finished or self.is_suspended or self.is_deleting or self.is_remote)

    @property
    def state(self) -> str:
        if self.is_finished:
            return self.reported
        if self.is_deleting or self.is_suspended:
            return "Deleting" if self.is_deleting else "Suspended"
        if self.is_untouched:
            return "Untouched"
        if self.pending_pods:
            return "Pending"
        if self.pods is None or self.is_remote or self.reported == "Restarting":
            return self.reported
        if self.absent_pods:
            return "Incomplete" if self.pods.phases else "NoPods"
        return "Running" if self.pods.phases["Running"] else self.reported or "Created"

    @property
    def pending_pods(self) -> int:
        return self.pods.phases["Pending"] if self.pods and self.should_have_pods else 0

    @property
    def expected_pods(self) -> int:
        """Those of the stages that have ended, and of the next one."""
        succeeded, expected = self.pods.phases["Succeeded"] if self.pods else 0, 0
        for count in self.stages:
            if expected > succeeded:
                break
            expected += count
        return expected

    @property
    def absent_pods(self) -> int:
        return max(self.expected_pods - self.pods.phases.total(), 0) if self.pods and self.should_have_pods else 0

    @property
    def idle_gpus(self) -> int:
        return self.pods.held_gpus if self.pods and self.is_finished else 0


def scanned_job(admission: Admission) -> ScannedJob:
    job, manifest = admission.outcome(), admission.manifest
    is_suspended, managed_by = (
        (job.is_suspended, job.managed_by) if isinstance(job, Replicated | TrainJob) else (False, None)
    )
    gpus, stages = None, [1]
    if isinstance(job, Replicated):
        workload = workload_of(job)
        gpus = workload.peak(lambda pods: max(pods.count, 0) * reserved_gpus(pods.pod))
        stages = [sum(max(pods.count, 0) for pods in stage) for stage in workload.stages]
    is_deleting = "deletionTimestamp" in manifest["metadata"]
    return ScannedJob(
        _reported(manifest.get("status")), is_suspended, is_deleting, managed_by == MULTIKUEUE, gpus, stages
    )


def _reported(written: object) -> str:
    if not isinstance(written, dict) or not any(written.values()):
        return ""
    return read_view(Status, msgspec.json.encode(written))[0].reported
