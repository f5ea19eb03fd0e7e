"""The jobs that waste GPUs or are stuck, and the findings that may say why."""

from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import NamedTuple

from trainguard.catalogue import catalogue
from trainguard.cli.scan.entries import Entry
from trainguard.findings import Finding
from trainguard.rules.registry import RULES, Symptom
from trainguard.text import counted, shorten


class Trouble(StrEnum):
    HOLDS_GPUS = "holds-gpus"
    UNTOUCHED = "untouched"
    PODS_ABSENT = "pods-absent"
    PODS_PENDING = "pods-pending"


class Concern(NamedTuple):
    trouble: Trouble
    message: str
    causes: list[Finding]


def concerns_of(entry: Entry) -> Iterator[Concern]:
    if (job := entry.job) is None:
        return
    if job.idle_gpus:
        yield Concern(Trouble.HOLDS_GPUS, f"{job.state}, and its pods still hold {counted(job.idle_gpus, 'GPU')}", [])
    if job.is_untouched:
        yield Concern(Trouble.UNTOUCHED, "it has no status", _why_absent(entry))
    elif job.absent_pods:
        message = f"{job.absent_pods:,} of {counted(job.expected_pods, 'pod')} absent"
        yield Concern(Trouble.PODS_ABSENT, message, _why_absent(entry))
    elif job.state == "Suspended" and (causes := _findings(entry, Symptom.SUSPENDED)):
        yield Concern(Trouble.PODS_ABSENT, "it is suspended, and nothing will resume it", causes)
    if job.pods and job.pending_pods:
        reason = job.pods.waiting and f" ({shorten(job.pods.waiting, 200)})"
        causes = _findings(entry, Symptom.PODS_PENDING)
        yield Concern(Trouble.PODS_PENDING, f"{counted(job.pending_pods, 'pod')} Pending{reason}", causes)


def _why_absent(entry: Entry) -> list[Finding]:
    """A team's limit keeps no stored job from running."""
    denied = {finding.rule for finding in entry.denials if catalogue()[finding.rule].subject != "limits"}
    return _findings(entry, Symptom.PODS_ABSENT, denied)


def _findings(entry: Entry, symptom: Symptom, others: Collection[str] = ()) -> list[Finding]:
    return [
        finding
        for finding in entry.findings
        if finding.rule in others or (finding.rule in RULES and symptom in RULES[finding.rule].symptom)
    ]
