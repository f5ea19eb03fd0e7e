"""The claims, Secrets and ConfigMaps that a job names, and that something else must supply."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from trainguard.edits import FieldPath, value_at
from trainguard.findings import Place, at
from trainguard.resources.cluster.lookups import ClaimLookup, ConfigMapLookup, Lookup, SecretLookup
from trainguard.resources.cluster.pods import Raw, RuleContext, built_pods, pod_sets_to_check
from trainguard.resources.cluster.pods.drafts import entries, mapping
from trainguard.resources.jobset.jobsets import JobSet
from trainguard.resources.trainer.resolved import ResolvedTrainJob
from trainguard.resources.workloads import PodSet, Workload

# Each missing one costs the server a request.
_MAX_OBJECTS = 64
_Where = tuple[type[Lookup[Any]], FieldPath]
_IN_A_VOLUME: Sequence[_Where] = (
    (SecretLookup, ("secret", "secretName")),
    (ConfigMapLookup, ("configMap", "name")),
)
_IN_A_PROJECTION: Sequence[_Where] = ((SecretLookup, ("secret", "name")), (ConfigMapLookup, ("configMap", "name")))
_IN_A_CONTAINER: dict[str, Sequence[_Where]] = {
    "env": (
        (SecretLookup, ("valueFrom", "secretKeyRef", "name")),
        (ConfigMapLookup, ("valueFrom", "configMapKeyRef", "name")),
    ),
    "envFrom": ((SecretLookup, ("secretRef", "name")), (ConfigMapLookup, ("configMapRef", "name"))),
}
_IN_EVERY_NAMESPACE = "kube-root-ca.crt"


class Mention(NamedTuple):
    lookup: Lookup[Any]
    place: Place
    # None for a field of the TrainJob itself.
    pods: PodSet | None = None

    @property
    def is_pull_secret(self) -> bool:
        return "imagePullSecrets" in self.place.path


def mentions_of(workload: Workload, context: RuleContext) -> Sequence[Mention]:
    """Without the optional ones, and those that a controller creates."""
    return context.derived(_mentions_of, workload)


def _mentions_of(workload: Workload, context: RuleContext) -> list[Mention]:
    checked, namespace = pod_sets_to_check(workload, context), context.namespace
    found = []
    if checked and isinstance(workload, ResolvedTrainJob):
        for source in ("dataset", "model"):
            path = ("spec", "initializer", source, "secretRef", "name")
            names = _named(context.document, (), [(SecretLookup, path)])
            found += [Mention(kind(namespace, name), at(*path)) for kind, name, _ in names]
    for pods in checked:
        spec = mapping(built_pods(workload, context)[pods].template.get("spec"))
        found += [Mention(kind(namespace, name), pods.spec_at(*path), pods) for kind, name, path in _named_in(spec)]
    supplied = _made_by_controllers(workload, context) if found else set()
    wanted = set(list(dict.fromkeys(m.lookup for m in found if m.lookup not in supplied))[:_MAX_OBJECTS])
    return [mention for mention in found if mention.lookup in wanted]


def _made_by_controllers(workload: Workload, context: RuleContext) -> set[Lookup[Any]]:
    namespace = context.namespace
    made: set[Lookup[Any]] = {ConfigMapLookup(namespace, _IN_EVERY_NAMESPACE)}
    for pods, built in built_pods(workload, context).items():
        added = {*pods.added_volumes, *pods.plugin_volumes}
        for volume in entries(built.pod["spec"].get("volumes")) if added else ():
            if str(volume.get("name")) in added:
                made |= {kind(namespace, name) for kind, name, _ in _named(volume, (), _IN_A_VOLUME)}
    if isinstance(workload, JobSet):
        made |= {ClaimLookup(namespace, f"{template}-{workload.name}") for template in workload.claim_names}
    return made


def _named_in(spec: Raw) -> Iterator[tuple[type[Lookup[Any]], str, FieldPath]]:
    mounted = set()
    for section in ("containers", "initContainers"):
        for i, container in enumerate(entries(spec.get(section))):
            mounted |= {str(mount.get("name")) for mount in entries(container.get("volumeMounts"))}
            for field, wheres in _IN_A_CONTAINER.items():
                for j, entry in enumerate(entries(container.get(field))):
                    yield from _named(entry, (section, i, field, j), wheres)
    for i, volume in enumerate(entries(spec.get("volumes"))):
        # The scheduler waits for every claim, and the kubelet only for the volumes that are mounted.
        yield from _named(volume, ("volumes", i), [(ClaimLookup, ("persistentVolumeClaim", "claimName"))])
        if str(volume.get("name")) in mounted:
            yield from _named(volume, ("volumes", i), _IN_A_VOLUME)
            for j, source in enumerate(entries(value_at(volume, ("projected", "sources")))):
                yield from _named(source, ("volumes", i, "projected", "sources", j), _IN_A_PROJECTION)
    for i, secret in enumerate(entries(spec.get("imagePullSecrets"))):
        yield from _named(secret, ("imagePullSecrets", i), [(SecretLookup, ("name",))])


def _named(
    parent: Raw, start: FieldPath, wheres: Sequence[_Where]
) -> Iterator[tuple[type[Lookup[Any]], str, FieldPath]]:
    for kind, path in wheres:
        if path[0] in parent:
            reference = mapping(value_at(parent, path[:-1]))
            if isinstance(name := reference.get(str(path[-1])), str) and name and reference.get("optional") is not True:
                yield kind, name, (*start, *path)
