"""A platform team's choices. `config` reads them from a file."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import translate
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple

from trainguard.findings import Severity

# The API server gives every Namespace this label, with its name.
NAME_LABEL = "kubernetes.io/metadata.name"
# A job is judged once for each, while its Namespace's labels cannot be read.
MAX_POSSIBLE_POLICIES = 64
_CACHE_SIZE = 4096
_NO_REGISTRY = "none.invalid"


@dataclass(frozen=True)
class Limits:
    """A team's own ceilings. Each is off when it is None or empty."""

    max_gpus: int | None = None
    max_pods: int | None = None
    max_deadline_seconds: int | None = None
    allowed_registries: tuple[str, ...] = ()
    required_labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entry:
    """An entry of `namespaces` or `exceptions`. It matches where one of its globs does and all of its labels do."""

    # As in "exceptions[2]".
    field_name: str
    names: tuple[str, ...] = ()
    selector: Mapping[str, str] = field(default_factory=dict)
    # What it changes. None under a key unsets that key.
    audit: bool | None = None
    severities: Mapping[str, Severity | None] = field(default_factory=dict)
    run_policy: Mapping[str, str | int | None] = field(default_factory=dict)
    limits: Mapping[str, Any] = field(default_factory=dict)
    # An exception's. `until` is its last day in UTC, as YYYY-MM-DD, if it has one.
    reason: str = ""
    until: str = ""

    @cached_property
    def matches_name(self) -> Callable[[str], object]:
        return _glob_matcher(self.names)


class Matches(NamedTuple):
    namespaces: tuple[Entry, ...]
    exceptions: tuple[Entry, ...]

    def with_labels(self, labels: Mapping[str, str] | None) -> "Matches":
        """The first entry that matches, and each exception that does. None does if unknown labels would decide it."""
        known, entries = (labels or {}).items(), self.namespaces[:1] if labels is None else self.namespaces
        first = next((entry for entry in entries if entry.selector.items() <= known), None)
        return Matches((first,) if first else (), tuple(e for e in self.exceptions if e.selector.items() <= known))


@dataclass(frozen=True)
class Policy:
    audit: bool = False
    # Names or globs.
    exempt_namespaces: frozenset[str] = frozenset()
    severities: Mapping[str, Severity] = field(default_factory=dict)
    # runPolicy values by field name. cleanPodPolicy may be `auto`, to choose for each job.
    run_policy: Mapping[str, str | int] = field(default_factory=dict)
    rehearse: bool = True
    events: bool = True
    limits: Limits = Limits()
    namespaces: tuple[Entry, ...] = ()
    # Those that had not ended when the file was loaded. There is no clock here, so load it again each day.
    exceptions: tuple[Entry, ...] = ()
    # Neither stops the file from loading: what is probably a mistake, and why an entry can never match.
    notes: tuple[str, ...] = field(default=(), compare=False)
    never_matched: tuple[str, ...] = field(default=(), compare=False)

    def is_exempt(self, namespace: str) -> bool:
        return bool(self.exempt_namespaces and namespace and self._matches_exempt(namespace))

    def needs_labels(self, namespace: str) -> bool:
        """Whether the policy in force in this namespace depends on the Namespace's labels."""
        return bool((self.namespaces or self.exceptions) and self._cached(_needs_labels, namespace))

    def in_namespace(self, namespace: str, labels: Mapping[str, str] | None) -> "Policy":
        """The policy in force there. It has no entries, so asking it again changes nothing."""
        if not (self.namespaces or self.exceptions):
            return self
        in_force: Policy = self._cached(_in_force, namespace, None if labels is None else tuple(labels.items()))
        return in_force

    def possible_in(self, namespace: str) -> list["Policy"]:
        """Each policy that some labels would put in force there. If they are too many, two that enclose them all."""
        return list(self._cached(_possible, namespace))

    def matches(self, namespace: str, labels: Mapping[str, str] | None) -> Matches:
        return _by_name(self, namespace).with_labels(labels)

    def under(self, entry: Entry) -> "Policy":
        """With the entry laid over it, key by key, and with no entries of its own."""
        return replace(
            self,
            audit=self.audit if entry.audit is None else entry.audit,
            severities=_merged(self.severities, entry.severities),
            run_policy=_merged(self.run_policy, entry.run_policy),
            limits=Limits(**_merged(vars(self.limits), entry.limits)),
            namespaces=(),
            exceptions=(),
        )

    def severity(self, rule_id: str, default: Severity) -> Severity:
        return self.severities.get(rule_id, default)

    @cached_property
    def has_limits(self) -> bool:
        return self.limits != Limits()

    @property
    def limits_size(self) -> bool:
        """Whether more replicas could pass one of the team's limits."""
        return self.limits.max_gpus is not None or self.limits.max_pods is not None

    @cached_property
    def _matches_exempt(self) -> Callable[[str], object]:
        return _glob_matcher(self.exempt_namespaces)

    @cached_property
    def _cached(self) -> Callable[..., Any]:
        """Calls a function of this policy once, so that a review costs the same however many entries there are."""
        return lru_cache(_CACHE_SIZE)(lambda function, *arguments: function(self, *arguments))


