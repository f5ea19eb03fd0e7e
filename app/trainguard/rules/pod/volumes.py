"""Volumes and their mounts."""

from collections.abc import Iterator

from msgspec.structs import astuple

from trainguard.findings import Problem
from trainguard.resources.kinds import JOBS
from trainguard.resources.kube.pod_spec import Volume
from trainguard.resources.operator.jobs import Job
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.workloads import Workload
from trainguard.rules.formats import DNS_LABEL_FIX, is_dns_label
from trainguard.rules.registry import DENY, WARN, WORKLOADS, rule
from trainguard.text import quote


@rule("volume-name-invalid", DENY, *WORKLOADS)
def volume_name_invalid(workload: Workload) -> Iterator[Problem]:
    """A volume's name is no DNS label, is used twice, or is one that the MPIJob controller adds.

    Every pod is refused, and the job sits with no status.

    Fix: Give each volume its own name, of lower-case letters, digits and hyphens.
    """
    for pods in workload.pod_sets:
        taken = set(pods.added_volumes)
        for i, volume in enumerate(pods.spec.volumes):
            if not is_dns_label(volume.name):
                message = f"{quote(volume.name)} is not a valid volume name, so the pod is refused"
                yield Problem(pods.spec_at("volumes", i, "name"), f"{message}; {DNS_LABEL_FIX}")
            elif volume.name in taken:
                message = f"the pod will have two volumes named {quote(volume.name)}, and be refused; rename this"
                yield Problem(pods.spec_at("volumes", i, "name"), message)
            taken.add(volume.name)


@rule("volume-source-invalid", DENY, *WORKLOADS)
def volume_source_invalid(workload: Workload) -> Iterator[Problem]:
    """A volume has several sources, or its source does not say what to mount.

    Every pod is refused. A TrainJob's patch merges into a volume of the same name, so it can add a second source.

    Fix: Give it one complete source.
    """
    for pods in workload.pod_sets:
        for i, volume in enumerate(pods.spec.volumes):
            if fault := _source_fault(volume):
                message = f"the pod is refused, since volume {quote(volume.name)} {fault}"
                yield Problem(pods.spec_at("volumes", i), message)


def _source_fault(volume: Volume) -> str | None:
    claim, secret, config_map = volume.persistent_volume_claim, volume.secret, volume.config_map
    fields = astuple(volume)
    if len(fields) - fields.count(None) > 2:  # its name, and one source
        return "has several sources; keep one"
    if claim and not claim.claim_name:
        return "names no claim; set claimName"
    if secret and not secret.secret_name:
        return "names no Secret; set secretName"
    if config_map and not config_map.name:
        return "names no ConfigMap; set name"
    if (folder := volume.host_path or volume.nfs) and not folder.path:
        return "names no folder; set path"
    return None


@rule("mount-invalid", DENY, *WORKLOADS)
def mount_invalid(workload: Workload) -> Iterator[Problem]:
    """A mount has no path, repeats a path, or has a `subPath` that leaves its volume.

    Every pod is refused.

    Fix: Give each mount its own `mountPath`, and keep `subPath` relative and free of `..`.
    """
    for pods, container in workload.containers:
        taken = {""}
        for i, mount in enumerate(container.volume_mounts):
            if mount.mount_path in taken:
                message = f"the mountPath {quote(mount.mount_path)} is empty or repeated, so the pod is refused"
                yield Problem(pods.container_at(container, "volumeMounts", i), f"{message}; choose another")
            elif (sub_path := mount.sub_path) and (sub_path[0] == "/" or "/../" in f"/{sub_path}/"):
                message = f"the subPath {quote(sub_path)} leaves its volume, so the pod is refused"
                yield Problem(pods.container_at(container, "volumeMounts", i), f"{message}; make it relative")
            taken.add(mount.mount_path)


@rule("mount-without-volume", WARN, *JOBS, ResolvedTrainJob)
def mount_without_volume(job: Job | ResolvedTrainJob) -> Iterator[Problem]:
    """A mount names a volume that the pod does not have.

    Every pod is refused, unless another webhook adds the volume. A runtime is judged with each TrainJob,
    whose patches may supply it.

    Fix: Add the volume, or correct the mount's name.
    """
    claims = set(job.claim_names) if isinstance(job, ResolvedTrainJob) else ()
    for pods in job.pod_sets:
        volumes = {volume.name for volume in pods.spec.volumes}.union(pods.added_volumes, pods.plugin_volumes)
        for container in pods.containers:
            for i, mount in enumerate(container.volume_mounts):
                if mount.name not in volumes and mount.name not in claims:
                    message = f"there is no volume {quote(mount.name)}, so the pod is refused; add it to volumes"
                    yield Problem(pods.container_at(container, "volumeMounts", i), message)
