"""The pods that the JobSet and Job controllers make of a JobSet."""

from collections.abc import Mapping, Sequence
from hashlib import sha1
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from trainguard.kube.environment import Environment
from trainguard.kube.pods import Container, PodObject, PodSpec, Toleration, Volume, VolumeSource
from trainguard.kube.views import Metadata
from trainguard.resources.jobsets import JobSet, ReplicatedJob
from trainguard.resources.kinds import NODE
from trainguard.workloads.base import NO_UID, PodSet, Workload, owned_by_batch_job

COMPLETION_INDEX = "JOB_COMPLETION_INDEX"
_KEY = "jobset.sigs.k8s.io/"
_INDEX_LABEL = "batch.kubernetes.io/job-completion-index"
_EXCLUSIVE = f"alpha.{_KEY}exclusive-topology"
_BY_NODE_SELECTOR = f"alpha.{_KEY}node-selector"


class Placing(NamedTuple):
    """What a step's pods know of the whole JobSet."""

    namespace: str
    # Those of the JobSet itself.
    annotations: Mapping[str, str]
    claims: frozenset[str]
    # The number of the step's first batch Job among all, and how many there are.
    first_job: int
    job_count: int


def placings(jobset: JobSet, namespace: str, metadata: Metadata) -> list[Placing]:
    *firsts, total = accumulate((max(step.replicas, 0) for step in jobset.steps), initial=0)
    annotations, claims = metadata.annotations or {}, frozenset(jobset.claim_names)
    return [Placing(namespace, annotations, claims, first, total) for first in firsts]


class StepPodSet(PodSet):
    """A pod's index is that within its batch Job."""

    written: ReplicatedJob

    def __init__(self, jobset: JobSet, step: ReplicatedJob, placing: Placing, pod: PodSpec | None = None) -> None:
        """`pod` is the step's template, if Trainer has changed it."""
        self._jobset = jobset
        self._placing = placing
        self._job_name = f"{jobset.name}-{step.name}-0"
        self._exclusive: dict[str, str] = {}
        for annotations in (placing.annotations, step.written.template.metadata.annotations or {}):
            if _EXCLUSIVE in annotations:
                self._exclusive |= {k: annotations[k] for k in (_EXCLUSIVE, _BY_NODE_SELECTOR) if k in annotations}
        super().__init__(step, self._completed(step, pod or step.pod))
        self.after = tuple(other.name for other in step.written.depends_on if other.status != "Ready")
        self.beside = tuple(other.name for other in step.written.depends_on if other.status == "Ready")
        self.is_initializer = step.required_container not in (None, NODE)

    def _completed(self, step: ReplicatedJob, pod: PodSpec) -> PodSpec:
        name, network = self._jobset.name, self._jobset.jobset_spec.network
        mounted = dict.fromkeys(mount.name for container in step.containers for mount in container.volume_mounts)
        claims = self._placing.claims.intersection(mounted) - {volume.name for volume in pod.volumes}
        volumes = (Volume(claim, VolumeSource(f"{claim}-{name}")) for claim in mounted if claim in claims)
        pod = replace(
            pod,
            restart_policy=pod.restart_policy or "OnFailure",
            subdomain=(network.subdomain or name) if network.enable_dns_hostnames else pod.subdomain,
            volumes=(*pod.volumes, *volumes),
        )
        if len(self._exclusive) < 2:
            return pod
        own_nodes = {f"alpha.{_KEY}namespaced-job": f"{self._placing.namespace}_{self._job_name}"}
        toleration = Toleration(f"alpha.{_KEY}no-schedule", "Exists", effect="NoSchedule")
        return replace(pod, node_selector=pod.node_selector | own_nodes, tolerations=(*pod.tolerations, toleration))

    @property
    def job_size(self) -> int:
        return max(self.written.parallelism, 1)

    @property
    def last_index(self) -> int:
        return max(self.job_size, self.written.completions or 0) - 1

    def pod_name(self, number: int) -> str:
        """The host name. The pod's own name has a random suffix too."""
        return "{}-{}-{}-{}".format(self._jobset.name, self.name, *divmod(number, self.job_size))

    def env(self, index: int, container: Container | None = None) -> Environment:
        container = container or self.main_or_first
        is_set = container is not None and container.variable(COMPLETION_INDEX) is not None
        return {COMPLETION_INDEX: str(index)} if self.written.is_indexed and not is_set else {}

    def as_first(self, pod: PodSpec) -> PodObject:
        return super().as_first(replace(pod, hostname=self.pod_name(0)) if self.written.is_indexed else pod)

    def identity(self) -> Metadata:
        placing = self._placing
        identity = {
            "jobset-name": self._jobset.name,
            "jobset-uid": NO_UID,
            "replicatedjob-name": self.name,
            "replicatedjob-replicas": self.written.replicas,
            "global-replicas": placing.job_count,
            "job-index": 0,
            "job-global-index": placing.first_job,
            "job-key": sha1(f"{placing.namespace}/{self._job_name}".encode(), usedforsecurity=False).hexdigest(),
            "restart-attempt": 0,
        }
        labels = {_KEY + key: str(value) for key, value in identity.items()}
        labels |= {_INDEX_LABEL: "0"} if self.written.is_indexed else {}
        return replace(owned_by_batch_job(self._job_name, labels), annotations=labels | self._exclusive)

    def is_like(self, other: PodSet) -> bool:
        same_job = isinstance(other, StepPodSet) and self.written.written.template == other.written.written.template
        return same_job and super().is_like(other)


class JobSetWorkload(Workload):
    resource: JobSet

    def __init__(self, jobset: JobSet, namespace: str, pod_sets: Sequence[StepPodSet] | None = None) -> None:
        if pod_sets is None:
            steps = zip(jobset.steps, placings(jobset, namespace, jobset.metadata), strict=True)
            pod_sets = [StepPodSet(jobset, step, placing) for step, placing in steps]
        super().__init__(jobset, pod_sets, {f"{_KEY}jobset-name": jobset.name})
