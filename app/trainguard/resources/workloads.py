"""The one view of every kind's pods: which sets, how many of each, from what template, and which run at once."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from trainguard.findings import FieldPath, Place
from trainguard.resources.kube.pod_spec import Container, PodTemplate, Resources
from trainguard.resources.kube.sizes import MAX_CONTAINERS, require_at_most
from trainguard.resources.kube.views import Metadata


class PodSet:
    """The pods made from one template: a job's role, or a JobSet's step."""

    # False for a role that the controller ignores.
    gets_pods = True
    # A batch Job's template is validated as it stands, before a LimitRange or Pod webhook can complete it.
    made_by_batch_job = False
    # What the controller appends to the template.
    added_volumes: tuple[str, ...] = ()
    # What Trainer's plugins put in the template, replacing any of the same name.
    plugin_volumes: tuple[str, ...] = ()
    required_container: str | None = None
    # Whether a TrainJob's patches may still complete the template.
    may_be_patched = False
    # What the main container has before Trainer 2.3, if a TrainJob replaces its resources.
    replaced_resources: Resources | None = None

    def __init__(self, name: str, count: int, template: PodTemplate, main_name: str | None, path: FieldPath) -> None:
        self.name = name
        self.count = count
        self.template = template
        self.spec = spec = template.spec
        self.containers = spec.containers + spec.init_containers
        self.path = path
        # The container that the controller writes to: the one named `main_name`, or else the first.
        self.main: Container | None = None
        for container in spec.containers:
            if main_name is None or container.name == main_name:
                self.main = container
                break

    @property
    def main_or_first(self) -> Container | None:
        return self.main or next(iter(self.containers), None)

    def may_be_overridden(self, container: Container) -> bool:
        """Whether a later object can still supply this container's image and resources."""
        return False

    def has_same_template(self, other: "PodSet") -> bool:
        """Whether what is true of one's template is true of the other's."""
        return (
            self.template == other.template
            and self.added_volumes == other.added_volumes
            and self.made_by_batch_job == other.made_by_batch_job
            and self.plugin_volumes == other.plugin_volumes
            and self.replaced_resources == other.replaced_resources
        )

    def at(self, *path: str | int) -> Place:
        return Place((*self.path, *path), (self.name,))

    def template_at(self, *path: str | int) -> Place:
        return self.at("template", *path)

    def spec_at(self, *path: str | int) -> Place:
        return self.template_at("spec", *path)

    def container_at(self, container: Container, *path: str | int) -> Place:
        position, regular = self._positions[id(container)], len(self.spec.containers)
        entry = ("containers", position) if position < regular else ("initContainers", position - regular)
        return Place(self.spec_at(*entry, *path).path, (self.name, container.name))

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {id(container): position for position, container in enumerate(self.containers)}


class Workload:
    """An object that leads to pods."""

    is_suspended = False
    # The controller that the object names as its own, if it names one.
    managed_by: str | None = None

    def __init__(self, metadata: Metadata, pod_sets: Sequence[PodSet]) -> None:
        self.metadata = metadata
        self.name = metadata.final_name
        self.pod_sets = pod_sets
        self.pod_count = sum([pods.count for pods in pod_sets if pods.count > 0])
        self.containers = [(pods, container) for pods in pod_sets for container in pods.containers]
        require_at_most(MAX_CONTAINERS, len(self.containers), "containers")

    @property
    def distinct(self) -> "Workload":
        """Without each pod set that repeats the template before it, as the roles of most jobs do."""
        return self._without_repeats or self

    @cached_property
    def _without_repeats(self) -> "Workload | None":
        # Never the workload itself: a reference cycle would keep a large review in memory.
        others = [pods for before, pods in pairwise(self.pod_sets) if not pods.has_same_template(before)]
        return Workload(self.metadata, [self.pod_sets[0], *others]) if len(others) + 1 < len(self.pod_sets) else None

    @property
    def stages(self) -> Sequence[Sequence[PodSet]]:
        """The pod sets that run at once, in the order in which those groups run."""
        return [[pods for pods in self.pod_sets if pods.gets_pods]]

    def count_range(self, pods: PodSet) -> tuple[int, int]:
        """The fewest pods of a set with which the job runs, and the most that it may grow to."""
        count = max(pods.count, 0)
        return count, count
