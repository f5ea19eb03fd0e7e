"""Changing a raw pod as controllers do, without touching the template that it came from."""

from collections.abc import Iterable, Mapping
from typing import Any

from trainguard.resources.kube.environment import Environment, FromField
from trainguard.resources.kube.host_lists import HostList

Raw = dict[str, Any]

# The API server gives an object its uid, so a pod that is only imagined has this one for its owner's.
NO_UID = "00000000-0000-0000-0000-000000000000"
# A list of hosts grows with the number of pods, not with the manifest. No admission check reads it.
_MAX_HOST_LIST = 4096


def mapping(value: object) -> Raw:
    """Null, or a wrong type in a field that no view reads, counts as unset."""
    return value if isinstance(value, dict) else {}


def entries(value: object) -> list[Raw]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def append(parent: Raw, field: str, added: Iterable[Raw]) -> None:
    if added := list(added):
        parent[field] = entries(parent.get(field)) + added


def upsert(parent: Raw, field: str, added: Iterable[Raw], key: str = "name") -> None:
    """Each entry takes the place of the one with its key, or else comes last."""
    if new := {str(entry.get(key)): entry for entry in added}:
        kept = [new.pop(str(entry.get(key)), entry) for entry in entries(parent.get(field))]
        parent[field] = [*kept, *new.values()]


def env_entries(environment: Environment) -> list[Raw]:
    return [
        {"name": name, "valueFrom": {"fieldRef": {"fieldPath": value.path}}}
        if isinstance(value, FromField)
        else {"name": name, "value": "" if isinstance(value, HostList) and value.size > _MAX_HOST_LIST else str(value)}
        for name, value in environment.items()
    ]


def mounts(paths: Mapping[str, str]) -> list[Raw]:
    return [{"name": name, "mountPath": path} for name, path in paths.items()]


class Draft:
    """A copy of a pod template, deep enough that its metadata, spec and containers may be assigned to."""

    def __init__(self, template: Raw) -> None:
        metadata = mapping(template.get("metadata"))
        self.labels = dict(mapping(metadata.get("labels")))
        self.annotations = dict(mapping(metadata.get("annotations")))
        self.spec = dict(mapping(template.get("spec")))
        for field in ("containers", "initContainers"):
            if field in self.spec:
                self.spec[field] = [dict(container) for container in entries(self.spec[field])]
        self.containers: list[Raw] = self.spec.setdefault("containers", [])
        self._identity: Raw = {}

    def container(self, name: str | None) -> Raw:
        """The one of that name, or the first for None. If there is none, changes to the result are lost."""
        return next((entry for entry in self.containers if name is None or entry.get("name") == name), {})

    def owned_by(self, api_version: str, kind: str, name: str, pod_prefix: str) -> None:
        # With blockOwnerDeletion some clusters would ask for a right to the owner's finalizers.
        owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": NO_UID, "controller": True}
        # Under its real name the pod could collide with a running one.
        self._identity = {"generateName": pod_prefix, "ownerReferences": [owner]}

    def owned_by_batch_job(self, name: str, is_indexed: bool) -> None:
        self.owned_by("batch/v1", "Job", name, f"{name}-")
        for prefix in ("", "batch.kubernetes.io/"):
            self.labels |= {f"{prefix}job-name": name, f"{prefix}controller-uid": NO_UID}
        if is_indexed:
            index = "batch.kubernetes.io/job-completion-index"
            self.labels[index] = self.annotations[index] = "0"
            self.spec["hostname"] = f"{name}-0"
            variable = env_entries({"JOB_COMPLETION_INDEX": FromField(f"metadata.labels['{index}']")})
            for container in (*self.containers, *entries(self.spec.get("initContainers"))):
                if all(entry.get("name") != "JOB_COMPLETION_INDEX" for entry in entries(container.get("env"))):
                    append(container, "env", variable)

    def template(self) -> Raw:
        return {"metadata": {"labels": self.labels, "annotations": self.annotations}, "spec": self.spec}

    def pod(self) -> Raw:
        metadata = {**self._identity, "labels": self.labels, "annotations": self.annotations}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": self.spec}
