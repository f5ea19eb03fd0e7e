"""What `scan` found, and its sums by rule and by namespace."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from trainguard.catalogue import catalogue, unknown_rule
from trainguard.cli.scan.entries import Entry

_EFFECTS = ("deny", "would deny", "warn", "change")


class Selection(NamedTuple):
    # Empty for all.
    rules: frozenset[str]
    only_unfinished: bool

    def faults(self) -> list[str]:
        return [unknown_rule(name) for name in sorted(self.rules - catalogue().keys())]

    def has_rule(self, rule: str) -> bool:
        return not self.rules or rule in self.rules

    def has(self, entry: Entry) -> bool:
        is_reported = not self.rules or not self.rules.isdisjoint(entry.effects(entry.mutations))
        return is_reported and (entry.is_unfinished or not self.only_unfinished)


class RuleRow(NamedTuple):
    namespace: str
    effect: str
    rule: str
    objects: list[str]


class NamespaceRow(NamedTuple):
    namespace: str
    mode: str
    objects: int
    unfinished: int
    # What its unfinished jobs ask for.
    gpus: int
    idle_gpus: int
    would_deny: int
    would_deny_unfinished: int
    # How many objects each rule would deny, the most first.
    rules: dict[str, int]


@dataclass
class Report:
    # None for all.
    namespace: str | None
    selection: Selection
    started: datetime
    # Those that were selected, as the API server listed them.
    entries: list[Entry] = field(default_factory=list)
    scanned: int = 0
    modes: dict[str, str] = field(default_factory=dict)
    # Each kind that could not be listed, with the cause.
    errors: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, entry: Entry) -> None:
        self.scanned += 1
        if self.selection.has(entry):
            self.entries.append(entry)

    def sorted_entries(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: (entry.namespace, entry.title))

    def age_seconds(self, entry: Entry) -> int:
        return max(int((self.started - entry.created).total_seconds()), 0)

    @property
    def idle_gpus(self) -> int:
        return sum(entry.job.idle_gpus for entry in self.entries if entry.job)

    def by_rule(self, effects: Callable[[Entry], dict[str, str]]) -> list[RuleRow]:
        groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for entry in self.entries:
            for rule, effect in effects(entry).items():
                if self.selection.has_rule(rule):
                    groups[entry.namespace, effect, rule].append(entry.title)
        keys = sorted(groups, key=lambda key: (key[0], _EFFECTS.index(key[1]), key[2]))
        return [RuleRow(*key, groups[key]) for key in keys]

    def by_namespace(self) -> list[NamespaceRow]:
        groups = groupby(self.sorted_entries(), lambda entry: entry.namespace)
        return [self._namespace_row(namespace, list(entries)) for namespace, entries in groups]

    def _namespace_row(self, namespace: str, entries: list[Entry]) -> NamespaceRow:
        jobs = [entry.job for entry in entries if entry.job]
        denied = [entry for entry in entries if entry.denials]
        rules = Counter(rule for entry in denied for rule in sorted({finding.rule for finding in entry.denials}))
        return NamespaceRow(
            namespace,
            self.modes[namespace],
            objects=len(entries),
            unfinished=sum(not job.is_finished for job in jobs),
            gpus=sum(job.gpus or 0 for job in jobs if not job.is_finished),
            idle_gpus=sum(job.idle_gpus for job in jobs),
            would_deny=len(denied),
            would_deny_unfinished=sum(entry.is_unfinished for entry in denied),
            rules=dict(rules.most_common()),
        )
