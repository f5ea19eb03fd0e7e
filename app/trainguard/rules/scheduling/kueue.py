"""Jobs that Kueue would never start, even with every queue empty. One review of the job serves all these rules."""

from collections.abc import Callable, Iterator
from typing import Any

from trainguard.context import Context
from trainguard.findings import Problem
from trainguard.queries.base import Query
from trainguard.resources.kinds import JOBSET
from trainguard.rules.registry import WARN, Check, Symptom, rule
from trainguard.rules.scheduling.queues import QueueReview
from trainguard.scheduling.kueue import JOB_KINDS
from trainguard.workloads.trainjobs import ResolvedTrainJob


def _queries(context: Context[Any]) -> list[Query[Any]]:
    return context.derived(QueueReview).queries


def _queue_rule(rule_id: str, *supersedes: str) -> Callable[[Check], Check]:
    targets = (*JOB_KINDS, JOBSET, ResolvedTrainJob)
    return rule(
        rule_id, WARN, *targets, node=QueueReview, queries=_queries, supersedes=supersedes, symptom=Symptom.SUSPENDED
    )


@_queue_rule("queue-missing")
def queue_missing(review: QueueReview) -> Iterator[Problem]:
    """The job names a Kueue LocalQueue that the namespace lacks.

    Kueue keeps the job suspended, and says why only on its Workload. Where Kueue is not installed, this is quiet.

    Fix: Name one of the namespace's queues, which `kubectl get localqueues` lists.
    """
    return review.found("queue-missing")


@_queue_rule("queue-inactive")
def queue_inactive(review: QueueReview) -> Iterator[Problem]:
    """The job's LocalQueue or ClusterQueue admits nothing.

    It is on hold, or the ClusterQueue does not exist, lacks a flavor, topology or active admission check, or is in a
    cycle of cohorts. The job stays suspended until that changes.

    Fix: Use another queue, or have this one mended.
    """
    return review.found("queue-inactive")


@_queue_rule("queue-refuses-namespace")
def queue_refuses_namespace(review: QueueReview) -> Iterator[Problem]:
    """The ClusterQueue's `namespaceSelector` leaves out the job's namespace.

    The job stays suspended. A ClusterQueue with no selector takes no namespace, and one with `{}` takes all.

    Fix: Use another queue, or have the selector changed.
    """
    return review.found("queue-refuses-namespace")


@_queue_rule("queue-label-misplaced")
def queue_label_misplaced(review: QueueReview) -> Iterator[Problem]:
    """A suspended job names its queue in an annotation or a pod template.

    Kueue reads only the job's own labels, so it makes no Workload and nothing resumes the job.

    Fix: Put `kueue.x-k8s.io/queue-name` in the job's `metadata.labels`.
    """
    return review.found("queue-label-misplaced")


@_queue_rule("queue-no-workload", "kueue-pod-sets")
def queue_no_workload(review: QueueReview) -> Iterator[Problem]:
    """Kueue cannot make a Workload of the job's roles or steps.

    It knows a role only in its usual letter case, and takes at most 18 pod sets. The job stays suspended, with no
    Event that says why.

    Fix: Write `Worker` and not `worker`. Merge replicatedJobs that share a template.
    """
    return review.found("queue-no-workload")


@_queue_rule("queue-priority-missing", "priority-class-unusable")
def queue_priority_missing(review: QueueReview) -> Iterator[Problem]:
    """A queued job's priority class does not exist.

    The label `kueue.x-k8s.io/priority-class` names a WorkloadPriorityClass. Without it, the scheduling policy's
    `priorityClass` or the first `priorityClassName` names a PriorityClass. Kueue makes no Workload, and the job stays
    suspended.

    Fix: Name a class of the right kind.
    """
    return review.found("queue-priority-missing")


@_queue_rule("queue-too-small")
def queue_too_small(review: QueueReview) -> Iterator[Problem]:
    """The job asks for more than its ClusterQueue can ever have, with all that it may borrow.

    Kueue reserves every role or step at once, and all of an elastic job's `replicas`. Each role takes one flavor.
    The job stays suspended, and looks as if it were waiting its turn.

    Fix: Ask for fewer or smaller pods, or use a larger queue.
    """
    return review.found("queue-too-small")


@_queue_rule("queue-no-flavor")
def queue_no_flavor(review: QueueReview) -> Iterator[Problem]:
    """No flavor of the ClusterQueue suits a role's selector, affinity, tolerations or topology request.

    The job stays suspended.

    Fix: Select what a flavor offers, tolerate its taint, or change the topology annotation.
    """
    return review.found("queue-no-flavor")


@_queue_rule("queue-resource-uncovered")
def queue_resource_uncovered(review: QueueReview) -> Iterator[Problem]:
    """A pod asks for a resource that its ClusterQueue does not cover.

    A LimitRange's default and a RuntimeClass's overhead count too. The job stays suspended, unless Kueue's own config
    excludes or transforms that resource. If yours does, set this rule to `ignore`.

    Fix: Drop the request, or have the queue cover it.
    """
    return review.found("queue-resource-uncovered")
