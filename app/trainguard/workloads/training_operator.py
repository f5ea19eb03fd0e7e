"""The pods that the training operator makes of a job, and that its predecessor made of a legacy one."""

import re
from functools import cached_property

from msgspec.structs import replace

from trainguard.kube.environment import Environment, env_entries
from trainguard.kube.merge import mounts, with_container
from trainguard.kube.pods import Container, PodSpec, Port, Resources, Volume, VolumeSource
from trainguard.kube.quantities import Quantity
from trainguard.kube.views import Metadata
from trainguard.resources.jobs import Job, Role
from trainguard.resources.kinds import WORKER, Rendezvous
from trainguard.workloads.base import PodSet, Variant, Workload, owned_by, owned_by_batch_job
from trainguard.workloads.variables import Replica

INIT_PYTORCH = "init-pytorch"
KUBECTL_DELIVERY = "kubectl-delivery"
LABEL = "training.kubeflow.org/"
MPI_CONFIG = {"mpi-job-config": "/etc/mpi"}
# Each role's variables name every role, so with very many their cost would be quadratic.
_MAX_ROLES_WITH_VARIABLES = 16
_ADDS_BY_ROLE = (Rendezvous.TORCH, Rendezvous.MPI_KUBECTL, Rendezvous.MPI_SSH)
_ELASTIC_HOROVOD = re.compile("--host-discovery-script|discover_hosts")


class RolePodSet(PodSet):
    written: Role

    def __init__(self, job: Job, role: Role, cluster_domain: str, before: "RolePodSet | None") -> None:
        self._job = job
        self._cluster_domain = cluster_domain
        if before and job.kind.rendezvous not in _ADDS_BY_ROLE and role.is_copy_of(before.written):
            pod = before.pod
        else:
            policy = "Never" if role.restart_policy == "ExitCode" else role.restart_policy
            main = role.main or next(iter(role.pod.containers), None)
            pod = replace(self._completed(role, main) if main else role.pod, restart_policy=policy)
        super().__init__(role, pod)
        self.waits_for_others = role.is_known and role.name not in job.kind.outlive_job and not job.lacks_torch_master
        if job.elastic and role is job.known_roles.get(WORKER):
            least, most = job.elastic_range
            # The minimum is of all nodes, a Master included. The maximum bounds the autoscaler's count of workers.
            self.least, self.most = min(self.least, max(least - job.count("Master"), 0)), max(self.most, most)

    def _completed(self, role: Role, main: Container) -> PodSpec:
        job, pod = self._job, role.pod
        if job.kind.rendezvous is Rendezvous.MPI_KUBECTL:
            self.makes_own_account = role.name != WORKER
            return _with_kubectl(job, role, main)
        if job.kind.port and all(port.name != job.kind.port[0] for port in main.ports):
            pod = with_container(pod, main, replace(main, ports=(*main.ports, Port(*job.kind.port))))
        if job.kind.rendezvous is Rendezvous.TORCH and role.name == WORKER and "Master" in job.known_roles:
            # The operator's administrator can replace it.
            without = replace(pod, restart_policy="Never" if role.restart_policy == "ExitCode" else role.restart_policy)
            self.variants = (Variant(without, f"without {INIT_PYTORCH}", f"for the operator's {INIT_PYTORCH}"),)
            pod = replace(pod, init_containers=(*pod.init_containers, _wait_for_master(job)))
        return pod

    @property
    def restart_policy(self) -> str:
        return self.written.restart_policy

    def pod_name(self, number: int) -> str:
        return self._job.pod_name(self.name, number)

    def env(self, index: int, container: Container | None = None) -> Environment:
        job = self._job
        if container is not None and container is not self.main:
            is_sidecar = self.position_of(container) < len(self.pod.containers)
            if not (is_sidecar and job.kind.env_in_sidecars):
                return {}
        if index == 0 and container is not None:
            return self._first_env
        return Replica(job, self.written, index, self._cluster_domain).environment()

    @cached_property
    def _first_env(self) -> Environment:
        return self.env(0) if len(self._job.roles) <= _MAX_ROLES_WITH_VARIABLES else {}

    def identity(self) -> Metadata:
        job, kind = self._job, self._job.kind
        if kind.legacy:
            labels = {"tf_job_name": job.name, "job_type": self.name, "task_index": "0", kind.group: ""}
            return owned_by_batch_job(self.pod_name(0), labels)
        labels = {
            f"{LABEL}operator-name": f"{kind.name.lower()}-controller",
            f"{LABEL}job-name": job.name,
            f"{LABEL}replica-type": self.name.lower(),
        }
        if kind.service_per_pod:
            labels[f"{LABEL}replica-index"] = "0"
        if job.ending and job.ending.role is self.written:
            labels[f"{LABEL}job-role"] = "master"
        return self._owned_by_job(labels)

    def _owned_by_job(self, labels: dict[str, str]) -> Metadata:
        job = self._job
        return owned_by(job.kind.api_version, job.kind.name, job.name, f"{job.name}-{self.name.lower()}-", labels)


