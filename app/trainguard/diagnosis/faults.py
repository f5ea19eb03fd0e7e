"""What went wrong in each pod, before it is known which fault is the root."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from trainguard.diagnosis.evidence import Evidence
from trainguard.diagnosis.logs import Match, ending, is_relayed, last_words, match
from trainguard.diagnosis.objects import ContainerStatus, Event, Log, Pod, Run, duration, told
from trainguard.diagnosis.signatures import BLOCKS, DISRUPTIONS, EXITS, LINES, Signature, Tier
from trainguard.text import quote
from trainguard.workloads.base import PodSet
from trainguard.workloads.training_operator import INIT_PYTORCH

PATIENCE = timedelta(minutes=5)
# Controllers and kubelets write the times of one incident a little apart.
SLACK = timedelta(minutes=1)
_SIGKILL, _SIGTERM = 137, 143
_BY_ID = {signature.id: signature for signature in LINES}
# The training operator's Events on the job, which outlast the pod.
_REMEMBERED = re.compile(
    r"(?:Error pod |Pod: [^.]+\.)(?P<pod>\S+) (?:container \S+ exitCode:|exited with code) (?P<code>\d{1,3})\b"
)
_BEFORE_START = ("Scheduled", "FailedScheduling", "Pulling")
KEEP_LOGS = "To keep the next failure's logs, set restartPolicy to Never and any cleanPodPolicy to None."


class LogRef(NamedTuple):
    pod: str
    container: str
    previous: bool

    @property
    def key(self) -> str:
        return f"{self.pod}/{self.container}"


class Fault(NamedTuple):
    pod: str
    signature: Signature
    lines: tuple[str, ...]
    time: datetime
    # When the run that it ended began.
    began: datetime | None = None
    # The pod that it names.
    peer: str | None = None
    # The log that would say more, if that has not been read.
    unread: LogRef | None = None
    # Whether it arose in some process that the pod launched.
    is_relayed: bool = False

    @property
    def tier(self) -> Tier:
        return self.signature.tier


def faults_of(evidence: Evidence) -> list[Fault]:
    """At most one for each pod's name."""
    found = [fault for pod in evidence.pods if (fault := _fault_in(pod, evidence))]
    found += [*_of_gone_pods(evidence), *_remembered(evidence)]
    found += _replaced(evidence, {evidence.slot(fault.pod).host for fault in found if fault.tier is not Tier.BLOCKED})
    done = {host for host, pod in evidence.current.items() if pod.phase == "Succeeded"}
    best: dict[tuple[str, bool], Fault] = {}
    for fault in sorted(found, key=lambda fault: (fault.tier, fault.time, fault.pod)):
        if evidence.slot(fault.pod).host not in done:
            best.setdefault((fault.pod, fault.tier is Tier.BLOCKED), fault)
    return list(best.values())


def _fault_in(pod: Pod, evidence: Evidence) -> Fault | None:
    if pod.phase == "Succeeded":
        return None
    crashes = [crash for container in pod.containers if (crash := _crash(pod, container, evidence))]
    crash = min(crashes, key=lambda fault: (fault.tier, fault.time), default=None)
    if fault := _disruption(pod, evidence) or crash:
        return fault
    if pod.phase == "Pending":
        return _blocked(pod, evidence)
    if pod.phase == "Failed" and not any(entry.state.terminated for entry in pod.containers):
        signature = Signature("failed", Tier.EXITED, "", "failed with no record of its containers")
        return Fault(pod.name, signature, (told(pod.phase, pod.status.message),), evidence.ended or pod.created)
    if pod.metadata.deletion_timestamp and not evidence.ended and is_fixed(evidence.slots[pod.name].pod_set, evidence):
        signature = _BY_ID["sigterm"]._replace(what="is being deleted, and nothing records by whom")
        return Fault(pod.name, signature, (), min(pod.metadata.deletion_timestamp, evidence.now))
    return None


def _disruption(pod: Pod, evidence: Evidence) -> Fault | None:
    ends = [run.finished_at for entry in pod.containers if (run := entry.state.terminated) and run.finished_at]
    signs = [(told(pod.status.reason, pod.status.message), max(ends, default=pod.created))]
    if target := pod.condition("DisruptionTarget"):
        signs.append((str(target), target.last_transition_time or evidence.now))
    # A node that came back leaves only its Event behind.
    if signs[0][0] or target or pod.is_cut_off:
        signs += [(str(event), event.time) for event in evidence.events_of(pod)]
    return _first_disruption(pod.name, signs, evidence, pod.spec.node_name)


def _first_disruption(
    name: str, signs: Iterable[tuple[str, datetime]], evidence: Evidence, node: str = ""
) -> Fault | None:
    found = [(sign, time) for text, time in signs if (sign := match(DISRUPTIONS, text))]
    if not found or (evidence.ended and min(time for _, time in found) > evidence.ended + SLACK):
        return None
    best = min((sign.signature for sign, _ in found), key=DISRUPTIONS.index)
    lines = [*{sign.signature: sign.lines[0] for sign, _ in reversed(found)}.values()][-2:]
    return Fault(name, best, (*([f"on node {node}"] if node else []), *lines), min(time for _, time in found))


