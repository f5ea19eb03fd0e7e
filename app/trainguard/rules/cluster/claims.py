"""A claim that cannot serve all the pods that share it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trainguard.context import Context
from trainguard.findings import Place, Problem
from trainguard.resources.cluster.gangs import gangs_of
from trainguard.resources.cluster.lookups import Claim, ClaimLookup, Lookup
from trainguard.resources.cluster.mentions import mentions_of
from trainguard.resources.cluster.needs import Pod, pods_of
from trainguard.resources.cluster.nodes import union
from trainguard.resources.cluster.scheduling import placements_of
from trainguard.resources.cluster.selectors import HOSTNAME, pod_affinity
from trainguard.resources.questions import Question
from trainguard.resources.workloads import PodSet, Workload
from trainguard.rules.cluster.named_objects import ask_for_claims
from trainguard.rules.cluster.nodes import ask_for_nodes
from trainguard.rules.registry import POD_MAKERS, WARN, rule
from trainguard.text import quote

# Such a volume belongs to one Node, so the scheduler itself keeps its pods together.
_NODE_LOCAL_PROVISIONER = re.compile("local|hostpath|lvm")


def _ask(workload: Workload, context: Context[Any]) -> list[Question[Any]]:
    claims = list(ask_for_claims(workload, context))
    return [*claims, *ask_for_nodes(workload, context)] if claims else []


@rule("claim-not-shareable", WARN, *POD_MAKERS, asks=_ask)
def claim_not_shareable(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """Pods that run at once share a ReadWriteOnce or ReadWriteOncePod claim.

    The first attaches to one Node, which the scheduler ignores, so pods on other Nodes hang in ContainerCreating. The
    second serves one pod. ReadWriteOnce is quiet if something keeps the pods on one Node.

    Fix: Use a ReadWriteMany claim, or keep the pods on one Node.
    """
    users: dict[Lookup[Any], dict[PodSet, Place]] = defaultdict(dict)
    for lookup, place, pods in mentions_of(workload, context):
        if isinstance(lookup, ClaimLookup) and pods:
            users[lookup].setdefault(pods, place)
    gangs = gangs_of(workload) if users else []
    for lookup, places in users.items():
        claim = context.answers.get(lookup)
        if not isinstance(claim, Claim):
            continue
        for gang in gangs:
            sharing = {pods: count for pods, count in gang.counts.items() if pods in places}
            if (count := sum(sharing.values())) > 1 and (fault := _fault(claim, sharing, workload, context)):
                message = f"{count:,} pods share the claim {quote(lookup.name)}, {fault}; use ReadWriteMany"
                yield Problem(places[next(iter(sharing))], message)
                break


def _fault(claim: Claim, sharing: Mapping[PodSet, int], workload: Workload, context: Context[Any]) -> str | None:
    if "ReadWriteOncePod" in claim.access_modes:
        return "which is ReadWriteOncePod, so only one starts"
    if claim.access_modes != {"ReadWriteOnce"} or _NODE_LOCAL_PROVISIONER.search(claim.provisioner):
        return None
    placements, known = placements_of(workload, context), pods_of(workload, context)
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
