"""A job's state, and among its pods' faults the root."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import cached_property
from itertools import accumulate, zip_longest
from typing import NamedTuple

from trainguard.diagnosis.evidence import Evidence
from trainguard.diagnosis.faults import (
    KEEP_LOGS,
    SLACK,
    Fault,
    LogRef,
    faults_of,
    last_errors,
    never_started,
    replacements,
)
from trainguard.diagnosis.logs import last_words
from trainguard.diagnosis.objects import LONG_AGO, Log, Pod, duration
from trainguard.diagnosis.signatures import Tier
from trainguard.diagnosis.waits import Cause, awaited, foreseen, queue_causes, queue_wait, why_absent
from trainguard.resources.kinds import MULTIKUEUE, WORKER
from trainguard.rules.registry import Symptom
from trainguard.text import counted, listing

# This outlasts a rendezvous, and the second outlasts Gloo's timeout too.
RECOVERY = timedelta(minutes=20)
_RECOVERY_BEFORE_TIMEOUT = timedelta(minutes=50)
_NEVER = datetime.max.replace(tzinfo=UTC)
_OF_A_START = (Tier.UNREACHABLE, Tier.UNMET)


class State(StrEnum):
    FAILED = "failed"
    FAILING = "failing"
    WAITING = "waiting"
    HEALTHY = "healthy"


class Diagnosis(NamedTuple):
    state: State
    summary: str
    # The root comes first.
    causes: Sequence[Cause] = ()
    # How many pods only failed because another had.
    echoes: int = 0


def diagnose(evidence: Evidence) -> Diagnosis:
    return _Inquiry(evidence).diagnosis()


def logs_to_read(evidence: Evidence) -> list[LogRef]:
    """Those that could change the answer, the most telling first. Ask again after reading some: echoes name others."""
    inquiry = _Inquiry(evidence)
    if inquiry.diagnosis().state is State.HEALTHY or not inquiry.troubles or evidence.workload.resource.is_suspended:
        return []
    # One from each kind of ending in turn, the rarest first: among a thousand alike, the root is often the odd one.
    alike: dict[object, list[LogRef]] = defaultdict(list)
    # The root mostly ends first. One that hangs as it exits ends last.
    by_time = sorted(inquiry.troubles, key=lambda fault: fault.time)
    for fault in by_time[:1] + by_time[1:][-1:] + by_time[1:-1]:
        if fault.unread:
            alike[fault.signature.what].append(fault.unread)
    for pod in inquiry.silent:
        refs = (LogRef(pod.name, entry.name, False) for entry in pod.status.container_statuses)
        alike[None] += [ref for ref in refs if evidence.logs.get(ref.key, Log()).current is None]
    in_turn = [ref for refs in zip_longest(*sorted(alike.values(), key=len)) for ref in refs if ref]
    leaders = {pods.pod_name(0) for pods in evidence.workload.pod_sets}
    return sorted(in_turn, key=lambda ref: (ref.pod not in inquiry.named, evidence.slots[ref.pod].host not in leaders))


class _Inquiry:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.job = f"{evidence.job.kind} {evidence.job.name}"
        self.replacements = replacements(evidence)
        faults = faults_of(evidence)
        self.blocks = [fault for fault in faults if fault.tier is Tier.BLOCKED]
        self.troubles = self._unrecovered([f for f in faults if f.tier is not Tier.BLOCKED and not self._was_early(f)])
        self.named = Counter(fault.peer for fault in self.troubles if fault.peer)

    def diagnosis(self) -> Diagnosis:
        evidence, job, resource = self.evidence, self.job, self.evidence.workload.resource
        ago = f" {duration(evidence.now - evidence.ended)} ago" if evidence.ended else ""
        if evidence.reported == "Failed":
            causes, echoes = self._causes()
            return Diagnosis(State.FAILED, f"{job} failed{ago}.", self._with_the_end(causes), echoes)
        if evidence.reported == "Succeeded":
            if cause := self._without_workers():
                summary = f"{job} is marked Succeeded, but its workers never started."
                return Diagnosis(State.FAILED, summary, [cause, *self._grouped(self.blocks)])
            return Diagnosis(State.HEALTHY, f"{job} succeeded{ago}.")
        if evidence.job.metadata.deletion_timestamp:
            return Diagnosis(State.WAITING, f"{job} is being deleted.")
        if resource.is_suspended:
            return Diagnosis(State.WAITING, f"{job} {queue_wait(evidence)}.", list(queue_causes(evidence)))
        if resource.managed_by == MULTIKUEUE or not evidence.around.has_pods:
            return self._by_status()
        if self.troubles and not self._only_echo_a_wait():
            up, restarts = sum(pod.is_up for pod in evidence.pods), sum(pod.restarts for pod in evidence.pods)
            after = f", after {counted(restarts, 'restart')}" if restarts else ""
            summary = f"{job} is failing, with {up:,} of {counted(evidence.due[0], 'pod')} running{after}."
            causes, echoes = self._causes()
            return Diagnosis(State.FAILING, summary, [*causes, *why_absent(evidence)], echoes)
        if evidence.phases["Pending"] or evidence.absent or evidence.due[1]:
            causes = [*self._grouped(self.blocks), *why_absent(evidence)]
            if self.troubles and not (causes or evidence.phases["Pending"]):
                what = f"The controller has not created {counted(evidence.absent, 'pod')}, and the rest gave up."
                causes = [Cause(None, what, "No Event says why, so see the controller's log.", self.troubles[0].lines)]
            return Diagnosis(State.WAITING, f"{job} is waiting: {awaited(evidence)}.", causes, len(self.troubles))
        if not (running := evidence.phases["Running"]):
            return Diagnosis(State.HEALTHY, f"{job} has no pod left running, and none has failed.")
        return Diagnosis(State.HEALTHY, f"{job} is running in {counted(running, 'pod')}, with no recent crash or loss.")

    def _by_status(self) -> Diagnosis:
        """Without a sight of its pods."""
        evidence = self.evidence
        where = "could not be read" if not evidence.around.has_pods else "are in another cluster"
        state = {"Running": State.HEALTHY, "Restarting": State.FAILING}.get(evidence.reported, State.WAITING)
        summary = f"{self.job} is {evidence.reported or 'without a status'}, and its pods {where}."
        if state is State.FAILING:
            return Diagnosis(state, summary, [self._no_evidence()])
        is_stuck = state is State.WAITING and not evidence.around.has_pods
        return Diagnosis(state, summary, list(why_absent(evidence, is_certain=False)) if is_stuck else [])

    def _was_early(self, fault: Fault) -> bool:
        """Whether it only gave up on a pod that has come since, and has been started again."""
        pod = self.evidence.current.get(self.evidence.slot(fault.pod).host)
        is_back = pod is not None and pod.is_up and not self.evidence.ended
        return is_back and fault.tier in _OF_A_START and any(fault.time < start + SLACK for start in self._first_starts)

    @cached_property
    def _first_starts(self) -> list[datetime]:
        fresh = (pod for pod in self.evidence.pods if not pod.restarts)
        return sorted(start for pod in fresh if pod.name not in self.replacements for start in pod.starts)[-1:]

    def _unrecovered(self, faults: list[Fault]) -> list[Fault]:
        """Those since the last time at which every pod had been up for long enough."""
        evidence, faults = self.evidence, sorted(faults, key=lambda fault: fault.time)
        if evidence.absent:
            return faults
        # Each pod must have been up in the gaps after its own last fault.
        last = {evidence.slot(fault.pod).host: position for position, fault in enumerate(faults)}
        joining = defaultdict(list)
        for host, pod in evidence.current.items():
            if pod.phase != "Succeeded":
                joining[last.get(host, 0)].append(pod)
        # And so must the runs that the later faults ended.
        began = [*accumulate((fault.began or LONG_AGO for fault in reversed(faults)), max, initial=LONG_AGO)]
        last_own = max((position for position, fault in enumerate(faults) if fault.tier < Tier.LOST), default=0)
        recovered, since, until = 0, LONG_AGO, _NEVER
        for position, fault in enumerate(faults):
            for pod in joining[position]:
                since, until = max(since, max(pod.starts, default=_NEVER)), min(until, _up_until(pod))
            later = len(faults) - position - 1
            end = faults[position + 1].time if later else evidence.ended or evidence.now
            needed = _RECOVERY_BEFORE_TIMEOUT if later and position >= last_own else RECOVERY
            if until >= (end if later else _NEVER) and end - max(fault.time, since, began[later]) > needed:
                recovered = position + 1
        return faults[recovered:]

    def _only_echo_a_wait(self) -> bool:
        evidence, crashed = self.evidence, {fault.pod for fault in self.troubles}
        pending = [pod for pod in evidence.current.values() if pod.phase == "Pending"]
        awaits = evidence.absent or any(
            pod.name not in crashed and pod.name not in self.replacements for pod in pending
        )
        # Behind a blocked pod, a crash whose log is unread is taken for an echo.
        return bool(awaits) and all(
            fault.tier in _OF_A_START or fault.tier > Tier.STOPPED or (fault.unread and self.blocks)
            for fault in self.troubles
        )

    @cached_property
    def silent(self) -> list[Pod]:
        """The pods that ran, and show no fault in their status."""
        faulty = {fault.pod for fault in self.troubles}
        pods = (pod for pod in self.evidence.current.values() if pod.name not in faulty and pod.starts)
        return [pod for pod in pods if pod.phase != "Succeeded"]

    def _causes(self) -> tuple[list[Cause], int]:
        """And the number of echoes."""
        troubles, tiers = list(self.troubles), {fault.tier for fault in self.troubles}
        if tiers and min(tiers) > Tier.ERROR:
            # A name that did not resolve at first is no fault once the ranks have met.
            have_met = not tiers.isdisjoint((Tier.LOST, Tier.STALLED))
            found = last_errors(self.silent, self.evidence)
            troubles += [fault for fault in found if not (have_met and fault.tier in _OF_A_START)]
        first = [fault for fault in self.blocks if fault.pod not in self.replacements]
        roots = [fault for fault in troubles if fault.tier <= Tier.ERROR] + first
        if not roots and troubles:
            roots = self._likeliest(troubles)
        causes = self._grouped(roots) if roots else self._behind_echoes(troubles) if troubles else []
        is_placed = bool(roots) or any(cause.pod for cause in causes)
        causes += self._grouped([fault for fault in self.blocks if fault.pod in self.replacements])
        blamed = {fault.pod for fault in roots} | {cause.pod for cause in causes}
        echoes = {fault.pod for fault in troubles if fault.tier >= Tier.UNREACHABLE} - blamed
        # Where some logs show echoes, so most likely do those that went unread.
        echoes |= {fault.pod for fault in troubles if echoes and fault.unread} - blamed
        return causes, len(echoes) if is_placed else 0

    def _likeliest(self, troubles: list[Fault]) -> list[Fault]:
        """Where no pod shows an error of its own."""
        silences = [fault for fault in troubles if fault.tier in (Tier.EXITED, Tier.REPLACED, Tier.STOPPED)]
        named = [fault for fault in silences if fault.pod in self.named]
        # A log that is unread may hold just another echo.
        known = [
            fault
            for fault in troubles
            if fault.tier <= Tier.STOPPED and (not fault.unread or fault.tier is Tier.UNREACHABLE)
        ]
        tiers = {fault.tier for fault in troubles}
        is_stall = Tier.STALLED in tiers and len(self.silent) == 1
        is_guess = max(tiers) >= Tier.LOST and (is_stall or len(named or silences) > 1)
        candidates = [fault for fault in named if not fault.unread] or known or ([] if is_guess else named or silences)
        best = min((fault.tier for fault in candidates), default=None)
        return [fault for fault in candidates if fault.tier is best]

    def _grouped(self, faults: Collection[Fault]) -> list[Cause]:
        groups: dict[object, list[Fault]] = defaultdict(list)
        for fault in sorted(faults, key=lambda fault: (fault.time, fault.pod)):
            error = re.sub(r"\d+", "", fault.lines[-1]) if fault.signature.id == "exception" else ""
            groups[fault.signature.what, error].append(fault)

        def precedence(group: list[Fault]) -> tuple[object, ...]:
            return group[0].tier, not any(fault.pod in self.named for fault in group), len(group) > 1, group[0].time

        return [self._cause(group) for group in sorted(groups.values(), key=precedence)]

    def _cause(self, group: list[Fault]) -> Cause:
        first, signature, names = group[0], group[0].signature, list(dict.fromkeys(fault.pod for fault in group))
        who = names[0] if len(names) == 1 else f"Each of {len(names):,} pods, first {names[0]},"
        fix = signature.fix or ("The log was not read." if first.unread else "")
        symptom = Symptom.PODS_PENDING if first.tier is Tier.BLOCKED else Symptom.NONE
        rules = foreseen(self.evidence, symptom, signature.rules, fatal=first.tier >= Tier.EXITED)
        pod = names[0] if len(names) == 1 else None
        if pod and first.is_relayed:
            pod, who = None, f"A process that {pod} launched"
        return Cause(pod, f"{who} {signature.what}.", fix, first.lines, rules, first.tier)

    def _behind_echoes(self, troubles: list[Fault]) -> list[Cause]:
        """Every pod that failed blames another."""
        evidence, faulty = self.evidence, {fault.pod for fault in troubles}
        echoes = [fault for fault in troubles if fault.tier >= Tier.LOST]
        # The first to time out closes its connections, which the others then lose.
        echo = max(echoes, key=lambda fault: (fault.tier is Tier.STALLED, fault.tier, -fault.time.timestamp()))
        silent = [pod for pod in self.silent if pod.name not in faulty]
        if echo.tier is Tier.STALLED and len(silent) == 1:
            pod = silent[0]
            logs = (evidence.logs.get(f"{pod.name}/{entry.name}", Log()).current for entry in pod.containers)
            words = [f"its own last line: {line}" for log in logs for line in last_words(log or "")[-1:]]
            what = f"{pod.name} seems to have hung: it ran on with no error while the others timed out waiting."
            fix = "See where it is stuck with `py-spy dump`. Every rank must reach the same collectives, in one order."
            return [Cause(pod.name, what, fix, (*echo.lines[-1:], *words[:1]))]
        ends = [fault for fault in echoes if fault.peer and fault.peer not in faulty]
        if echo.tier is Tier.LOST and len({fault.peer for fault in ends}) == 1:
            peer = next((pod for pod in evidence.pods if pod.name == ends[0].peer), None)
            fate = {"Succeeded": "ended with code 0 before they had", "Running": "still runs"}
            what = f"The others lost {ends[0].peer}, which {fate.get(peer.phase if peer else '', 'left no record')}."
            fix = "Check that every rank does the same number of steps, and ask about its node and network."
            return [Cause(ends[0].peer, what, fix, ends[0].lines[-1:])]
        count = sum(fault.tier is echo.tier for fault in echoes)
        # Where most pods are silent, as mpirun's workers always are, that says nothing.
        names = [pod.name for pod in silent] if len(silent) <= len(echoes) else []
        suspects = f" These ran on without an error: {listing(names)}." if names else ""
        suspects += f" The logs of {counted(evidence.absent, 'deleted pod')} are gone." if evidence.absent else ""
        what = f"{counted(count, 'pod')} {echo.signature.what}, and no log that was read shows why.{suspects}"
        fix = echo.signature.fix or "Run it again with NCCL_DEBUG=INFO and TORCH_DISTRIBUTED_DEBUG=DETAIL."
        fix += f" {KEEP_LOGS}" if evidence.absent else ""
        return [Cause(None, what, fix, echo.lines[-1:], foreseen(evidence, rules=echo.signature.rules, fatal=True))]

    def _with_the_end(self, causes: list[Cause]) -> list[Cause]:
        evidence = self.evidence
        ends = [str(end) for member in evidence.family if (end := member.condition("Failed"))]
        if deadline := [end for end in ends if re.search("DeadlineExceeded|specified deadline", end)]:
            fix = "Raise activeDeadlineSeconds, or see what held the job up."
            causes = [*causes, Cause(None, "The job ran past its deadline.", fix, deadline[-1:])]
        if not evidence.pods and not evidence.gone:
            causes = causes or list(why_absent(evidence, is_certain=False))
        return causes or [self._no_evidence()]

    def _no_evidence(self) -> Cause:
        evidence = self.evidence
        ends = [member.condition("Failed") or member.condition("Restarting") for member in evidence.family]
        lines = [*dict.fromkeys(str(end) for end in ends if end)][-2:]
        if evidence.workload.resource.managed_by == MULTIKUEUE or not evidence.around.has_pods:
            what, fix = "Unknown, since the job's pods could not be read here.", ""
        elif evidence.absent:
            what, fix = "Unknown: the job's pods were deleted, and their logs are gone with them.", KEEP_LOGS
        else:
            what, fix = "Unknown: none of the job's pods shows a fault.", ""
        return Cause(None, what, fix, lines, foreseen(evidence, fatal=True))

    def _without_workers(self) -> Cause | None:
        """The operator takes the leader's success for the job's."""
        evidence = self.evidence
        workers = next((pods for pods in evidence.workload.pod_sets if pods.name == WORKER), None)
        if workers is None or workers.count < 1 or not evidence.ended:
            return None
        started = {evidence.slot(events[0].involved_object.name): not never_started(events) for events in evidence.gone}
        for pod in evidence.pods:
            has_run = any(start <= evidence.ended for start in pod.starts) or pod.name in self.replacements
            is_unknown = pod.phase != "Pending" and (not pod.starts or any(c.restart_count > 1 for c in pod.containers))
            started[evidence.slots[pod.name]] = has_run or is_unknown
        known = [has_started for slot, has_started in started.items() if slot.pod_set is workers]
        if len(known) < workers.count or any(known):
            return None
        leader = next((pod.name for pod in evidence.pods if pod.phase == "Succeeded"), None)
        what = f"{leader or 'The leading pod'} finished before any worker had started, so it ran alone."
        fix = "Check that the program joins the other ranks, and that a launcher such as torchrun starts it."
        rules = foreseen(evidence, rules=("python-without-ranks", "accelerate-trains-alone"), fatal=True)
        return Cause(leader, what, fix, (), rules)


def _up_until(pod: Pod) -> datetime:
    ends = (end.finished_at for entry in pod.status.container_statuses if (end := entry.state.terminated))
    return _NEVER if pod.is_up else max(filter(None, ends), default=LONG_AGO)
