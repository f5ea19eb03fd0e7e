"""A pod template, where it stands in its object, and how many pods it is for."""

from collections.abc import Sequence
from functools import cached_property

from trainguard.edits import FieldPath
from trainguard.findings import Location
from trainguard.kube.pods import Container, PodTemplate
from trainguard.kube.views import MAX_CONTAINERS, Metadata, Status, require_at_most
from trainguard.resources.kinds import NODE


class Replicas:
    """A job's role, or a JobSet's step."""

    # False for a role that the controller ignores.
    gets_pods = True
    # A batch Job's template is validated as it stands, before a LimitRange or Pod webhook can complete it.
    made_by_batch_job = False
    required_container: str | None = None
    # Whether a TrainJob's patches may still complete the template.
    may_be_patched = False
    # From the role or step to its template.
    template_field: FieldPath = ("template",)

    def __init__(self, name: str, count: int, template: PodTemplate, main_name: str | None, path: FieldPath) -> None:
        self.name = name
        self.count = count
        self.template = template
        self.pod = pod = template.spec
        self.containers = pod.containers + pod.init_containers
        self.path = path
        self.main_name = main_name
        # The container that the controller writes to: the one named `main_name`, or else the first.
        self.main: Container | None = None
        for container in pod.containers:
            if main_name is None or container.name == main_name:
                self.main = container
                break

    @property
    def main_or_first(self) -> Container | None:
        return self.main or next(iter(self.containers), None)

    def may_be_overridden(self, container: Container) -> bool:
        """Whether a TrainJob can still supply this container's image, command and resources."""
        # A misplaced or missing label has its own warning, so any `node` gets the benefit of the doubt.
        return self.may_be_patched and container.name == NODE

    def at(self, *path: str | int) -> Location:
        return Location((*self.path, *path), (self.name,))

    def template_at(self, *path: str | int) -> Location:
        return self.at(*self.template_field, *path)

    def spec_at(self, *path: str | int) -> Location:
        return self.template_at("spec", *path)

    def container_at(self, container: Container, *path: str | int) -> Location:
        position, regular = self.position_of(container), len(self.pod.containers)
        entry = ("containers", position) if position < regular else ("initContainers", position - regular)
        return Location(self.spec_at(*entry, *path).path, (self.name, container.name))

    def position_of(self, container: Container) -> int:
        return self._positions[id(container)]

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {id(container): position for position, container in enumerate(self.containers)}


class Replicated:
    """An object with pod templates: a job, a JobSet or a runtime."""

    is_suspended = False
    # The controller that the object names as its own, if it names one.
    managed_by: str | None = None

    def __init__(self, metadata: Metadata, status: Status, templates: Sequence[Replicas]) -> None:
        self.metadata = metadata
        self.status = status
        self.name = metadata.final_name
        self.templates = templates
        self.pod_count = sum([entry.count for entry in templates if entry.count > 0])
        require_at_most(MAX_CONTAINERS, sum([len(entry.containers) for entry in templates]), "containers")

    @property
    def containers(self) -> list[tuple[Replicas, Container]]:
        return [(entry, container) for entry in self.templates for container in entry.containers]
