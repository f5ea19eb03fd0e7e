"""Which of a namespace's objects are one job's, and how they stand to the pods that it should have."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import msgspec

from trainguard.catalogue import catalogue
from trainguard.diagnosis.objects import LONG_AGO, Event, Identity, Log, Object, Pod
from trainguard.findings import Finding
from trainguard.kube.decoding import read_view
from trainguard.kube.pods import Raw
from trainguard.kube.views import Metadata, Status, View
from trainguard.resources.jobs import LEGACY_NAME_LENGTH
from trainguard.resources.jobsets import JobSet, JobSetSpec
from trainguard.resources.kinds import find_kind
from trainguard.resources.replicas import Replicated
from trainguard.resources.submissions import Resource
from trainguard.resources.trainjobs import TrainJob
from trainguard.workloads import workload_of
from trainguard.workloads.base import PodSet, Workload
from trainguard.workloads.training_operator import LABEL

FINISHED = ("Succeeded", "Failed")
_OPERATOR = f"{LABEL}operator-name"
# An earlier job's pods are still being stopped for a while after one of the same name is created.
_GRACE = timedelta(minutes=2)


class Foreseen(View, frozen=True):
    """A rule's finding on the job. It is saved, since the rule may have needed the cluster."""

    rule: str
    message: str
    # Whether it proves that the job cannot run, which a team's limit does not.
    is_fatal: bool = False

    @staticmethod
    def of(finding: Finding) -> "Foreseen":
        is_fatal = finding.is_denial and catalogue()[finding.rule].subject != "limits"
        return Foreseen(finding.rule, str(finding), is_fatal)


class Slot(NamedTuple):
    """The place that a pod and its successors fill."""

    pod_set: PodSet | None
    # The pod's name, without any random suffix.
    host: str


def workload_for(resource: Resource, name: str, namespace: str) -> Workload:
    """A TrainJob without its runtime has no pod sets, and nor has a job that is too large to read."""
    if not isinstance(resource, Replicated):
        spec = JobSetSpec()
        if isinstance(resource, TrainJob):
            spec = JobSetSpec(suspend=resource.is_suspended, managed_by=resource.managed_by)
        resource = JobSet(Metadata(name), Status(), spec, [])
    return workload_of(resource, namespace)


def reported_state(manifest: Raw) -> str:
    """Succeeded, Failed, Restarting, Running or Created, or empty if no controller has written a status."""
    status = manifest.get("status")
    is_written = isinstance(status, dict) and any(status.values())
    return read_view(Status, msgspec.json.encode(status))[0].reported if is_written else ""


class Surroundings:
    """What was read of one namespace, indexed so that each job finds its own part. `pods` is None if unread."""

    def __init__(self, pods: Sequence[Pod] | None, events: Iterable[Event], owners: Iterable[Object]) -> None:
        self.has_pods = pods is not None
        self.pods: dict[tuple[str, str], list[Pod]] = defaultdict(list)
        for pod in pods or ():
            for label in pod.metadata.labels.items():
                self.pods[label].append(pod)
        self.uids = {pod.metadata.uid for pod in pods or ()}
        self._children: dict[str, list[Object]] = defaultdict(list)
        for child in owners:
            self.uids.add(child.metadata.uid)
            for owner in child.metadata.owner_references:
                self._children[owner.uid].append(child)
        self._events = sorted(events, key=lambda event: event.involved_object.name)

    def family(self, job: Object) -> list[Object]:
        """The job, and whatever it owns at any depth but pods."""
        family, seen = [job], {job.metadata.uid}
        for parent in family:
            family += [child for child in self._children.get(parent.metadata.uid, ()) if child.metadata.uid not in seen]
            seen.update(child.metadata.uid for child in self._children.get(parent.metadata.uid, ()))
        return family

    def events_on(self, prefix: str) -> list[Event]:
        """Of the objects whose names begin so."""
        first, last = (
            bisect_left(self._events, name, key=lambda event: event.involved_object.name)
            for name in (prefix, prefix + "\x7f")
        )
        return self._events[first:last]


