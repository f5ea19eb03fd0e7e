"""Volumes and their mounts."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import astuple

from trainguard.context import Context
from trainguard.edits import Edit, FieldPath
from trainguard.findings import Problem
from trainguard.kube.names import DNS_LABEL_FIX, is_dns_label
from trainguard.kube.pods import Container, Projection, Volume
from trainguard.kube.quantities import amount
from trainguard.rules.pod.refusals import refusal_rule
from trainguard.rules.pod.resources import with_byte_unit
from trainguard.rules.registry import POD_MAKERS, WARN, WORKLOADS, Symptom, rule
from trainguard.text import quote
from trainguard.workloads.base import PodSet

_DEFAULT_SHARED_MEMORY = 2**26


@refusal_rule("volume-name-invalid", node=PodSet)
def volume_name_invalid(pods: PodSet) -> Iterator[Problem]:
    """A volume's name is no DNS label, is used twice, or is one that the MPIJob controller adds.

    Every pod is refused, and the job sits with no status.

    Fix: Give each volume its own name, of lower-case letters, digits and hyphens.
    """
    own = len(pods.written.pod.volumes)
    taken = {volume.name for volume in pods.pod.volumes[own:]}
    for i, volume in enumerate(pods.pod.volumes[:own]):
        if not is_dns_label(volume.name):
            message = f"{quote(volume.name)} is not a valid volume name, so the pod is refused"
            yield Problem(pods.spec_at("volumes", i, "name"), f"{message}; {DNS_LABEL_FIX}")
        elif volume.name in taken:
            message = f"the pod will have two volumes named {quote(volume.name)}, and be refused; rename this"
            yield Problem(pods.spec_at("volumes", i, "name"), message)
        taken.add(volume.name)


@refusal_rule("volume-source-invalid", node=Volume)
def volume_source_invalid(pods: PodSet, i: int, volume: Volume) -> Iterator[Problem]:
    """A volume has several sources, or its source does not say what to mount.

    Every pod is refused. A TrainJob's patch merges into a volume of the same name, so it can add a second source,
    or name what the runtime left open. A runtime that leaves a name open therefore only warns. So does `image`
    beside one other source, since a cluster without that feature drops it.

    Fix: Give it one complete source.
    """
    fields = astuple(volume)
    sources = len(fields) - fields.count(None) - 1
    if sources > 1:
        message = f"the pod is refused, since volume {quote(volume.name)} has several sources; keep one"
        yield Problem(pods.spec_at("volumes", i), message, only_warns=sources == 2 and volume.image is not None)
    elif fault := _unnamed_source(volume):
        result = "each TrainJob must patch it" if pods.may_be_patched else "the pod is refused"
        message = f"{result}, since volume {quote(volume.name)} {fault}"
        yield Problem(pods.spec_at("volumes", i), message, only_warns=pods.may_be_patched)


def _unnamed_source(volume: Volume) -> str | None:
    claim, secret, config_map = volume.persistent_volume_claim, volume.secret, volume.config_map
    if claim and not claim.claim_name:
        return "names no claim; set claimName"
    if secret and not secret.secret_name:
        return "names no Secret; set secretName"
    if config_map and not config_map.name:
        return "names no ConfigMap; set name"
    if (folder := volume.host_path or volume.nfs) and not folder.path:
        return "names no folder; set path"
    return None


@refusal_rule("file-mode-invalid", node=Volume)
def file_mode_invalid(pods: PodSet, i: int, volume: Volume) -> Iterator[Problem]:
    """A volume's `defaultMode` or `mode` is above 511, as when 644 is written for the octal 0644.

    Every pod is refused.

    Fix: Write it with a leading zero in YAML, or in decimal: 420 for 0644.
    """
    for path, mode in _file_modes(volume):
        if mode is None or 0 <= mode <= 0o777:
            continue
        place = pods.spec_at("volumes", i, *path)
        is_octal = 0 < mode <= 777 and not {"8", "9"} & set(str(mode))
        advice = f"write 0{mode} or {int(str(mode), 8)}" if is_octal else "use 0 to 511"
        fix = (Edit(place.path, int(str(mode), 8)),) if is_octal else ()
        yield Problem(place, f"the mode {mode} is decimal and out of range, so the pod is refused; {advice}", fix=fix)


def _file_modes(holder: Volume | Projection, path: FieldPath = ()) -> Iterator[tuple[FieldPath, int | None]]:
    for name, source in (
        ("secret", holder.secret),
        ("configMap", holder.config_map),
        ("downwardAPI", holder.downward_api),
    ):
        if source:
            yield (*path, name, "defaultMode"), source.default_mode
            yield from (((*path, name, "items", i, "mode"), item.mode) for i, item in enumerate(source.items))
    if isinstance(holder, Volume) and holder.projected:
        yield ("projected", "defaultMode"), holder.projected.default_mode
        for i, part in enumerate(holder.projected.sources):
            yield from _file_modes(part, ("projected", "sources", i))


@refusal_rule("mount-invalid", node=Container)
def mount_invalid(pods: PodSet, container: Container) -> Iterator[Problem]:
    """A mount has no path, has the path of another or of the controller's, or has a `subPath` that leaves its volume.

    Every pod is refused.

    Fix: Give each mount its own `mountPath`, and keep `subPath` relative and free of `..`.
    """
    own, taken = len(pods.as_written(container).volume_mounts), {""}
    added = {mount.mount_path for mount in container.volume_mounts[own:]}
    for i, mount in enumerate(container.volume_mounts[:own]):
        if mount.mount_path in added:
            message = f"the controller mounts its own volume at {quote(mount.mount_path)}, so the pod is refused"
            yield Problem(pods.container_at(container, "volumeMounts", i), f"{message}; choose another path")
        elif mount.mount_path in taken:
            message = f"the mountPath {quote(mount.mount_path)} is empty or repeated, so the pod is refused"
            yield Problem(pods.container_at(container, "volumeMounts", i), f"{message}; choose another")
        elif (sub_path := mount.sub_path) and (sub_path[0] == "/" or "/../" in f"/{sub_path}/"):
            message = f"the subPath {quote(sub_path)} leaves its volume, so the pod is refused"
            yield Problem(pods.container_at(container, "volumeMounts", i), f"{message}; make it relative")
        taken.add(mount.mount_path)


@rule("mount-without-volume", WARN, *POD_MAKERS, node=PodSet, symptom=Symptom.PODS_ABSENT)
def mount_without_volume(pods: PodSet, context: Context[Any]) -> Iterator[Problem]:
    """A mount names a volume that the pod does not have.

    Every pod is refused, unless another webhook adds the volume, which a rehearsal shows. A runtime is judged
    with each TrainJob, whose patches may supply it.

    Fix: Add the volume, or correct the mount's name.
    """
    volumes = {volume.name for volume in pods.pod.volumes}
    for container in pods.containers:
        for i, mount in enumerate(container.volume_mounts):
            if mount.name not in volumes and not context.is_settled(pods):
                message = f"there is no volume {quote(mount.name)}, so the pod is refused; add it to volumes"
                yield Problem(pods.container_at(container, "volumeMounts", i), message)


@rule("claim-never-mounted", WARN, *POD_MAKERS, node=PodSet)
def claim_never_mounted(pods: PodSet, context: Context[Any]) -> Iterator[Problem]:
    """A pod lists a PersistentVolumeClaim or an NFS share that no container of the job mounts.

    Its data is not there, and what is meant for it goes to the container's own disk and is lost with the pod. A Pod
    webhook may add the mount, which a rehearsal shows.

    Fix: Add it to the container's `volumeMounts`, or remove the volume.
    """
    mounted = mounted_volumes(pods.containers)
    for i, volume in enumerate(pods.written.pod.volumes):
        is_stored = volume.persistent_volume_claim or volume.nfs
        if is_stored and volume.name not in mounted and volume.name not in context.derived(_used_volumes):
            message = f"no container mounts {quote(volume.name)}, so it is neither read nor written; add a volumeMount"
            yield Problem(pods.spec_at("volumes", i), message)


def _used_volumes(context: Context[Any]) -> set[str]:
    used: set[str] = set()
    for pods, pod in context.pods.items():
        listed, mounted = {volume.name for volume in pods.pod.volumes}, mounted_volumes(pods.containers)
        # A mount of no volume may be a misspelling of any, and a block device needs none.
        is_unsure = mounted - listed or any(container.volume_devices for container in pods.containers)
        used |= listed if is_unsure else mounted_volumes(pod.containers)
    return used


@rule("size-limit-too-small", WARN, *WORKLOADS, node=PodSet)
def size_limit_too_small(pods: PodSet) -> Iterator[Problem]:
    """An `emptyDir` has a `sizeLimit` in the wrong unit, or one at `/dev/shm` is no larger than the default 64 MiB.

    Data loaders and NCCL fail for lack of shared memory, and a pod that fills another volume is evicted.

    Fix: Write it like `8Gi`. A bare number is in bytes, and `m` is a thousandth of one.
    """
    shared = None
    for i, volume in enumerate(pods.written.pod.volumes):
        written = volume.empty_dir.get("sizeLimit") if volume.empty_dir else None
        if not (written and 0 < (amount(written) or 0) <= _DEFAULT_SHARED_MEMORY):
            continue
        if shared is None:
            shared = {
                m.name for c in pods.containers for m in c.volume_mounts if m.mount_path.rstrip("/") == "/dev/shm"
            }
        place = pods.spec_at("volumes", i, "emptyDir", "sizeLimit")
        if meant := with_byte_unit(written):
            yield Problem(place, f"{written} is read as bytes, so nothing fits; did you mean {meant}?")
        elif volume.name in shared:
            message = "this /dev/shm is no larger than the default 64 MiB, so data loaders and NCCL may fail; raise it"
            yield Problem(place, message)


def mounted_volumes(containers: Iterable[Container]) -> set[str]:
    return {mount.name for container in containers for mount in container.volume_mounts}
