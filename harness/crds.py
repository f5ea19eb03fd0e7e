"""Small CRDs of our own, or upstream's real ones where they are at hand."""

from functools import cache

import yaml

from harness.paths import EXTERNAL
from trainguard.resources.kinds import JOBSET, MPI_JOB_V2, MX_JOB, JobKind

KUEUE = "kueue.x-k8s.io"
_OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_ANY = {"x-kubernetes-preserve-unknown-fields": True}
_FRAMEWORK_FIELDS = (
    "mpiImplementation",
    "slotsPerWorker",
    "launcherCreationPolicy",
    "sshAuthMountPath",
    "mainContainer",
    "jobMode",
)


@cache
def crd_for(kind, trainer="v2.3.0"):
    if EXTERNAL is None or getattr(kind, "legacy", False):
        return small_crd(kind)
    releases = {MPI_JOB_V2: "mpi-operator-v0.8.0", JOBSET: "jobset-v0.12.0", MX_JOB: "training-operator-v1.7.0"}
    release = releases.get(kind, "training-operator-v1.9.4" if isinstance(kind, JobKind) else f"trainer-{trainer}")
    release = "kueue-v0.19.2" if kind.group == KUEUE else release
    return yaml.load((EXTERNAL / "crds" / release / f"{kind.group}_{kind.plural}.yaml").read_text(), yaml.CSafeLoader)


def small_crd(kind, **replicas_schema):
    """Like the real ones, it prunes unknown fields of a job's spec and defaults runPolicy.suspend."""
    spec, subresources = _OPEN, {"status": {}}
    if isinstance(kind, JobKind) and not kind.legacy:
        role = _OPEN | {"properties": {"replicas": {"type": "integer", **replicas_schema}}}
        fields = dict.fromkeys((*kind.spec_fields, *_FRAMEWORK_FIELDS), _ANY)
        fields[kind.replica_field] = {"type": "object", "additionalProperties": role}
        fields["runPolicy"] = _OPEN | {"properties": {"suspend": {"type": "boolean", "default": False}}}
        spec = {"type": "object", "properties": fields}
        if kind.has_scale:
            count = f".spec.{kind.replica_field}.Worker.replicas"
            subresources["scale"] = {"specReplicasPath": count, "statusReplicasPath": ".status.workers"}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": _OPEN}}}
    version = {"name": kind.version, "served": True, "storage": True, "schema": schema, "subresources": subresources}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [version],
        },
    }
