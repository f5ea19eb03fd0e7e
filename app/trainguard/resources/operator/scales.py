"""A write to a job's /scale subresource, which sets the count of the role with the exact key `Worker`."""

from trainguard.resources.kinds import JobKind
from trainguard.resources.kube.views import NO_METADATA, Int32, Metadata, View
from trainguard.resources.references import Reference


class ScaleSpec(View, frozen=True):
    replicas: Int32 = 0


class ScaleView(View, frozen=True):
    metadata: Metadata = NO_METADATA
    spec: ScaleSpec = ScaleSpec()


class Scale:
    def __init__(self, kind: JobKind, view: ScaleView, old: ScaleView, namespace: str) -> None:
        self.kind = kind
        self.metadata = view.metadata
        self.replicas = view.spec.replicas
        self.old_replicas = old.spec.replicas
        self.reference = Reference(kind, namespace or view.metadata.namespace, view.metadata.name)