def _by_name(policy: Policy, namespace: str) -> Matches:
    """The entries that the name leaves open. A cluster-wide object has none."""
    entries = tuple(e for e in policy.namespaces if namespace and e.matches_name(namespace))
    end = next((count for count, entry in enumerate(entries, 1) if not entry.selector), None)
    return Matches(entries[:end], tuple(e for e in policy.exceptions if namespace and e.matches_name(namespace)))


def _needs_labels(policy: Policy, namespace: str) -> bool:
    entries, exceptions = _by_name(policy, namespace)
    return any(entry.selector for entry in entries + exceptions) and not policy.is_exempt(namespace)


def _in_force(policy: Policy, namespace: str, labels: tuple[tuple[str, str], ...] | None) -> Policy:
    return _under(policy, policy.matches(namespace, None if labels is None else dict(labels)))


def _under(policy: Policy, matches: Matches) -> Policy:
    return reduce(Policy.under, matches.namespaces + matches.exceptions, replace(policy, namespaces=(), exceptions=()))


def _possible(policy: Policy, namespace: str) -> list[Policy]:
    entries, exceptions = candidates = _by_name(policy, namespace)
    label_sets = _deciding_labels(entries, exceptions)
    if label_sets is None:
        top = _under(policy, Matches((), ()))
        return [replace(top, audit=True), _strictest([top, *map(top.under, entries + exceptions)])]
    possible = [_under(policy, candidates.with_labels(labels)) for labels in label_sets]
    return [each for position, each in enumerate(possible) if each not in possible[:position]]


def _glob_matcher(globs: Collection[str]) -> Callable[[str], object]:
    if not {*"*?["} & {*"".join(globs)}:
        return frozenset(globs).__contains__  # thousands of expressions would take a second to compile
    return re.compile("|".join(map(translate, globs))).match


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """As in a JSON merge patch, null removes a key."""
    return {name: value for name, value in {**base, **changes}.items() if value is not None}


def _deciding_labels(entries: Sequence[Entry], exceptions: Sequence[Entry]) -> list[dict[str, str]] | None:
    """Any Namespace matches what one of these does: an entry's selector, or none, with those of some exceptions."""
    found = dict.fromkeys([*(frozenset(entry.selector.items()) for entry in entries), frozenset()])
    for exception in exceptions:
        if len(found) > MAX_POSSIBLE_POLICIES:
            break
        joined = [labels.union(exception.selector.items()) for labels in found]
        found |= dict.fromkeys(labels for labels in joined if len(dict(labels)) == len(labels))
    return [dict(labels) for labels in found] if len(found) <= MAX_POSSIBLE_POLICIES else None


def _strictest(policies: Sequence[Policy]) -> Policy:
    """It denies whatever any mixture of their keys would."""
    first, limits = policies[0], [policy.limits for policy in policies]
    differing = {rule for policy in policies for rule, _ in policy.severities.items() ^ first.severities.items()}
    lists = [set(each.allowed_registries) for each in limits if each.allowed_registries]
    return replace(
        first,
        audit=all(policy.audit for policy in policies),
        severities={**first.severities, **dict.fromkeys(differing, Severity.DENY)},
        limits=Limits(
            _lowest(each.max_gpus for each in limits),
            _lowest(each.max_pods for each in limits),
            _lowest(each.max_deadline_seconds for each in limits),
            tuple(sorted(set.intersection(*lists)) or [_NO_REGISTRY]) if lists else (),
            tuple(sorted({key for each in limits for key in each.required_labels})),
        ),
    )


def _lowest(limits: Iterable[int | None]) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)
