"""Matching a TrainJob with a runtime among the inputs."""

from collections.abc import Sequence
from functools import partial

import msgspec

from trainguard.files.manifests import Manifest
from trainguard.resources.kinds import RUNTIMES, Kind
from trainguard.resources.references import Fetch, Fetched, Reference, Unread

_NOT_GIVEN = Unread("it is not among the inputs; add its file, or give --kubeconfig")


class InputRuntimes:
    def __init__(self, manifests: Sequence[Manifest], otherwise: Fetch | None = None) -> None:
        self._otherwise = otherwise
        self._order = {id(manifest): position for position, manifest in enumerate(manifests)}
        self._by_name: dict[tuple[Kind, str], list[Manifest]] = {}
        for manifest in manifests:
            if manifest.kind in RUNTIMES:
                self._by_name.setdefault((manifest.kind, manifest.name), []).append(manifest)

    def fetch_for(self, job: Manifest) -> Fetch:
        return partial(self._fetch, job)

    def _fetch(self, job: Manifest, reference: Reference) -> Fetched:
        # An object with no namespace goes wherever it is applied, so it matches any.
        candidates = [
            runtime
            for runtime in self._by_name.get((reference.kind, reference.name), ())
            if not (reference.kind.namespaced and runtime.namespace and job.namespace)
            or runtime.namespace == job.namespace
        ]
        if not candidates:
            return self._otherwise(reference) if self._otherwise else _NOT_GIVEN
        return msgspec.json.encode(min(candidates, key=partial(self._distance, job)).value)

    def _distance(self, job: Manifest, runtime: Manifest) -> tuple[bool, bool, int]:
        """Of several with one name, prefer the job's own file, then the one applied last before it."""
        gap = self._order[id(job)] - self._order[id(runtime)]
        return runtime.file != job.file, gap < 0, abs(gap)
