"""What a rule or a mutation may know besides its subject. Each part is worked out once, when first needed."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import msgspec
from msgspec.structs import replace

from trainguard.kube.decoding import read_view
from trainguard.kube.pods import PodTemplate, Raw
from trainguard.kube.requests import Pod
from trainguard.launchers.groups import Group, MpiJob, groups_of, mpi_job
from trainguard.launchers.processes import Processes
from trainguard.policy import Policy
from trainguard.queries.base import List, Results
from trainguard.queries.dry_run import DryRun, DryRunPlan, Rehearsal, RejectedBy
from trainguard.queries.kinds import DEVICE_CLASSES, NODES
from trainguard.resources.kinds import MULTIKUEUE
from trainguard.resources.replicas import Replicated
from trainguard.resources.submissions import Referenced
from trainguard.scheduling.nodes import NodeIndex, Placement, place
from trainguard.workloads import workload_of
from trainguard.workloads.base import PodSet, Workload
from trainguard.workloads.training_operator import INIT_PYTORCH

S_co = TypeVar("S_co", covariant=True)
T = TypeVar("T")


class Context(Generic[S_co]):
    def __init__(
        self,
        policy: Policy,
        namespace: str,
        resource: S_co,
        old: S_co | None = None,
        referenced: Referenced | None = None,
        results: Results | None = None,
    ) -> None:
        # The one in force in the namespace.
        self.policy = policy
        # Empty for a cluster-wide object, and for a file that names none.
        self.namespace = namespace
        self.resource = resource
        # On an update, the stored object, read as the resource is.
        self.old = old
        # What came of reading a TrainJob's runtime, or the job of a write to /scale.
        self.referenced = referenced
        self.results = results or Results()
        self._derived: dict[object, Any] = {}
        self._lasting: dict[object, Any] = {}

    def derived(self, function: Callable[["Context[Any]"], T]) -> T:
        """`function(self)`, worked out once for each round of results however many rules need it."""
        if function not in self._derived:
            self._derived[function] = function(self)
        return cast(T, self._derived[function])

    def lasting(self, function: Callable[["Context[Any]"], T]) -> T:
        """The same for what no later result can change."""
        if function not in self._lasting:
            self._lasting[function] = function(self)
        return cast(T, self._lasting[function])

    def forget_derived(self) -> None:
        self._derived.clear()

    @cached_property
    def workload(self) -> Workload:
        assert isinstance(self.resource, Replicated)
        return workload_of(self.resource, self.namespace)

    @cached_property
    def stored(self) -> "Context[S_co] | None":
        """That of the stored object, on an update."""
        return None if self.old is None else Context(self.policy, self.namespace, self.old)

    @cached_property
    def processes(self) -> Processes:
        return Processes(self.workload)

    @cached_property
    def groups(self) -> list[Group]:
        return list(groups_of(self.processes))

    @cached_property
    def mpi(self) -> MpiJob | None:
        return mpi_job(self.processes)

    @cached_property
    def pod_sets_to_check(self) -> list[PodSet]:
        """Those that will have pods in this cluster, and on an update only those whose template is new."""
        workload = self.workload
        if not self._is_in_this_cluster or workload.status.is_finished:
            return []
        stored = {pods.name: pods.template for pods in _with_pods(self.stored.workload)} if self.stored else {}
        return [pods for pods in _with_pods(workload) if pods.template != stored.get(pods.name)]

    @property
    def is_size_in_question(self) -> bool:
        """Unlike a single pod, the whole job is also judged again when an update only adds pods."""
        grows = isinstance(self.old, Replicated) and self.workload.pod_count > self.old.pod_count
        return bool(self.pod_sets_to_check) or (grows and self._is_in_this_cluster)

    @property
    def _is_in_this_cluster(self) -> bool:
        return bool(self.namespace) and self.workload.resource.managed_by != MULTIKUEUE

    @cached_property
    def dry_run_plan(self) -> DryRunPlan:
        # A file may lack the name, which is a part of every pod's.
        return DryRunPlan(self.namespace, self.pod_sets_to_check if self.workload.name else [])

    @property
    def dry_runs(self) -> Mapping[PodSet, DryRun]:
        return self.derived(_dry_runs)

    @cached_property
    def admitted_pods(self) -> dict[DryRun, PodTemplate]:
        """Each answer as a view, once it has been needed. Unlike what is derived, these outlast a round."""
        return {}

    @property
    def rehearsals(self) -> Mapping[PodSet, Rehearsal]:
        """Of the pod sets that were rehearsed."""
        return self.derived(_rehearsals) if self.results.answers else {}

    @property
    def pods(self) -> Mapping[PodSet, Pod]:
        """The best known pod of each set: the API server's answer to a dry run, or else the built one."""
        return self.derived(_pods)

    @property
    def placements(self) -> Mapping[PodSet, Placement]:
        """Empty if the Nodes are not known, or if there are none, as in a cluster that has scaled to zero."""
        return self.derived(_placements)

    @property
    def node_index(self) -> NodeIndex | None:
        nodes = self.results.get(List(NODES))
        return nodes.derived(NodeIndex) if nodes else None

    def is_settled(self, pods: PodSet) -> bool:
        """Whether a rule need not guess what a webhook or LimitRange may add: the rehearsal tells any fault left."""
        rehearsal = self.rehearsals.get(pods)
        if rehearsal and pods.made_by_batch_job:
            # The Job's template is validated before anything is added, so a pod that passes proves nothing.
            return any(refusal.by is RejectedBy.VALIDATION for refusal in rehearsal.refusals)
        return rehearsal is not None and rehearsal.was_validated


