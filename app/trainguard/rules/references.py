"""Objects that a job names, and that its namespace lacks or that cannot serve it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from trainguard.context import Context
from trainguard.edits import FieldPath
from trainguard.findings import Location, Problem
from trainguard.kube.pods import LocalReference, PodSpec, VolumeSource
from trainguard.kube.requests import Pod
from trainguard.kube.selectors import HOSTNAME, pod_affinity
from trainguard.kube.views import field_at
from trainguard.queries.base import Get, Query, Readable
from trainguard.queries.kinds import CLAIMS, CONFIG_MAPS, SECRETS, Claim
from trainguard.resources.jobsets import JobSet
from trainguard.resources.references import NotFound
from trainguard.rules.registry import POD_MAKERS, WARN, Check, Queries, Symptom, rule
from trainguard.rules.scheduling.nodes import node_queries
from trainguard.rules.wording import did_you_mean
from trainguard.scheduling.nodes import union
from trainguard.text import quote
from trainguard.workloads.base import PodSet, Workload

# Each missing one costs the server a request.
_MAX_OBJECTS = 64
_IN_EVERY_NAMESPACE = "kube-root-ca.crt"


# By each object that is named, the first place in each pod set that names it.
_Uses = dict[Get[Any], dict[PodSet, Location]]


def _all_uses(context: Context[Any]) -> dict[Readable[Any], _Uses]:
    """Without the optional ones, and those that a controller creates."""
    named: _Uses = defaultdict(dict)
    job, namespace = context.resource, context.namespace
    supplied = {(CONFIG_MAPS.name, _IN_EVERY_NAMESPACE)}
    if isinstance(job, JobSet):
        supplied |= {(CLAIMS.name, f"{template}-{job.name}") for template in job.claim_names}
    for pods in context.pod_sets_to_check:
        for kind, name, path in _named_in(pods.pod):
            if field_at(pods.template.spec, path) != name:
                supplied.add((kind.name, name))
            elif name:
                named[Get(kind, namespace, name)].setdefault(pods, pods.spec_at(*path))
    wanted = [query for query in named if (query.kind.name, query.name) not in supplied][:_MAX_OBJECTS]
    return {kind: {q: named[q] for q in wanted if q.kind is kind} for kind in (CLAIMS, SECRETS, CONFIG_MAPS)}


def _uses(kind: Readable[Any], context: Context[Any]) -> _Uses:
    return context.lasting(_all_uses)[kind]


def _named_in(pod: PodSpec) -> Iterator[tuple[Readable[Any], str, FieldPath]]:
    mounted = set()
    for section, containers in (("containers", pod.containers), ("initContainers", pod.init_containers)):
        for i, container in enumerate(containers):
            mounted |= {mount.name for mount in container.volume_mounts}
            for j, entry in enumerate(container.env):
                if source := entry.value_from:
                    path = (section, i, "env", j, "valueFrom")
                    yield from _needed(SECRETS, source.secret_key_ref, *path, "secretKeyRef", "name")
                    yield from _needed(CONFIG_MAPS, source.config_map_key_ref, *path, "configMapKeyRef", "name")
            for j, whole in enumerate(container.env_from):
                yield from _needed(SECRETS, whole.secret_ref, section, i, "envFrom", j, "secretRef", "name")
                yield from _needed(CONFIG_MAPS, whole.config_map_ref, section, i, "envFrom", j, "configMapRef", "name")
    for i, volume in enumerate(pod.volumes):
        # The scheduler waits for every claim, and the kubelet only for the volumes that are mounted.
        yield from _needed(CLAIMS, volume.persistent_volume_claim, "volumes", i, "persistentVolumeClaim", "claimName")
        if volume.name in mounted:
            yield from _needed(SECRETS, volume.secret, "volumes", i, "secret", "secretName")
            yield from _needed(CONFIG_MAPS, volume.config_map, "volumes", i, "configMap", "name")
            for j, part in enumerate(volume.projected.sources if volume.projected else ()):
                yield from _needed(SECRETS, part.secret, "volumes", i, "projected", "sources", j, "secret", "name")
                yield from _needed(
                    CONFIG_MAPS, part.config_map, "volumes", i, "projected", "sources", j, "configMap", "name"
                )
    for i, secret in enumerate(pod.image_pull_secrets):
        yield from _needed(SECRETS, secret, "imagePullSecrets", i, "name")


def _needed(
    kind: Readable[Any], reference: LocalReference | VolumeSource | None, *path: str | int
) -> Iterator[tuple[Readable[Any], str, FieldPath]]:
    if reference and reference.optional is not True:
        yield kind, field_at(reference, path[-1:]), path


def _first_uses(kind: Readable[Any], context: Context[Any]) -> Iterator[tuple[Get[Any], Location]]:
    return ((query, next(iter(places.values()))) for query, places in _uses(kind, context).items())


def _reference_rule(rule_id: str, queries: Queries) -> Callable[[Check], Check]:
    return rule(rule_id, WARN, *POD_MAKERS, node=Workload, queries=queries, symptom=Symptom.PODS_PENDING)


def _absence(noun: str, query: Get[Any], missing: NotFound, effect: str) -> str:
    fix = did_you_mean(query.name, missing.others) or "create it, or correct the name"
    return f"the namespace has no {noun} {quote(query.name)}, so {effect}; {fix}"


@_reference_rule("claim-missing", partial(_uses, CLAIMS))
def claim_missing(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """A volume names a PersistentVolumeClaim that the namespace lacks, or that is being deleted.

    The pods are created, and stay Pending until the claim exists.

    Fix: Create the claim, or correct its name.
    """
    for query, place in _first_uses(CLAIMS, context):
        answer = context.results.get(query)
        if isinstance(answer, NotFound):
            yield Problem(place, _absence("claim", query, answer, "the pods stay Pending"))
        elif isinstance(answer, Claim) and answer.is_being_deleted:
            yield Problem(
                place, f"the claim {quote(query.name)} is being deleted, so the pods stay Pending; use another"
            )


@_reference_rule("secret-missing", partial(_uses, SECRETS))
def secret_missing(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """A pod needs a Secret that the namespace lacks.

    Its containers do not start until the Secret exists. Only commands tell this, from the Secrets' metadata. The
    webhook never reads Secrets.

    Fix: Create the Secret, correct its name, or mark it `optional`.
    """
    for query, place in _first_uses(SECRETS, context):
        if isinstance(answer := context.results.get(query), NotFound):
            effect = "a private image cannot be pulled" if "imagePullSecrets" in place.path else "the pods cannot start"
            yield Problem(place, _absence("Secret", query, answer, effect))


@_reference_rule("config-map-missing", partial(_uses, CONFIG_MAPS))
def config_map_missing(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """A pod needs a ConfigMap that the namespace lacks.

    Its containers do not start until the ConfigMap exists. Only commands tell this, from the ConfigMaps' metadata.

    Fix: Create the ConfigMap, correct its name, or mark it `optional`.
    """
    for query, place in _first_uses(CONFIG_MAPS, context):
        if isinstance(answer := context.results.get(query), NotFound):
            yield Problem(place, _absence("ConfigMap", query, answer, "the pods cannot start"))


# Such a volume belongs to one Node, so the scheduler itself keeps its pods together.
_NODE_LOCAL_PROVISIONER = re.compile("local|hostpath|lvm")


def _sharing_queries(context: Context[Any]) -> list[Query[Any]]:
    claims = _uses(CLAIMS, context)
    return [*claims, *node_queries(context)] if claims else []


@_reference_rule("claim-not-shareable", _sharing_queries)
def claim_not_shareable(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """Pods that run at once share a ReadWriteOnce or ReadWriteOncePod claim.

    The first attaches to one Node, which the scheduler ignores, so pods on other Nodes hang in ContainerCreating. The
    second serves one pod. ReadWriteOnce is quiet if something keeps the pods on one Node.

    Fix: Use a ReadWriteMany claim, or keep the pods on one Node.
    """
    for query, places in _uses(CLAIMS, context).items():
        claim = context.results.get(query)
        if not isinstance(claim, Claim):
            continue
        for gang in workload.gangs:
            sharing = {pods: count for pods, count in gang.counts.items() if pods in places}
            if (count := sum(sharing.values())) > 1 and (fault := _fault(claim, sharing, context)):
                message = f"{count:,} pods share the claim {quote(query.name)}, {fault}; use ReadWriteMany"
                yield Problem(places[next(iter(sharing))], message)
                break


def _fault(claim: Claim, sharing: Mapping[PodSet, int], context: Context[Any]) -> str | None:
    if "ReadWriteOncePod" in claim.access_modes:
        return "which is ReadWriteOncePod, so only one starts"
    if claim.access_modes != {"ReadWriteOnce"} or _NODE_LOCAL_PROVISIONER.search(claim.provisioner):
        return None
    placements, known = context.placements, context.pods
    if placements and union(placements[pods].fitting for pods in sharing).bit_count() <= 1:
        return None
    if _stay_together([(known[pods], count) for pods, count in sharing.items()]):
        return None
    return "which is ReadWriteOnce, so those on a second Node hang"


def _stay_together(sharing: Sequence[tuple[Pod, int]]) -> bool:
    """By naming one Node, or by an affinity that all but one of them have."""
    homes = {pod.spec.node_name or pod.spec.node_selector.get(HOSTNAME) for pod, _ in sharing}
    loose = [n for pod, n in sharing if all(term.topology_key != HOSTNAME for term in pod_affinity(pod.spec).required)]
    return (len(homes) == 1 and None not in homes) or sum(loose) <= 1
