"""The views of what a job leaves in its namespace. A saved file holds no other field of these objects."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from msgspec import Meta, field

from trainguard.kube.pods import PodSpec
from trainguard.kube.views import Owner, View

Time = Annotated[datetime, Meta(tz=True)] | None
LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


class Identity(View, frozen=True):
    name: str = ""
    uid: str = ""
    creation_timestamp: Time = None
    deletion_timestamp: Time = None
    labels: dict[str, str] = {}
    owner_references: tuple[Owner, ...] = ()


class Condition(View, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Time = None

    def __str__(self) -> str:
        return told(self.reason, self.message)


class Run(View, frozen=True):
    """A container's state: waiting, running or terminated."""

    reason: str = ""
    message: str = ""
    exit_code: int = 0
    started_at: Time = None
    finished_at: Time = None


class ContainerState(View, frozen=True):
    waiting: Run | None = None
    running: Run | None = None
    terminated: Run | None = None


class ContainerStatus(View, frozen=True):
    name: str = ""
    ready: bool = False
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()


class Status(View, frozen=True):
    conditions: tuple[Condition, ...] | None = None
    start_time: Time = None
    # The rest is a pod's.
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    pod_ip: str = field(default="", name="podIP")
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()


class Object(View, frozen=True):
    """A job, a JobSet, a batch Job or Kueue's Workload."""

    api_version: str = ""
    kind: str = ""
    metadata: Identity = Identity()
    status: Status = Status()

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def created(self) -> datetime:
        """An object that was restored from a backup has a status that is older than itself."""
        times = [self.status.start_time, *(entry.last_transition_time for entry in self.status.conditions or ())]
        return min(filter(None, (self.metadata.creation_timestamp, *times)), default=LONG_AGO)

    def condition(self, name: str, status: str = "True") -> Condition | None:
        return next((c for c in self.status.conditions or () if (c.type, c.status) == (name, status)), None)


class Pod(Object, frozen=True):
    spec: PodSpec = PodSpec()

    @property
    def phase(self) -> str:
        return self.status.phase

    @property
    def containers(self) -> tuple[ContainerStatus, ...]:
        return self.status.init_container_statuses + self.status.container_statuses

    @property
    def restarts(self) -> int:
        return sum(entry.restart_count for entry in self.containers)

    @property
    def is_cut_off(self) -> bool:
        """When a node stops answering, its pods are marked unready, and their containers stay as last reported."""
        containers = self.status.container_statuses
        return bool(containers and self.condition("Ready", "False")) and all(entry.ready for entry in containers)

    @property
    def is_up(self) -> bool:
        if self.phase != "Running" or self.metadata.deletion_timestamp or self.is_cut_off:
            return False
        states = (entry.state for entry in self.status.container_statuses)
        return all(state.running or (state.terminated and not state.terminated.exit_code) for state in states)

    @property
    def starts(self) -> list[datetime]:
        """When each known run of a regular container began."""
        states = [state for entry in self.status.container_statuses for state in (entry.state, entry.last_state)]
        return [run.started_at for state in states if (run := state.running or state.terminated) and run.started_at]


class Subject(View, frozen=True):
    kind: str = ""
    name: str = ""
    uid: str = ""
    field_path: str = ""


class Event(View, frozen=True):
    involved_object: Subject = Subject()
    type: str = ""
    reason: str = ""
    message: str = ""
    first_timestamp: Time = None
    last_timestamp: Time = None
    event_time: Time = None

    @property
    def time(self) -> datetime:
        return self.last_timestamp or self.event_time or LONG_AGO

    def __str__(self) -> str:
        return told(self.reason, self.message)


class Log(View, frozen=True):
    """None was not read."""

    current: str | None = None
    previous: str | None = None


def told(reason: str, message: str) -> str:
    return ": ".join(filter(None, (reason, message.strip())))


def duration(span: timedelta) -> str:
    """As kubectl gives an age."""
    seconds = max(int(span.total_seconds()), 0)
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length}{unit}"
    return f"{seconds}s"
