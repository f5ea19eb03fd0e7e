"""A write to a job's /scale subresource, which sets the count of the role with the exact key `Worker`."""

from trainguard.resources.jobs import Job
from trainguard.resources.kinds import JobKind
from trainguard.resources.references import NotFound, Reference, Unread
from trainguard.resources.views import NO_METADATA, Int32, Metadata, View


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
        # A stored count above zero proves that the role exists, so the job need not be read.
        job = Reference(kind, namespace or view.metadata.namespace, view.metadata.name)
        self.reference = job if self.old_replicas <= 0 else None
        self.job: Job | NotFound | Unread | None = None
