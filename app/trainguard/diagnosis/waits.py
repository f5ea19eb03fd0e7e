"""Why a job has no pods yet, and what it waits for."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from trainguard.diagnosis.evidence import Evidence
from trainguard.diagnosis.faults import PATIENCE, SLACK
from trainguard.diagnosis.objects import Condition, Pod, duration
from trainguard.diagnosis.signatures import Tier
from trainguard.rules import RULES
from trainguard.rules.registry import Symptom
from trainguard.text import counted, listing, quote, shorten
from trainguard.workloads.base import QUEUE_LABEL

_REFUSAL = re.compile(r"FailedCreate|\w*(CreationFailed|Validation)|ErrResourceExists|\w+Failed: .*pod created failed")
_NEVER_ADMITTED = ("Inadmissible", "Misconfigured", "NoMatchingFlavor", "ExceedsMaxQuota")
_EVICTIONS = {
    "Preempted": ("preempted it for another workload", "It starts again when there is quota, so save checkpoints."),
    "PodsReadyTimeout": ("evicted it, as its pods were not ready in time", "Look for a slow pull or a Pending pod."),
    "Deactivated": ("deactivated its Workload", "Set the Workload's spec.active to true to queue it again."),
}
_FOLLOW_RULE = "Follow the rule's advice, and submit the job again."


class Cause(NamedTuple):
    # None if it arose in several pods, concerns the whole job, or cannot be placed.
    pod: str | None
    what: str
    fix: str
    evidence: Sequence[str] = ()
    # The findings of the rules that foresee it.
    findings: Sequence[str] = ()
    tier: Tier | None = None


def foreseen(
    evidence: Evidence, symptom: Symptom = Symptom.NONE, rules: Collection[str] = (), fatal: bool = False
) -> list[str]:
    """The findings with that symptom, of those rules, or with `fatal`, that prove that the job cannot run."""
    return [
        finding.message
        for finding in evidence.findings
        if finding.rule in rules
        or (fatal and finding.is_fatal)
        or (finding.rule in RULES and symptom & RULES[finding.rule].symptom)
    ]


def _queue_condition(evidence: Evidence, name: str, status: str) -> Condition | None:
    workloads = sorted((member for member in evidence.family if member.kind == "Workload"), key=lambda w: w.created)
    return workloads[-1].condition(name, status) if workloads else None


def queue_wait(evidence: Evidence) -> str:
    waiting = _queue_condition(evidence, "QuotaReserved", "False")
    queue = evidence.job.metadata.labels.get(QUEUE_LABEL)
    if _queue_condition(evidence, "QuotaReserved", "True") and not _queue_condition(evidence, "Evicted", "True"):
        return "has quota in Kueue, and waits for its admission checks or to be resumed"
    if not (waiting or queue):
        return "is suspended, and starts when it is resumed"
    reason = f": {shorten(waiting.message, 300).rstrip('.')}" if waiting and waiting.message else ""
    return f"is suspended, and waits in {f'the queue {quote(queue)}' if queue else 'a queue'}{reason}"


def queue_causes(evidence: Evidence) -> Iterator[Cause]:
    waiting = _queue_condition(evidence, "QuotaReserved", "False")
    findings = foreseen(evidence, Symptom.SUSPENDED)
    is_refused = waiting is not None and waiting.reason in _NEVER_ADMITTED
    if waiting and not is_refused:
        # Kueue has found the queue, and it is the authority.
        findings = [finding for finding in findings if finding not in foreseen(evidence, rules=["queue-missing"])]
    if findings or is_refused:
        fix = _FOLLOW_RULE if findings else "Correct what Kueue names, or ask the queue's administrator."
        yield Cause(
            None, "Kueue cannot admit the job as things stand.", fix, [str(waiting)] if waiting else [], findings
        )
    if evicted := _queue_condition(evidence, "Evicted", "True"):
        known = (entry for reason, entry in _EVICTIONS.items() if evicted.reason.startswith(reason))
        what, fix = next(known, ("evicted it", "Ask the queue's administrator."))
        yield Cause(None, f"Kueue {what}.", fix, [str(evicted)])


def is_untouched(evidence: Evidence) -> bool:
    return not (evidence.reported or evidence.pods or evidence.family[1:])


def why_absent(evidence: Evidence, is_certain: bool = True) -> Iterator[Cause]:
    """Without `is_certain` it is not known that pods are missing, so only a refusal counts."""
    if is_certain and not evidence.absent:
        return
    findings = foreseen(evidence, Symptom.PODS_ABSENT, fatal=True)
    # A refusal that is older than a pod may have been overcome.
    newest = max((pod.created for pod in evidence.pods), default=None)
    events = [event for event in evidence.owner_events if not newest or event.time >= newest - SLACK]
    refusals = [str(event) for event in events if event.type == "Warning" and _REFUSAL.match(str(event))]
    refusals += [str(c) for c in evidence.job.status.conditions or () if _REFUSAL.match(str(c))]
    is_overdue = is_certain and evidence.now - evidence.since >= PATIENCE
    if refusals:
        fix = "Correct what the refusal names. The controller tries again by itself, ever less often."
        yield Cause(None, "The controller was refused when it created the job's pods.", fix, refusals[-1:], findings)
    elif is_certain and findings and not evidence.pods:
        yield Cause(
            None, "The job has no pods, and a rule finds a fault that keeps them away.", _FOLLOW_RULE, (), findings
        )
    elif is_overdue and is_untouched(evidence):
        what = f"No controller has touched the job in {duration(evidence.now - evidence.since)}."
        yield Cause(None, what, "Check that its operator is running, and watches this namespace.")


def awaited(evidence: Evidence) -> str:
    pending = [pod for pod in evidence.current.values() if pod.phase == "Pending"]
    parts = [
        f"{counted(n, 'pod')} {doing}" for doing, n in Counter(_doing(p, evidence) for p in pending).most_common(3)
    ]
    if evidence.absent:
        gang = [f" ({shorten(str(e), 200)})" for e in evidence.claim_events if e.involved_object.kind == "PodGroup"]
        parts.append(f"{counted(evidence.absent, 'pod')} not yet created{''.join(gang[-1:])}")
    if later := evidence.due[1]:
        parts.append(f"{listing([pods.name for pods in later])} will start when the step before has finished")
    return ", ".join(parts)


def _doing(pod: Pod, evidence: Evidence) -> str:
    if not pod.spec.node_name:
        return "held by a scheduling gate" if pod.spec.scheduling_gates else "without a node"
    events = Counter(event.reason for event in evidence.events_of(pod))
    if events["Pulling"] > events["Pulled"]:
        return "pulling an image"
    running = [entry.name for entry in pod.status.init_container_statuses if entry.state.running]
    return f"in the init container {quote(running[-1])}" if running else "not yet started"