@dataclass
class Evidence:
    job: Object
    workload: Workload
    reported: str
    around: Surroundings
    now: datetime
    findings: Sequence[Foreseen] = ()
    # By POD/CONTAINER.
    logs: Mapping[str, Log] = field(default_factory=dict)

    @property
    def is_finished(self) -> bool:
        return self.reported in FINISHED

    @cached_property
    def family(self) -> list[Object]:
        job, *others = self.around.family(self.job)
        return [job, *sorted(others, key=lambda member: (member.kind, member.name))]

    @cached_property
    def pods(self) -> list[Pod]:
        labelled = self.around.pods.get(next(iter(self.workload.selector.items())), ())
        return sorted((pod for pod in labelled if self._owns(pod.metadata)), key=lambda pod: pod.name)

    def _owns(self, pod: Identity) -> bool:
        for owner in pod.owner_references:
            if owner.uid in self._uids:
                return True
            if owner.uid in self.around.uids or find_kind(owner.api_version, owner.kind):
                return False
        # Its batch Job is gone or was not read.
        is_later = (pod.creation_timestamp or self.now) >= self.job.created
        return is_later and pod.labels.get(_OPERATOR, self._operator) == self._operator

    @cached_property
    def _uids(self) -> set[str]:
        return {member.metadata.uid for member in self.family}

    @cached_property
    def _operator(self) -> str | None:
        return next((pods.identity().labels.get(_OPERATOR) for pods in self.workload.pod_sets), None)

    def slot(self, name: str) -> Slot:
        """Of a pod's name or its host name."""
        parts = name.split("-")
        # The pods of a batch Job have a suffix of five characters, and one number less if it is not indexed.
        for host in (parts[:-1], parts) if len(parts[-1]) == 5 else (parts,):
            if pods := self._sets.get(_numberless("-".join(host))):
                return Slot(pods, "-".join(host))
        pods = self._sets.get(_numberless("-".join((*parts[:-1], "0")))) if len(parts[-1]) == 5 else None
        return Slot(pods, name)

    @cached_property
    def _sets(self) -> dict[str, PodSet]:
        return {_numberless(pods.pod_name(0)): pods for pods in self.workload.pod_sets}

    @cached_property
    def slots(self) -> dict[str, Slot]:
        """By the name of each pod that exists."""
        return {pod.name: self.slot(pod.name) for pod in self.pods}

    @cached_property
    def current(self) -> dict[str, Pod]:
        """By host, the newest pod."""
        return {self.slots[pod.name].host: pod for pod in sorted(self.pods, key=lambda pod: pod.created)}

    @cached_property
    def phases(self) -> Counter[str]:
        return Counter(pod.phase for pod in self.current.values())

    @cached_property
    def due(self) -> tuple[int, list[PodSet]]:
        """How many pods should exist by now, and the sets that wait for an earlier stage."""
        stages, begun = self.workload.stages, Counter(self.slots[pod.name].pod_set for pod in self.current.values())
        # The pods of a stage that is over may have been removed.
        first = max((i for i, stage in enumerate(stages) if any(pods in begun for pods in stage)), default=0)
        count = sum(begun[pods] for stage in stages[:first] for pods in stage)
        for position, stage in enumerate(stages[first:], first):
            if position > first and count > self.phases["Succeeded"]:
                return count, [pods for later in stages[position:] for pods in later]
            count += sum(max(pods.count, 0) for pods in stage)
        return count if stages else 1, []

    @property
    def absent(self) -> int:
        return max(self.due[0] - len(self.current), 0) if self.around.has_pods else 0

    @cached_property
    def since(self) -> datetime:
        """When it was created or last resumed. What happened before is no fault of this run."""
        resumed = self.job.condition("Suspended", "False")
        created = min(member.created for member in (self.job, *self.pods))
        return max(created, (resumed and resumed.last_transition_time) or LONG_AGO)

    @cached_property
    def ended(self) -> datetime | None:
        """When its controller began to clean up."""
        if not self.is_finished:
            return None
        ends = [member.condition(name) for member in self.family for name in ("Failed", "FailureTarget")]
        ends += [self.job.condition(name) for name in ("Succeeded", "Complete", "Completed")]
        return min((end.last_transition_time for end in ends if end and end.last_transition_time), default=None)

    @cached_property
    def owner_events(self) -> list[Event]:
        """On the job and what it owns but pods, oldest first."""
        names = {self.job.name, *(member.name for member in self.family if not member.name.startswith(self.job.name))}
        found = (event for name in names for event in self.around.events_on(name))
        return _in_order({event for event in found if self._is_on_owner(event)})

    def _is_on_owner(self, event: Event) -> bool:
        subject = event.involved_object
        if subject.uid:
            return subject.uid in self._uids
        return event.time >= self.job.created and any(
            (m.kind, m.name) == (subject.kind, subject.name) for m in self.family
        )

    @cached_property
    def _pod_events(self) -> tuple[dict[str, list[Event]], list[list[Event]]]:
        own: dict[str, list[Event]] = defaultdict(list)
        gone: dict[tuple[str, str], list[Event]] = defaultdict(list)
        uids: dict[str, str] = {}
        pods, prefix = {pod.name: pod for pod in self.pods}, self.job.name
        is_whole = all(name.startswith(prefix) for name in self._sets)
        events = self.around.events_on(prefix if is_whole else prefix[:LEGACY_NAME_LENGTH])
        for event in _in_order(event for event in events if event.involved_object.kind == "Pod"):
            name, uid = event.involved_object.name, event.involved_object.uid
            if (pod := pods.get(name)) and (uid == pod.metadata.uid if uid else event.time >= pod.created):
                own[name].append(event)
            elif self.around.has_pods and not (uid and uid in self.around.uids) and self.slot(name).pod_set:
                uids[name] = uid or uids.get(name, "")
                gone[name, uids[name]].append(event)
        return own, [events for events in gone.values() if self._is_of_this_run(events)]

    def _is_of_this_run(self, events: list[Event]) -> bool:
        is_only_stopped = all(event.reason == "Killing" and event.time < self.since + _GRACE for event in events)
        return not is_only_stopped and all((event.first_timestamp or event.time) >= self.since for event in events)

    def events_of(self, pod: Pod) -> list[Event]:
        return self._pod_events[0].get(pod.name, [])

    @property
    def gone(self) -> list[list[Event]]:
        """The Events of each pod that no longer exists."""
        return self._pod_events[1]

    @cached_property
    def claim_events(self) -> list[Event]:
        volumes = (volume for pods in self.workload.pod_sets for volume in pods.pod.volumes)
        names = {volume.persistent_volume_claim.claim_name for volume in volumes if volume.persistent_volume_claim}
        subjects = {("PersistentVolumeClaim", name) for name in names} | {("PodGroup", self.job.name)}
        return _in_order(
            event
            for kind, name in subjects
            for event in self.around.events_on(name)
            if (event.involved_object.kind, event.involved_object.name, event.type) == (kind, name, "Warning")
            and event.time >= self.since
        )

    def events(self) -> Iterator[Event]:
        """All that are the job's."""
        for events in (self.owner_events, self.claim_events, *self._pod_events[0].values(), *self.gone):
            yield from events

    def pod_at(self, address: str) -> str | None:
        """The name of the pod that has an IP address or a host name, if only one has."""
        host = address.partition(".")[0]
        # NCCL looks an address up, and a Service's DNS name for it begins with its numbers.
        found = next(filter(None, map(self._addresses.get, (address, host, host.replace("-", ".")))), [])
        return found[0] if len(found) == 1 else host if not found and self.slot(host).pod_set else None

    @cached_property
    def _addresses(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for host, pod in self.current.items():
            for address in {host, pod.name} - {""}:
                names[address].append(pod.name)
        for pod in self.pods:
            names[pod.status.pod_ip].append(pod.name)
        return {address: found for address, found in names.items() if address}


def _numberless(host: str) -> str:
    return re.sub(r"(-\d{1,9}){1,2}$", lambda end: "-0" * end[0].count("-"), host)


def _in_order(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.time, event.involved_object.name, event.reason, event.message))