def _blocked(pod: Pod, evidence: Evidence) -> Fault | None:
    waits = [(entry, run) for entry in pod.containers if (run := entry.state.waiting)]
    texts = [str(pod.condition("PodScheduled", "False") or "")]
    texts += [f"{told(run.reason, run.message)} (container {entry.name})" for entry, run in waits]
    events = evidence.events_of(pod)
    if pod.spec.node_name and not any(entry.state.running or entry.state.terminated for entry in pod.containers):
        # Any step that came later shows that the obstacle has gone.
        texts += [str(event) for event in events if event.reason not in ("Scheduled", "FailedScheduling")][-1:]
    if found := next(filter(None, (match(BLOCKS, text) for text in texts)), None):
        details: list[Event] = []
        if found.signature.id == "claim-unbound":
            details = evidence.claim_events
        elif found.signature.id == "image":
            # During a back-off only an Event has the registry's answer.
            details = [event for event in events if event.message.startswith("Failed to pull")]
        return Fault(pod.name, found.signature, (*map(str, details[-1:]), *found.lines), pod.created)
    is_unseen = not (pod.spec.node_name or pod.spec.scheduling_gates or pod.status.conditions)
    if is_unseen and (evidence.ended or evidence.now) - pod.created >= PATIENCE:
        what = f"got no answer from the scheduler {quote(pod.spec.scheduler_name or 'default-scheduler')}"
        fix = "Check that it is installed and running, or correct schedulerName."
        return Fault(pod.name, Signature("no-scheduler", Tier.BLOCKED, "", what, fix), (), pod.created)
    return None


def _crash(pod: Pod, container: ContainerStatus, evidence: Evidence) -> Fault | None:
    state, name = container.state, container.name
    run = state.terminated or container.last_state.terminated
    if state.waiting and (found := match(EXITS, told(state.waiting.reason, state.waiting.message))):
        return _fault(pod.name, found, (run and run.finished_at) or evidence.now, evidence)
    is_looping = state.waiting is not None and state.waiting.reason == "CrashLoopBackOff"
    if run is None or not (run.exit_code or is_looping):
        return None
    time, line = run.finished_at or evidence.now, f"container {name} exited with code {run.exit_code}"
    is_signalled = run.exit_code in (_SIGKILL, _SIGTERM)
    probes = [str(event) for event in evidence.events_of(pod) if is_signalled and f" {name} " in event.message]
    found = next(filter(None, (match(EXITS, text) for text in (told(run.reason, run.message), *probes))), None)
    if found:
        spec = next((entry for entry in pod.spec.containers + pod.spec.init_containers if entry.name == name), None)
        if run.reason == "OOMKilled" and spec and (limit := spec.resources.limits.get("memory")):
            line += f", at a memory limit of {limit}"
        lines = (line,) if found.lines == (run.reason,) else (line, *found.lines)
        return _fault(pod.name, found._replace(lines=lines), time, evidence, run)
    ref = LogRef(pod.name, name, previous=state.terminated is None)
    saved = evidence.logs.get(ref.key, Log())
    # During a back-off both are the same run.
    log = saved.previous if state.running or (state.waiting and saved.previous is not None) else saved.current
    text = log if log is not None else run.message
    found = ending(text)
    if name == INIT_PYTORCH:
        found = Match(_BY_ID["name-unresolved"], (line,))
    was_stopped = found.signature.tier is Tier.STOPPED if found else is_signalled
    if was_stopped and evidence.ended and (time > evidence.ended or pod.metadata.deletion_timestamp):
        return None  # the controller's clean-up
    if found is None:
        fix = "Its log ends with no error that is known here, so read all of it with `kubectl logs`."
        found = Match(_exited(run.exit_code, fix if log is not None else ""), (line, *last_words(text)))
    fault = _fault(pod.name, found, time, evidence, run)
    fault = fault._replace(is_relayed=not found.at and evidence.due[0] > 1 and is_relayed(text))
    return fault._replace(unread=ref) if log is None and name != INIT_PYTORCH else fault


def _exited(code: int, fix: str) -> Signature:
    if code == _SIGTERM:
        return _BY_ID["sigterm"]
    what = {0: "ended with code 0, and restartPolicy Always starts it again", _SIGKILL: "ended by SIGKILL (code 137)"}
    return Signature("exited", Tier.EXITED, "", what.get(code, f"exited with code {code}"), fix)


def _fault(pod: str, found: Match, time: datetime, evidence: Evidence, run: Run | None = None) -> Fault:
    peer = evidence.pod_at(found.peer) if found.peer else None
    place = (found.at and evidence.pod_at(found.at)) or pod
    began = run.started_at if run else None
    return Fault(place, found.signature, found.lines, time, began, peer if peer != pod else None)