class JobWorkload(Workload):
    resource: Job

    def __init__(self, job: Job, cluster_domain: str, pod_set: type[RolePodSet] = RolePodSet) -> None:
        label = "tf_job_name" if job.kind.legacy else f"{LABEL}job-name"
        pod_sets: list[RolePodSet] = []
        for role in job.roles:
            pod_sets.append(pod_set(job, role, cluster_domain, pod_sets[-1] if pod_sets else None))
        super().__init__(job, pod_sets, {label: job.name})

    def _fewest(self, pods: PodSet) -> int:
        """Some jobs take workers as they come."""
        launcher = self.resource.known_roles.get("Launcher")
        words = (*launcher.main.command, *launcher.main.args) if launcher and launcher.main else ()
        is_loose = self.resource.spec.enable_dynamic_worker or any(map(_ELASTIC_HOROVOD.search, words))
        return 1 if is_loose and pods.name == WORKER else pods.least


def mpi_config_volume(job: Job) -> Volume:
    return Volume("mpi-job-config", config_map=VolumeSource(name=f"{job.name}-config"))


def _wait_for_master(job: Job) -> Container:
    return Container(
        INIT_PYTORCH,
        "alpine:3.10",
        "IfNotPresent",
        command=("sh", "-c", f"until nslookup {job.pod_name('Master', 0)}; do sleep 2; done"),
        resources=Resources({"cpu": "100m", "memory": "20Mi"}, {"cpu": "50m", "memory": "10Mi"}),
    )


def _with_kubectl(job: Job, role: Role, main: Container) -> PodSpec:
    pod = role.pod
    if role.name == WORKER:
        worker = main if main.command else replace(main, command=("sleep",), args=("365d",))
        worker = replace(worker, volume_mounts=main.volume_mounts + mounts(MPI_CONFIG))
        return with_container(pod, main, worker, volumes=(*pod.volumes, mpi_config_volume(job)))
    shared = mounts({"mpi-job-kubectl": "/opt/kube", **MPI_CONFIG})
    amounts: dict[str, Quantity] = {"cpu": "100m", "memory": "512Mi", "ephemeral-storage": "5Gi"}
    delivery = Container(
        KUBECTL_DELIVERY,
        "ghcr.io/kubeflow/training-v1/kubectl-delivery:latest",
        "IfNotPresent",
        env=env_entries({"TARGET_DIR": "/opt/kube", "NAMESPACE": job.namespace}),
        volume_mounts=shared,
        resources=Resources(amounts, amounts),
    )
    return with_container(
        pod,
        main,
        replace(main, volume_mounts=main.volume_mounts + shared),
        init_containers=(*pod.init_containers, delivery),
        volumes=(*pod.volumes, Volume("mpi-job-kubectl", empty_dir={}), mpi_config_volume(job)),
        service_account_name=pod.service_account_name or job.pod_name(role.name, 0),
    )
