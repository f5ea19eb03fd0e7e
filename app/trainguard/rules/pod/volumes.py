"""Volumes and their mounts."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import astuple

from trainguard.context import Context
from trainguard.edits import Edit, FieldPath
from trainguard.findings import Problem
from trainguard.kube.names import DNS_LABEL_FIX, is_dns_label
from trainguard.kube.pods import Container, Projection, Volume
from trainguard.rules.registry import DENY, POD_MAKERS, WARN, WORKLOADS, Symptom, rule
from trainguard.text import quote
from trainguard.workloads.base import PodSet


@rule("volume-name-invalid", DENY, *WORKLOADS, node=PodSet)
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


@rule("volume-source-invalid", DENY, *WORKLOADS, node=Volume)
def volume_source_invalid(pods: PodSet, i: int, volume: Volume) -> Iterator[Problem]:
    """A volume has several sources, or its source does not say what to mount.

    Every pod is refused. A TrainJob's patch merges into a volume of the same name, so it can add a second source,
    or name what the runtime left open. A runtime that leaves a name open therefore only warns.

    Fix: Give it one complete source.
    """
    fields = astuple(volume)
    if len(fields) - fields.count(None) > 2:  # its name, and one source
        message = f"the pod is refused, since volume {quote(volume.name)} has several sources; keep one"
        yield Problem(pods.spec_at("volumes", i), message)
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


@rule("file-mode-invalid", DENY, *WORKLOADS, node=Volume)
def file_mode_invalid(pods: PodSet, i: int, volume: Volume) -> Iterator[Problem]:
    """A volume's `defaultMode` or `mode` is above 511, as when 644 is written for the octal 0644.

    Every pod is refused.

    Fix: Write it with a leading zero in YAML, or in decimal: 420 for 0644.
    """
    if not (volume.secret or volume.config_map or volume.downward_api or volume.projected):
        return
    for path, mode in _file_modes(volume):
        if mode is None or 0 <= mode <= 0o777:
            continue
        place = pods.spec_at("volumes", i, *path)
        is_octal = 0 < mode <= 777 and not {"8", "9"} & set(str(mode))
        advice = f"write 0{mode} or {int(str(mode), 8)}" if is_octal else "use 0 to 511"
        fix = (Edit(place.path, int(str(mode), 8)),) if is_octal else ()
        yield Problem(place, f"the mode {mode} is decimal and out of range, so the pod is refused; {advice}", fix=fix)


def _file_modes(volume: Volume) -> Iterator[tuple[FieldPath, int | None]]:
    holders: dict[FieldPath, Volume | Projection] = {(): volume}
    if volume.projected:
        yield ("projected", "defaultMode"), volume.projected.default_mode
        holders |= {("projected", "sources", i): source for i, source in enumerate(volume.projected.sources)}
    for path, holder in holders.items():
        sources = {"secret": holder.secret, "configMap": holder.config_map, "downwardAPI": holder.downward_api}
        for name, source in sources.items():
            if source:
                yield (*path, name, "defaultMode"), source.default_mode
                yield from (((*path, name, "items", i, "mode"), item.mode) for i, item in enumerate(source.items))


@rule("mount-invalid", DENY, *WORKLOADS, node=Container)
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
