"""Objects that a job names and the namespace lacks."""

from collections.abc import Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem, at
from trainguard.resources.cluster.lookups import (
    QUEUE_LABEL,
    Claim,
    ClaimLookup,
    ConfigMapLookup,
    Lookup,
    Missing,
    QueueLookup,
    SecretLookup,
)
from trainguard.resources.cluster.mentions import Mention, mentions_of
from trainguard.resources.cluster.pods import is_consulted
from trainguard.resources.kinds import MULTIKUEUE
from trainguard.resources.workloads import Workload
from trainguard.rules.cluster.wording import did_you_mean
from trainguard.rules.registry import POD_MAKERS, WARN, Asks, rule
from trainguard.text import quote


def _asks_for(kind: type[Lookup[Any]]) -> Asks:
    def asks(workload: Workload, context: Context[Any]) -> list[Lookup[Any]]:
        return [mention.lookup for mention in _first_mentions(kind, workload, context)]

    return asks


ask_for_claims = _asks_for(ClaimLookup)


def _first_mentions(kind: type[Lookup[Any]], workload: Workload, context: Context[Any]) -> list[Mention]:
    first: dict[Lookup[Any], Mention] = {}
    for mention in mentions_of(workload, context):
        if isinstance(mention.lookup, kind):
            first.setdefault(mention.lookup, mention)
    return list(first.values())


def _absence(noun: str, lookup: Lookup[Any], missing: Missing, effect: str) -> str:
    fix = did_you_mean(lookup.name, missing.others) or "create it, or correct the name"
    return f"the namespace has no {noun} {quote(lookup.name)}, so {effect}; {fix}"


@rule("claim-missing", WARN, *POD_MAKERS, asks=ask_for_claims)
def claim_missing(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """A volume names a PersistentVolumeClaim that the namespace lacks, or that is being deleted.

    The pods are created, and stay Pending until the claim exists.

    Fix: Create the claim, or correct its name.
    """
    for lookup, place, _ in _first_mentions(ClaimLookup, workload, context):
        answer = context.answers.get(lookup)
        if isinstance(answer, Missing):
            yield Problem(place, _absence("claim", lookup, answer, "the pods stay Pending"))
        elif isinstance(answer, Claim) and answer.is_being_deleted:
            yield Problem(
                place, f"the claim {quote(lookup.name)} is being deleted, so the pods stay Pending; use another"
            )


@rule("secret-missing", WARN, *POD_MAKERS, asks=_asks_for(SecretLookup))
def secret_missing(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """A pod needs a Secret that the namespace lacks.

    Its containers do not start until the Secret exists. Only commands tell this, from the Secrets' metadata. The
    webhook never reads Secrets.

    Fix: Create the Secret, correct its name, or mark it `optional`.
    """
    for mention in _first_mentions(SecretLookup, workload, context):
        if isinstance(answer := context.answers.get(mention.lookup), Missing):
            effect = "a private image cannot be pulled" if mention.is_pull_secret else "the pods cannot start"
            yield Problem(mention.place, _absence("Secret", mention.lookup, answer, effect))


@rule("config-map-missing", WARN, *POD_MAKERS, asks=_asks_for(ConfigMapLookup))
def config_map_missing(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """A pod needs a ConfigMap that the namespace lacks.

    Its containers do not start until the ConfigMap exists. Only commands tell this, from the ConfigMaps' metadata.

    Fix: Create the ConfigMap, correct its name, or mark it `optional`.
    """
    for lookup, place, _ in _first_mentions(ConfigMapLookup, workload, context):
        if isinstance(answer := context.answers.get(lookup), Missing):
            yield Problem(place, _absence("ConfigMap", lookup, answer, "the pods cannot start"))


def _ask_for_queue(workload: Workload, context: Context[Any]) -> list[QueueLookup]:
    name = workload.metadata.labels.get(QUEUE_LABEL)
    if not name or (isinstance(context.old, Workload) and context.old.metadata.labels.get(QUEUE_LABEL) == name):
        return []
    # A job for another cluster still waits in this one's queue.
    is_waiting = is_consulted(workload, context) or (context.namespace and workload.managed_by == MULTIKUEUE)
    return [QueueLookup(context.namespace, name)] if is_waiting else []


@rule("queue-missing", WARN, *POD_MAKERS, asks=_ask_for_queue)
def queue_missing(workload: Workload, context: Context[Any]) -> Iterator[Problem]:
    """The job names a Kueue LocalQueue that the namespace lacks.

    Kueue keeps the job suspended, and says why only on its Workload. Where Kueue is not installed, this is quiet.

    Fix: Name one of the namespace's queues, which `kubectl get localqueues` lists.
    """
    for lookup in _ask_for_queue(workload, context):
        if isinstance(answer := context.answers.get(lookup), Missing):
            message = _absence("LocalQueue", lookup, answer, "the job stays suspended")
            yield Problem(at("metadata", "labels", QUEUE_LABEL), message)
