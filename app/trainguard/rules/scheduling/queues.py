"""A job's way through Kueue: what is read at each step, and what would stop it there.

A message names only what the job's own Workload would tell its owner, and so never another queue or a cohort.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from trainguard.context import Context
from trainguard.findings import Location, Problem, at
from trainguard.kube.affinity import Requirement
from trainguard.kube.quantities import Quantity, amount
from trainguard.kube.requests import ZERO
from trainguard.kube.selectors import accepts, requirements_of
from trainguard.queries import kinds
from trainguard.queries.base import Get, List, Listing, Query, Readable
from trainguard.queries.kinds import Namespace, Taint
from trainguard.queries.kueue import ClusterQueue, LocalQueue
from trainguard.resources.jobs import Job
from trainguard.resources.jobsets import JobSet
from trainguard.resources.references import NotFound
from trainguard.rules.wording import did_you_mean, from_scheduler, needed, offered, resources_at
from trainguard.scheduling.kueue import (
    JOB_KINDS,
    MAX_POD_SETS,
    OPTIONAL_KINDS,
    Assigner,
    Claim,
    CohortTree,
    Mismatch,
    Shortage,
    claim_of,
    pod_sets_of,
)
from trainguard.text import plain, printable, quote, shorten
from trainguard.workloads.base import QUEUE_LABEL, PodSet
from trainguard.workloads.trainjobs import ResolvedTrainJob

T = TypeVar("T")

_PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
_DEFAULT_QUEUE = "default"
_LABEL_PLACE = at("metadata", "labels", QUEUE_LABEL)
_WAITS = "the job stays suspended"


class QueueReview:
    """Follows a job through Kueue as far as the results so far reach, and notes what it would read next."""

    def __init__(self, context: Context[Any]) -> None:
        self._context = context
        self.queries: list[Query[Any]] = []
        self.problems: list[tuple[str, Problem]] = []
        # An admission check may have Nodes made for the job.
        self.has_checks = False
        if (name := self._queue_name()) and self._is_waiting():
            self._follow(name)
        elif name is None and context.resource.is_suspended:
            self._find_misplaced_label()

    def found(self, rule_id: str) -> Iterator[Problem]:
        return (problem for rule, problem in self.problems if rule == rule_id)

    def _get(self, kind: Readable[T], name: str) -> T | NotFound | None:
        query: Get[T] = Get(kind, self._context.namespace if kind.namespaced else "", name)
        self.queries.append(query)
        return self._context.results.get(query)

    def _list(self, kind: Readable[T]) -> Listing[T] | None:
        self.queries.append(query := List(kind, self._context.namespace if kind.namespaced else ""))
        return self._context.results.get(query)

    def _report(self, rule_id: str, place: Location, message: str) -> None:
        self.problems.append((rule_id, Problem(place, message)))

    def _queue_name(self) -> str | None:
        """None if it names no queue, and empty if Kueue would not look at it anyway."""
        context, job, metadata = self._context, self._context.resource, self._context.resource.metadata
        if not context.namespace or job.status.is_finished or (isinstance(job, Job) and job.kind not in JOB_KINDS):
            return ""
        if name := metadata.labels.get(QUEUE_LABEL):
            return str(name)
        if context.old or metadata.resource_version or any(owner.controller for owner in metadata.owner_references):
            return None
        # Kueue's webhook would add this label. Unlike a Get, a List costs the server no request when there is none.
        return _DEFAULT_QUEUE if _DEFAULT_QUEUE in (self._list(kinds.LOCAL_QUEUES) or ()) else None

    def _is_waiting(self) -> bool:
        """A stored job that is not suspended has been admitted, or is not Kueue's."""
        context, job, old = self._context, self._context.resource, self._context.old
        if old is None:
            return bool(job.is_suspended or not job.metadata.resource_version)
        is_changed = any(
            job.metadata.labels.get(k) != old.metadata.labels.get(k) for k in (QUEUE_LABEL, _PRIORITY_LABEL)
        )
        return bool(job.is_suspended and old.is_suspended and (is_changed or context.is_size_in_question))

    def _follow(self, name: str) -> None:
        job, old = self._context.resource, self._context.old
        local, queues = self._get(kinds.LOCAL_QUEUES, name), self._list(kinds.CLUSTER_QUEUES)
        # Kueue's webhook suspends each job that it manages, and has had its turn once the job has a uid.
        # Before that, nothing shows whether an optional kind is turned on.
        is_in_doubt = not job.is_suspended and (job.metadata.uid or getattr(job, "kind", None) in OPTIONAL_KINDS)
        is_relevant = queues is not None or isinstance(local, NotFound)
        webhooks = self._list(kinds.KUEUE_WEBHOOKS) if is_in_doubt and is_relevant else Listing[bool]()
        queue = queues.get(local.cluster_queue) if queues and isinstance(local, LocalQueue) else None
        self.has_checks = queue is not None and queue.has_checks
        is_new = old is None or old.metadata.labels.get(QUEUE_LABEL) != name
        if isinstance(local, NotFound) and is_new and not (webhooks and job.metadata.uid):
            fix = did_you_mean(name, local.others) or "create it, or correct the name"
            message = f"the namespace has no LocalQueue {quote(name)}, so {_WAITS}; {fix}"
            self._report("queue-missing", _LABEL_PLACE, message)
        if queues is None or webhooks is None or webhooks:
            return
        pod_sets = pod_sets_of(self._context.workload)
        self._check_workload(pod_sets)
        if not isinstance(local, LocalQueue) or not local.cluster_queue:
            return
        # One that the watch lacks may have been made a moment ago.
        is_missing = not queue and isinstance(self._get(kinds.CLUSTER_QUEUES, local.cluster_queue), NotFound)
        title = f"ClusterQueue {quote(local.cluster_queue)}"
        if local.is_held and is_new:
            self._report("queue-inactive", _LABEL_PLACE, _held(f"LocalQueue {quote(name)}"))
        elif is_missing and is_new:
            self._report("queue-inactive", _LABEL_PLACE, _unusable(f"the queue's {title} does not exist"))
        if queue:
            cohorts = self._list(kinds.COHORTS) if queue.share.parent else None
            tree = None if cohorts is None else cohorts.derived(CohortTree)
            has_cycle = tree is not None and tree.ancestors(queue.share) is None
            if is_new:
                self._check_queue(queue, title, has_cycle)
            if len(pod_sets) <= MAX_POD_SETS and not has_cycle:
                self._check_requests(pod_sets, queue, title, tree, queues)

    def _find_misplaced_label(self) -> None:
        context = self._context
        places = [(context.resource.metadata.annotation(QUEUE_LABEL), at("metadata", "annotations", QUEUE_LABEL))]
        for pods in context.workload.pod_sets:
            metadata = pods.template.metadata
            places.append((metadata.labels.get(QUEUE_LABEL), pods.template_at("metadata", "labels", QUEUE_LABEL)))
        name, place = next((pair for pair in places if pair[0]), places[0])
        if not name or context.old:
            return
        local, queues = self._get(kinds.LOCAL_QUEUES, name), self._list(kinds.CLUSTER_QUEUES)
        if queues is not None and isinstance(local, LocalQueue) and not (local.reads_annotation and places[0][0]):
            message = f"Kueue does not read this, so {_WAITS}; put {QUEUE_LABEL} in the job's own metadata.labels"
            self._report("queue-label-misplaced", place, message)

    def _check_workload(self, pod_sets: Sequence[PodSet]) -> None:
        job = self._context.resource
        if isinstance(job, JobSet) and len(pod_sets) > MAX_POD_SETS:
            message = (
                f"Kueue takes {MAX_POD_SETS} pod sets at most, and these are {len(pod_sets)}, so {_WAITS}; merge some"
            )
            self._report("queue-no-workload", job.jobset_at("replicatedJobs"), message)
        if isinstance(job, Job) and not pod_sets and (role := next(iter(job.known_roles.values()), None)):
            message = f"Kueue knows a role only in its usual case, so {_WAITS}; write {quote(role.name)}"
            self._report("queue-no-workload", role.at(), message)
        kind, name, place = _priority_of(job, pod_sets)
        if name and isinstance(self._get(kind, name), NotFound):
            message = f"Kueue finds no {kind.name} {quote(name)}, so {_WAITS}; name one that exists"
            self._report("queue-priority-missing", place, message)

    def _check_queue(self, queue: ClusterQueue, title: str, has_cycle: bool) -> None:
        if queue.is_held:
            self._report("queue-inactive", _LABEL_PLACE, _held(title))
        elif queue.fault or has_cycle:
            cause = shorten(printable(queue.fault.rstrip(".")), 200) or "its cohorts form a cycle"
            self._report("queue-inactive", _LABEL_PLACE, _unusable(f"{title} is inactive ({cause})"))
        required = requirements_of(queue.namespace_selector) if queue.namespace_selector else []
        found = self._get(kinds.NAMESPACES, self._context.namespace) if required else None
        is_refused = isinstance(found, Namespace) and not all(accepts(r, found.labels.get(r.key)) for r in required)
        if is_refused or queue.namespace_selector is None:
            fault = f"the namespaceSelector of {title} leaves this namespace out"
            self._report("queue-refuses-namespace", _LABEL_PLACE, _unusable(fault))

    def _check_requests(
        self,
        pod_sets: Sequence[PodSet],
        queue: ClusterQueue,
        title: str,
        tree: CohortTree | None,
        queues: Listing[ClusterQueue],
    ) -> None:
        readings = self._claims([pods for pods in pod_sets if pods.count > 0])
        flavors, names = self._list(kinds.FLAVORS), [name for group in queue.groups for name in group.flavors]
        if flavors is None or not all(name in flavors for name in names):
            return
        wanted = {flavors[name].topology_name for name in names} - {""}
        topologies = (self._list(kinds.TOPOLOGIES) if wanted else None) or Listing()
        if not readings or not wanted <= topologies.keys():
            return
        assigner = Assigner(queue, flavors, topologies, queues.derived(tree.with_queues) if tree else None)
        found = []
        for claims in readings:
            found.append([*_uncovered(claims, queue, title), *(_told(o, title) for o in assigner.obstacles(claims))])
            if not found[-1]:
                return
        self.problems += found[0]

    def _claims(self, pod_sets: Sequence[PodSet]) -> list[list[Claim]]:
        """As Kueue counts with the Trainer 2.2 that it embeds, and then with a later one, if that differs."""
        ranges, classes = self._list(kinds.LIMIT_RANGES), self._list(kinds.DEVICE_CLASSES)
        has_class = any(pods.pod.runtime_class_name for pods in pod_sets)
        # Without its overhead a pod only seems smaller.
        overheads = (self._list(kinds.RUNTIME_CLASSES) if has_class else None) or Listing()
        has_no_classes = isinstance(self._context.results.answers.get(List(kinds.DEVICE_CLASSES)), NotFound)
        if ranges is None or (classes is None and not has_no_classes):
            return []
        # Of several defaults Kueue takes any one, so the least is counted.
        pairs = (pair for defaults in ranges.values() for pair in defaults.items())
        defaults: Mapping[str, Quantity] = dict(sorted(pairs, key=lambda pair: -(amount(pair[1]) or ZERO)))
        specs = [[pods.template.spec for pods in pod_sets]]
        if isinstance(self._context.resource, ResolvedTrainJob) and any(pods.variants for pods in pod_sets):
            specs.insert(0, [pods.variants[0].pod if pods.variants else pods.template.spec for pods in pod_sets])
        # Kueue may charge what a DeviceClass serves under another name.
        served = set(classes.values() if classes else ())
        return [
            [
                claim_of(pods, spec, defaults, overheads.get(spec.runtime_class_name, {}), served)
                for pods, spec in zip(pod_sets, reading, strict=True)
            ]
            for reading in specs
        ]


