"""Admitting the manifests that a command was given."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click
import msgspec

from trainguard.engine import Admission, admitting
from trainguard.files.manifests import Manifest
from trainguard.files.objects import is_in_workflow
from trainguard.files.placeholders.judging import admit_with_unknowns
from trainguard.files.placeholders.locating import VARIABLE, VARIABLE_OR_EXPRESSION
from trainguard.files.placeholders.stand_ins import Unknowns
from trainguard.files.runtimes import InputRuntimes
from trainguard.policy import Policy
from trainguard.queries.base import Answers, Get, Query, run
from trainguard.resources.kinds import RUNTIMES
from trainguard.resources.references import Reference, Unread
from trainguard.text import printable

if TYPE_CHECKING:
    from trainguard.cli.cluster_access import ClusterAccess

# What a job may need from the cluster, and the same inputs may create.
COMPANION_KINDS = ("PersistentVolumeClaim", "LocalQueue", "ConfigMap", "Secret", "SealedSecret", "ExternalSecret")
_NOT_GIVEN = Unread("it is not among the inputs; add its file, or give --kubeconfig")
_NOT_RENDERED = Unread("its name or namespace is a placeholder")


class Admitter:
    def __init__(
        self, manifests: Sequence[Manifest], policy: Policy, cluster: "ClusterAccess | None", namespace: str
    ) -> None:
        self.runtimes = InputRuntimes(manifests)
        self._policy, self._cluster = policy, cluster
        self._namespace = namespace or (cluster.api.namespace if cluster else "")
        self._has_noted_labels = False

    def expect(self, companions: Iterable[tuple[str, str, str]]) -> None:
        """Objects that are applied with the jobs, so the cluster need not have them yet."""
        for kind, namespace, name in companions:
            if self._cluster:
                self._cluster.expect(kind, namespace or self._namespace, name)

    def admit(self, manifest: Manifest, old: dict[str, Any] | None = None) -> Admission:
        """As the file has it."""
        return self._admit(manifest, manifest.value, None, old)

    def check(self, manifest: Manifest) -> Admission:
        """With its placeholders, and those of its runtime, taken as unknown."""
        admission = self.admit(manifest)
        reference = admission.runtime_ref
        runtime = self.runtimes.find(manifest, reference) if reference else None
        own, others = _unknowns(manifest), _unknowns(runtime) if runtime else None
        if not (own.texts or (others and others.texts)):
            return admission
        return admit_with_unknowns(partial(self._admit, manifest), admission, own, others)

    def _admit(
        self,
        manifest: Manifest,
        value: dict[str, Any],
        runtime_value: dict[str, Any] | None,
        old: dict[str, Any] | None = None,
    ) -> Admission:
        namespace = (manifest.namespace or self._namespace) if manifest.kind.namespaced else ""
        cluster = None if VARIABLE_OR_EXPRESSION.search(namespace) else self._cluster
        if self._cluster is None and self._policy.needs_labels(namespace):
            self._note_labels(namespace)

        def from_inputs(query: Query[Any]) -> object:
            if not isinstance(query, Get) or query.kind not in RUNTIMES:
                return None
            if found := self.runtimes.find(manifest, Reference(query.kind, query.namespace, query.name)):
                return msgspec.json.encode(runtime_value or found.value)
            if self._cluster is None:
                return _NOT_GIVEN
            return None if cluster and not VARIABLE_OR_EXPRESSION.search(query.name) else _NOT_RENDERED

        def answer(queries: Sequence[Query[Any]]) -> Answers:
            answers = {query: found for query in queries if (found := from_inputs(query))}
            rest = [query for query in queries if query not in answers]
            return answers | (cluster.ask(rest) if cluster and rest else {})

        return run(
            admitting(manifest.kind, value, self._policy, bool(cluster), old, namespace, as_written=True), answer
        )

    def _note_labels(self, namespace: str) -> None:
        if not self._has_noted_labels:
            self._has_noted_labels = True
            note = f"note: the policy in {namespace or 'a namespace'} depends on its labels, so the top level was used"
            click.echo(printable(f"{note}; give --kubeconfig or --context"), err=True)


def _unknowns(manifest: Manifest) -> Unknowns:
    return Unknowns(
        manifest.kind, manifest.value, VARIABLE_OR_EXPRESSION if is_in_workflow(manifest.path) else VARIABLE
    )