def _with_pods(workload: Workload) -> list[PodSet]:
    return [pods for pods in workload.pod_sets if pods.gets_pods and pods.pod.containers and pods.most > 0]


def _dry_runs(context: Context[Any]) -> dict[PodSet, DryRun]:
    return context.dry_run_plan.given(context.results)


def _rehearsals(context: Context[Any]) -> dict[PodSet, Rehearsal]:
    if not any(isinstance(answer, Rehearsal) for answer in context.results.answers.values()):
        return {}
    return {pods: answer for pods, query in context.dry_runs.items() if (answer := context.results.get(query))}


def _pods(context: Context[Any]) -> dict[PodSet, Pod]:
    known = {}
    for pods in context.workload.pod_sets:
        rehearsal, own = context.rehearsals.get(pods), pods.template.metadata.labels | pods.identity().labels
        if rehearsal is None or rehearsal.pod is None:
            known[pods] = Pod(PodTemplate(replace(pods.template.metadata, labels=own), pods.pod), is_admitted=False)
            continue
        if (query := context.dry_runs[pods]) not in (views := context.admitted_pods):
            # Sets that share the answer differ in the labels that were sent, so only the others are kept.
            pod = _as_view(rehearsal.pod)
            added = {key: value for key, value in pod.metadata.labels.items() if key not in own}
            views[query] = replace(pod, metadata=replace(pod.metadata, labels=added))
        pod = views[query]
        if query != context.dry_run_plan.distinct[pods]:
            kept = tuple(container for container in pod.spec.init_containers if container.name != INIT_PYTORCH)
            pod = replace(pod, spec=replace(pod.spec, init_containers=kept))
        known[pods] = Pod(replace(pod, metadata=replace(pod.metadata, labels=pod.metadata.labels | own)), True)
    return known


def _as_view(pod: Raw) -> PodTemplate:
    try:
        return msgspec.convert(pod, PodTemplate)
    except msgspec.ValidationError:  # Go writes a few empty lists as null
        return read_view(PodTemplate, msgspec.json.encode(pod))[0]


def _placements(context: Context[Any]) -> dict[PodSet, Placement]:
    if (index := context.node_index) is None:
        return {}
    served = set((context.results.get(List(DEVICE_CLASSES)) or {}).values())
    placements: dict[PodSet, Placement] = {}
    last: Placement | None = None
    for pods, pod in context.pods.items():
        if last and (last.pod.spec, last.pod.is_admitted) == (pod.spec, pod.is_admitted):
            placements[pods] = last._replace(pod=pod)
        else:
            placements[pods] = last = place(pod, index, context.workload.is_queued, served)
    return placements
