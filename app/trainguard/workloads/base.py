"""What every adapter returns: pod sets, each with the pod that its controller builds."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from trainguard.edits import FieldPath
from trainguard.kube.environment import Environment, env_entries
from trainguard.kube.pods import Container, EnvVar, PodObject, PodSpec, PodTemplate
from trainguard.kube.views import Metadata, Owner, field_at
from trainguard.resources.replicas import Replicas, Replicated

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
# The API server gives an object its uid, so a pod that is only imagined has this one for its owner's.
NO_UID = "00000000-0000-0000-0000-000000000000"


class Writer(Enum):
    AUTHOR = auto()
    RUNTIME = auto()
    CONTROLLER = auto()


class Origin(NamedTuple):
    """Who wrote a field of a built pod."""

    writer: Writer
    # The field of the submitted object at which to report it.
    path: FieldPath
    # The very field, if an edit of the submitted object can reach it.
    field: FieldPath | None = None
    # For a message, if `path` does not show the place.
    where: str = ""


class Variant(NamedTuple):
    """The pod as another release or setting of its controller builds it."""

    pod: PodSpec
    # When this one is built, and when the usual one.
    when: str
    otherwise: str


class PodSet(Replicas):
    """The pods made from one template.

    `pod` is what they all share: the template with the controller's additions. Those come last in each list, or take
    the place of an entry, so a path into it is also one into the template. `containers` are the author's, as built.
    """

    variants: tuple[Variant, ...] = ()
    # The steps that must have completed before this one starts, and those that must be ready.
    after: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()
    # It fetches a dataset or model, and ends by itself.
    is_initializer = False
    # Whether its pods cannot end before those of the other such sets have started.
    waits_for_others = False
    # Whether the controller creates the pod's ServiceAccount, after the job is admitted.
    makes_own_account = False

    def __init__(self, written: Replicas, pod: PodSpec) -> None:
        super().__init__(written.name, written.count, PodTemplate(spec=pod), written.main_name, written.path)
        self.written = written
        self.template = written.template
        self.template_field = written.template_field
        self.containers = self.containers[: len(written.containers)]
        self.gets_pods = written.gets_pods
        self.made_by_batch_job = written.made_by_batch_job
        self.may_be_patched = written.may_be_patched
        # The fewest pods with which the job runs, and the most that it may grow to.
        self.least = self.most = max(written.count, 0)

    @property
    def restart_policy(self) -> str:
        """As the controller acts, which may be more than the pod says."""
        return self.pod.restart_policy

    @property
    def job_size(self) -> int:
        """How many pods are numbered together, from 0."""
        return max(self.count, 1)

    @property
    def last_index(self) -> int:
        return self.job_size - 1

    def pod_name(self, number: int) -> str:
        raise NotImplementedError

    def env(self, index: int, container: Container | None = None) -> Environment:
        """The controller's variables in the pod with this index: for its main container, unless another is given."""
        raise NotImplementedError

    def identity(self) -> Metadata:
        """The name, owner, labels and annotations that the controller gives the first pod."""
        raise NotImplementedError

    @cached_property
    def first_pod(self) -> PodObject:
        return self.as_first(self.pod)

    def as_first(self, pod: PodSpec) -> PodObject:
        """With the identity and variables of the set's first pod."""
        containers, count = list(pod.containers + pod.init_containers), len(pod.containers)
        for position, own in enumerate(self.containers):
            if variables := self.env(0, own):
                containers[position] = self._with_env(containers[position], env_entries(variables))
        spec = replace(pod, containers=tuple(containers[:count]), init_containers=tuple(containers[count:]))
        added, written = self.identity(), self.template.metadata
        annotations = (written.annotations or {}) | (added.annotations or {})
        metadata = replace(added, labels=written.labels | added.labels, annotations=annotations)
        return PodObject(metadata, spec, "v1", "Pod")

    def _with_env(self, container: Container, added: tuple[EnvVar, ...]) -> Container:
        return replace(container, env=container.env + added)

    def as_written(self, container: Container) -> Container:
        return self.written.containers[self.position_of(container)]

    def origin(self, path: FieldPath) -> Origin:
        """`path` leads into the pod."""
        written, built = field_at(self.template, path), field_at(self.first_pod, path)
        is_overwritten = written != built and isinstance(written, str)
        if built is None or not (written is None or is_overwritten):
            field = self.template_at(*path).path
            return Origin(Writer.AUTHOR, field, field)
        while path and field_at(self.template, path) is None:
            path = path[:-1]
        return Origin(Writer.CONTROLLER, self.template_at(*path).path)

    def is_like(self, other: "PodSet") -> bool:
        """Whether what is true of one's pod is true of the other's."""
        return (
            self.pod == other.pod
            and self.template.metadata == other.template.metadata
            and self.variants == other.variants
            and self.made_by_batch_job == other.made_by_batch_job
        )

    def is_part_of(self, other: "PodSet") -> bool:
        """Whether the other's pod is this one with one more init container."""
        return (
            other.pod.init_containers[:-1] == self.pod.init_containers != other.pod.init_containers
            and self.pod == other.variants[0].pod
            and self.template.metadata == other.template.metadata
        )


def owned_by(api_version: str, kind: str, name: str, pod_prefix: str, labels: dict[str, str]) -> Metadata:
    """Under its real name a pod could collide with a running one, so it has only the start of that."""
    # With blockOwnerDeletion some clusters would ask for a right to the owner's finalizers.
    owner = Owner(api_version, kind, name, NO_UID, controller=True)
    return Metadata(generate_name=pod_prefix, owner_references=(owner,), labels=labels)