def last_errors(pods: Iterable[Pod], evidence: Evidence) -> Iterator[Fault]:
    """A process may raise an error and then hang as it exits, or go on trying to reach a peer."""
    for pod in pods:
        for container in pod.status.container_statuses:
            found = ending(evidence.logs.get(f"{pod.name}/{container.name}", Log()).current or "")
            if found and found.signature.id not in ("sigterm", "watchdog-alerted"):
                yield _fault(pod.name, found, evidence.now, evidence)


def never_started(events: list[Event]) -> bool:
    """Events expire oldest first, so that one from before the start shows that none is missing."""
    starts = (e for e in events if e.reason in ("Started", "Killing") and "init" not in e.involved_object.field_path)
    has_started = any(INIT_PYTORCH not in event.message for event in starts)
    return not has_started and any(event.reason in _BEFORE_START for event in events)


def _of_gone_pods(evidence: Evidence) -> Iterator[Fault]:
    for events in evidence.gone:
        name = events[0].involved_object.name
        if fault := _first_disruption(name, ((str(event), event.time) for event in events), evidence):
            yield fault
        elif evidence.ended and never_started(events):
            last = [event for event in events if event.reason != "Killing" and not event.message.startswith("Error: I")]
            if found := match(BLOCKS, str(last[-1])):
                yield _fault(name, found, events[0].time, evidence)


def _remembered(evidence: Evidence) -> Iterator[Fault]:
    created = {pod.name: pod.created for pod in evidence.pods}
    for event in evidence.owner_events:
        words = _REMEMBERED.match(event.message)
        if not words or not (code := int(words["code"])):
            continue
        name, time = words["pod"], event.first_timestamp or event.time
        is_gone = name not in created or time <= created[name]
        was_resumed = time < evidence.since and evidence.job.condition("Suspended", "False")
        is_clean_up = code in (_SIGKILL, _SIGTERM) and evidence.ended and time > evidence.ended
        found = match(EXITS, str(event))
        if is_gone and not was_resumed and (found or not is_clean_up):
            signature = _exited(code, f"The log was deleted with the pod. {KEEP_LOGS}")
            found = found or ending(event.message.partition("terminated message: ")[2])
            yield _fault(name, found or Match(signature, (str(event),)), time, evidence)


def is_fixed(pods: PodSet | None, evidence: Evidence) -> bool:
    """Whether the job needs every pod of the set, so that none comes or goes by scaling."""
    return pods is not None and any(gang.counts.get(pods) == pods.most for gang in evidence.workload.gangs)


def replacements(evidence: Evidence) -> dict[str, str]:
    """By name, each pod that stands in for a lost one, with what shows it."""
    gone = {evidence.slot(events[0].involved_object.name).host: events for events in evidence.gone}
    hosts = {host: str(events[-1]) for host, events in gone.items() if not never_started(events)}
    hosts |= {evidence.slots[pod.name].host: "" for pod in evidence.pods if pod.phase == "Failed"}
    found = {pod.name: hosts[host] for host, pod in evidence.current.items() if host in hosts and pod.phase != "Failed"}
    return _late(evidence) | found


def _late(evidence: Evidence) -> dict[str, str]:
    """A controller makes a set's pods together, unless it is refused, or runs more of them than at once."""
    if any(event.reason.startswith("FailedCreate") for event in evidence.owner_events):
        return {}
    together: dict[PodSet | None, list[Pod]] = defaultdict(list)
    for pod in sorted(evidence.current.values(), key=lambda pod: pod.created):
        if (pods := evidence.slots[pod.name].pod_set) and is_fixed(pods, evidence):
            # A launcher may be made only when its workers are ready.
            together[None if pods.waits_for_others and pods.name.lower() != "launcher" else pods].append(pod)
    late: dict[str, str] = {}
    for group in together.values():
        gaps = (i for i in range(1, len(group)) if group[i].created - group[i - 1].created > 2 * SLACK)
        if group[0].starts and all(pod.phase != "Succeeded" for pod in group):
            for pod in group[next(gaps, len(group)) :]:
                late[pod.name] = f"it was created {duration(pod.created - group[0].created)} after {group[0].name}"
    return late


def _replaced(evidence: Evidence, explained: set[str]) -> Iterator[Fault]:
    what = "was replaced, and the log of the pod before it is gone"
    fix = "Unless the job is elastic, restart its other pods too. The cluster's audit log shows who deleted a pod."
    signature = Signature("replaced", Tier.REPLACED, "", what, fix)
    pods = {pod.name: pod for pod in evidence.pods}
    for name, line in replacements(evidence).items():
        slot = evidence.slots[name]
        if slot.host not in explained and is_fixed(slot.pod_set, evidence):
            yield Fault(name, signature, (line,) if line else (), pods[name].created)
