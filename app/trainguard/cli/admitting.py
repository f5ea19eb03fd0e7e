"""Admitting the manifests that a command was given."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from trainguard.engine import Admission, admit
from trainguard.files.manifests import Manifest
from trainguard.files.runtimes import InputRuntimes
from trainguard.policy import Policy

if TYPE_CHECKING:
    from trainguard.cli.cluster_access import ClusterAccess


class Admitter:
    def __init__(
        self, manifests: Sequence[Manifest], policy: Policy, cluster: "ClusterAccess | None", namespace: str
    ) -> None:
        self._policy = policy
        self._runtimes = InputRuntimes(manifests, cluster.fetch if cluster else None)
        self._ask = cluster.ask if cluster else None
        self._namespace = namespace or (cluster.api.namespace if cluster else "")

    def admit(self, manifest: Manifest, old: dict[str, Any] | None = None) -> Admission:
        kind, fetch = manifest.kind, self._runtimes.fetch_for(manifest)
        namespace = (manifest.namespace or self._namespace) if kind.namespaced else ""
        return admit(kind, manifest.value, self._policy, fetch, old, namespace, ask=self._ask, as_written=True)