def owned_by_batch_job(name: str, labels: dict[str, str]) -> Metadata:
    for prefix in ("", "batch.kubernetes.io/"):
        labels = labels | {f"{prefix}job-name": name, f"{prefix}controller-uid": NO_UID}
    return owned_by("batch/v1", "Job", name, f"{name}-", labels)


# The fewest pods of each set with which the job runs.
Counts = Mapping[PodSet, int]


class Gang(NamedTuple):
    """Pods that must overlap."""

    counts: Counts
    # Those that wait for each other. The rest may be able to take turns.
    inseparable: Counts


class Workload:
    """What a controller makes of a resource. `selector` has the labels that tell its pods."""

    def __init__(self, resource: Replicated, pod_sets: Sequence[PodSet], selector: dict[str, str]) -> None:
        self.resource = resource
        self.pod_sets = pod_sets
        self.selector = selector
        self.metadata = resource.metadata
        self.name = resource.name
        self.status = resource.status
        self.pod_count = resource.pod_count

    @property
    def is_queued(self) -> bool:
        """Whether it waits for Kueue or the like, which may add selectors and tolerations before any pod is made."""
        return self.resource.is_suspended or QUEUE_LABEL in self.metadata.labels

    def pods_of(self, written: Replicas) -> PodSet:
        return self._by_path[written.path]

    @cached_property
    def _by_path(self) -> dict[FieldPath, PodSet]:
        return {pods.path: pods for pods in self.pod_sets}

    def origin(self, path: FieldPath) -> Origin:
        """`path` leads into the resource."""
        return Origin(Writer.AUTHOR, path, path)

    @cached_property
    def stages(self) -> list[list[PodSet]]:
        """In the order in which they start. A step that waits for another to complete is in a later one."""
        stage_of: dict[str, int] = {}
        stages: dict[int, list[PodSet]] = {}
        for pods in self.pod_sets:
            waits = [stage_of[name] + (name in pods.after) for name in pods.after + pods.beside if name in stage_of]
            stage_of[pods.name] = max(waits, default=0)
            if pods.gets_pods:
                stages.setdefault(stage_of[pods.name], []).append(pods)
        return list(stages.values())

    @cached_property
    def gangs(self) -> list[Gang]:
        """Each stage, with the steps that it waits for to be ready."""
        gangs, by_name = [], {pods.name: pods for pods in self.pod_sets}
        for stage in self.stages:
            ended = {name for pods in stage for name in pods.after}
            ready = [by_name[name] for pods in stage for name in pods.beside if name in by_name and name not in ended]
            counts = {pods: self._fewest(pods) for pods in (*ready, *stage) if pods.least and pods.pod.containers}
            # An initializer ends by itself, whether or not a step waits for it.
            gangs += [Gang({pods: counts.pop(pods)}, {}) for pods in list(counts) if pods.is_initializer]
            if counts:
                gangs.append(Gang(counts, {pods: count for pods, count in counts.items() if pods.waits_for_others}))
        return gangs

    def _fewest(self, pods: PodSet) -> int:
        return pods.least

    def peak(self, measure: Callable[[PodSet], int]) -> int:
        """The most that pods which may overlap hold together."""
        sizes = [measure(pods) if pods.gets_pods else 0 for pods in self.pod_sets]
        positions: dict[str, int] = {}
        ended: list[int] = []
        for position, pods in enumerate(self.pod_sets):
            before = 0
            for name in pods.after + pods.beside:
                if name in positions:
                    before |= ended[positions[name]] | (name in pods.after) << positions[name]
            ended.append(before)
            positions[pods.name] = position
        return _heaviest_antichain(sizes, ended)


def _heaviest_antichain(sizes: list[int], ended: list[int]) -> int:
    """`ended[i]` has a bit for each step that completes before step i starts.

    By Dilworth's theorem, that is the sum of all sizes, less the most that later steps can take over from those that
    have ended. So this finds a maximum flow.
    """
    total, spare = 0, list(sizes)
    # By giver, what each taker has from it.
    given: list[Counter[int]] = [Counter() for _ in sizes]
    for step, need in enumerate(sizes):
        while need and (path := _path_to_spare(step, ended, spare, given)):
            # Each taker after the first gives back what it had from the giver before.
            returned = [(giver, taker) for (_, giver), (taker, _) in pairwise(path)]
            amount = min(need, spare[path[-1][1]], *(given[giver][taker] for giver, taker in returned))
            for taker, giver in path:
                given[giver][taker] += amount
            for giver, taker in returned:
                given[giver][taker] -= amount
            spare[path[-1][1]] -= amount
            need -= amount
        total += need
    return total


def _path_to_spare(step: int, ended: list[int], spare: list[int], given: list[Counter[int]]) -> list[tuple[int, int]]:
    """Pairs of a taker and a giver, of which the last has some to spare."""
    takers, seen = [step], 0
    came_from: dict[int, tuple[int, int] | None] = {step: None}
    for taker in takers:
        while unseen := ended[taker] & ~seen:
            giver = unseen.bit_length() - 1
            seen |= 1 << giver
            if spare[giver]:
                path = [(taker, giver)]
                while earlier := came_from[path[-1][0]]:
                    path.append(earlier)
                return path[::-1]
            others = [other for other, amount in given[giver].items() if amount and other not in came_from]
            came_from |= dict.fromkeys(others, (taker, giver))
            takers += others
    return []