def _priority_of(job: Job | JobSet, pod_sets: Sequence[PodSet]) -> tuple[Readable[bool], str, Location]:
    if name := job.metadata.labels.get(_PRIORITY_LABEL, ""):
        return kinds.WORKLOAD_PRIORITY_CLASSES, name, at("metadata", "labels", _PRIORITY_LABEL)
    if isinstance(job, Job) and (policy := job.run_policy.scheduling_policy) and policy.priority_class:
        place = at("spec", "runPolicy", "schedulingPolicy", "priorityClass")
        return kinds.PRIORITY_CLASSES, policy.priority_class, place
    for pods in pod_sets:
        if name := pods.pod.priority_class_name:
            return kinds.PRIORITY_CLASSES, name, pods.spec_at("priorityClassName")
    return kinds.PRIORITY_CLASSES, "", at()


def _held(title: str) -> str:
    return f"{title} is on hold, so {_WAITS} until that is lifted; wait, or use another queue"


def _unusable(fault: str) -> str:
    return f"{fault}, so {_WAITS}; use another queue, or have it mended"


def _uncovered(claims: Sequence[Claim], queue: ClusterQueue, title: str) -> Iterator[tuple[str, Problem]]:
    seen = {"pods", *(name for group in queue.groups for name in group.resources)}
    for pods, _, requests in claims:
        for name in [name for name in requests if name not in seen]:
            seen.add(name)
            is_written = any(name in c.resources.requests | c.resources.limits for c in pods.containers)
            fix = "drop it, or have it covered" if is_written else "a default adds it, so have it covered"
            message = f"{title} covers no {plain(name)}, so {_WAITS} unless Kueue ignores that; {fix}"
            yield "queue-resource-uncovered", Problem(resources_at(pods, name), message)


