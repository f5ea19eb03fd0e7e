"""The pods that mpi-operator makes of an MPIJob v2beta1."""

from msgspec.structs import replace

from trainguard.edits import value_at
from trainguard.kube.merge import mounts, with_container
from trainguard.kube.pods import Container, PodSpec, Volume, VolumeSource
from trainguard.kube.views import Metadata
from trainguard.resources.jobs import Role
from trainguard.resources.kinds import WORKER
from trainguard.workloads.base import owned_by_batch_job
from trainguard.workloads.training_operator import LABEL, MPI_CONFIG, RolePodSet, mpi_config_volume

ROOT_KEYS = "/root/.ssh"


class MpiPodSet(RolePodSet):
    def _completed(self, role: Role, main: Container) -> PodSpec:
        job, pod = self._job, role.pod
        paths = {"ssh-auth": job.spec.ssh_auth_mount_path or ROOT_KEYS}
        volumes = [*pod.volumes, Volume("ssh-auth", secret=VolumeSource(secret_name=f"{job.name}-ssh"))]
        command, dns = main.command, pod.dns_config
        if role.name == WORKER:
            searches = value_at(dns, ("searches",))
            own_domain = f"{job.name}.{job.namespace}.svc.cluster.local"
            dns = (dns or {}) | {"searches": [*(searches if isinstance(searches, list) else ()), own_domain]}
            if not (main.command or main.args):
                command = ("/usr/sbin/sshd", "-De")
        else:
            paths |= MPI_CONFIG
            volumes.append(mpi_config_volume(job))
        return with_container(
            pod,
            main,
            replace(main, command=command, volume_mounts=main.volume_mounts + mounts(paths)),
            volumes=tuple(volumes),
            hostname=job.pod_name(role.name, 0),
            subdomain=job.name,
            dns_config=dns,
            dns_policy="ClusterFirstWithHostNet" if pod.host_network else pod.dns_policy,
        )

    def identity(self) -> Metadata:
        launcher_is_worker = self._job.spec.run_launcher_as_worker
        labels = {
            f"{LABEL}operator-name": "mpi-operator",
            f"{LABEL}job-name": self._job.name,
            f"{LABEL}job-role": self.name.lower(),
        }
        if self.name == WORKER:
            return self._owned_by_job(labels | {f"{LABEL}replica-index": str(int(launcher_is_worker))})
        return owned_by_batch_job(
            self.pod_name(0), labels | {f"{LABEL}replica-index": "0"} if launcher_is_worker else labels
        )
