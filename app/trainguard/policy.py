"""A platform team's choices. `config` reads them from a file."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import translate
from functools import cached_property, lru_cache

from trainguard.findings import Severity

# The API server gives every Namespace this label, with its name.
NAME_LABEL = "kubernetes.io/metadata.name"
_REMEMBERED_NAMESPACES = 4096


@dataclass(frozen=True)
class Limits:
    """A team's own ceilings. Each is off when it is None or empty."""

    max_gpus: int | None = None
    max_pods: int | None = None
    max_deadline_seconds: int | None = None
    allowed_registries: tuple[str, ...] = ()
    required_labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class NamespacePolicy:
    """An entry of `namespaces`. It matches where one of its globs does and all of its labels do."""

    # Already laid over the top level, and with no entries of its own.
    policy: "Policy"
    names: tuple[str, ...] = ("*",)
    selector: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def matches_name(self) -> Callable[[str], object]:
        return _glob_matcher(self.names)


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
    namespaces: tuple[NamespacePolicy, ...] = ()
    # What is probably a mistake in the file, but does not stop it from loading.
    notes: tuple[str, ...] = field(default=(), compare=False)

    def is_exempt(self, namespace: str) -> bool:
        return bool(self.exempt_namespaces and namespace and self._matches_exempt(namespace))

    def needs_labels(self, namespace: str) -> bool:
        """Whether the policy in force in this namespace depends on the Namespace's labels."""
        candidates = self._candidates(namespace) if self.namespaces else ()
        return bool(candidates and candidates[0].selector) and not self.is_exempt(namespace)

    def entry_for(self, namespace: str, labels: Mapping[str, str] | None) -> NamespacePolicy | None:
        """The first entry that matches. There is none if that depends on labels which are unknown."""
        for entry in self._candidates(namespace):
            if entry.selector and labels is None:
                return None
            if entry.selector.items() <= (labels or {}).items():
                return entry
        return None

    def in_namespace(self, namespace: str, labels: Mapping[str, str] | None) -> "Policy":
        """The policy in force there. It has no entries, so asking it again changes nothing."""
        if not self.namespaces:
            return self
        entry = self.entry_for(namespace, labels)
        return entry.policy if entry else self._top_level

    def possible_in(self, namespace: str) -> list["Policy"]:
        """Each policy that some labels would put in force there."""
        possible = []
        for entry in self._candidates(namespace):
            possible.append(entry.policy)
            if not entry.selector:
                return possible
        return [*possible, self._top_level]

    def severity(self, rule_id: str, default: Severity) -> Severity:
        return self.severities.get(rule_id, default)

    @property
    def limits_size(self) -> bool:
        """Whether more replicas could pass one of the team's limits."""
        return self.limits.max_gpus is not None or self.limits.max_pods is not None

    @cached_property
    def _top_level(self) -> "Policy":
        return replace(self, namespaces=())

    @cached_property
    def _matches_exempt(self) -> Callable[[str], object]:
        return _glob_matcher(self.exempt_namespaces)

    @cached_property
    def _candidates(self) -> Callable[[str], tuple[NamespacePolicy, ...]]:
        """From a namespace to the entries that its name leaves open. A cluster-wide object has none."""
        entries = self.namespaces
        return lru_cache(_REMEMBERED_NAMESPACES)(
            lambda name: tuple(e for e in entries if name and e.matches_name(name))
        )


def _glob_matcher(globs: Collection[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, globs)) or "(?!)").match
