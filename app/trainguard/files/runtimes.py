"""Matching a TrainJob with a runtime among the inputs."""

from bisect import bisect_left
from collections.abc import Sequence

from trainguard.files.manifests import Manifest
from trainguard.resources.kinds import RUNTIMES, Kind
from trainguard.resources.references import Reference


class InputRuntimes:
    def __init__(self, manifests: Sequence[Manifest], others: Sequence[Manifest] = ()) -> None:
        """`others` are not being checked, and count as applied before the rest."""
        self._all = [*others, *manifests]
        self._order = {(m.document, m.path): position for position, m in enumerate(self._all)}
        # Positions, by kind, name, namespace and file. None stands for any.
        self._index: dict[tuple[Kind, str, str | None, str | None], list[int]] = {}
        for position, runtime in enumerate(self._all):
            if runtime.kind in RUNTIMES:
                for namespace in (runtime.namespace, None):
                    for file in (runtime.file, None):
                        self._index.setdefault((runtime.kind, runtime.name, namespace, file), []).append(position)

    def find(self, job: Manifest, reference: Reference) -> Manifest | None:
        """Of several with one name, prefer the job's own file, then the one applied last before it."""
        own = self._order.get((job.document, job.path), len(self._all))
        # An object with no namespace goes wherever it is applied, so it matches any.
        namespaces = (job.namespace, "") if reference.kind.namespaced and job.namespace else (None,)
        for file in (job.file, None):
            neighbours = []
            for namespace in namespaces:
                positions = self._index.get((reference.kind, reference.name, namespace, file), [])
                after = bisect_left(positions, own)
                neighbours += positions[max(after - 1, 0) : after + 1]
            if neighbours:
                return self._all[min(neighbours, key=lambda position: (position > own, abs(position - own)))]
        return None