def _told(obstacle: Mismatch | Shortage, title: str) -> tuple[str, Problem]:
    if isinstance(obstacle, Mismatch):
        path, fault = _mismatch(obstacle)
        return "queue-no-flavor", Problem(
            obstacle.pods.template_at(*path), f"no flavor of {title} takes the pods: {fault}"
        )
    pods, resource, total, maximum, flavors, is_split = obstacle
    wanted = f"{needed(resource, from_scheduler(resource, total))} {plain(resource)}"
    most = offered(resource, from_scheduler(resource, maximum))
    where = f"flavor {quote(flavors[0])}" if len(flavors) == 1 else f"{len(flavors)} flavors"
    if is_split:
        message = f"a role takes one flavor, so at best {where} must give {wanted}, and {title} can have {most}"
    else:
        message = f"the job needs {wanted} of {where}, and {title} can have at most {most}, so {_WAITS}"
    return "queue-too-small", Problem(resources_at(pods, resource), f"{message}; ask for less")


def _mismatch(mismatch: Mismatch) -> tuple[tuple[str, ...], str]:
    flavor, cause = quote(mismatch.flavor), mismatch.cause
    if isinstance(cause, Taint):
        return ("spec", "tolerations"), f"{flavor} has the taint {quote(cause.key)}; tolerate it, or {_WAITS}"
    if isinstance(cause, Requirement):
        is_selector = cause.values == (mismatch.pods.pod.node_selector.get(cause.key),)
        path = ("spec", "nodeSelector") if is_selector else ("spec", "affinity", "nodeAffinity")
        return path, f"none has the {plain(cause.key)} that they require; loosen that, or {_WAITS}"
    if cause is None:
        return ("metadata",), f"{flavor} needs a topology request; add one, or {_WAITS}"
    lack = f"topology level {quote(cause)}" if cause else "topology"
    return ("metadata", "annotations"), f"{flavor} has no {lack}; drop that request, or {_WAITS}"
