"""A platform team's choices. `config.py` reads them from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from trainguard.findings import Severity


@dataclass(frozen=True)
class Policy:
    audit: bool = False
    exempt_namespaces: frozenset[str] = frozenset()
    severities: Mapping[str, Severity] = field(default_factory=dict)
    # runPolicy values by field name. Without cleanPodPolicy here, it is chosen for each job.
    run_policy: Mapping[str, str | int] = field(default_factory=dict)
    rehearse: bool = True
    events: bool = True

    def is_exempt(self, namespace: str) -> bool:
        return namespace in self.exempt_namespaces

    def needs_labels(self, namespace: str) -> bool:
        """Whether the policy in force in this namespace depends on the Namespace's labels."""
        return False

    def in_namespace(self, namespace: str, labels: Mapping[str, str] | None) -> "Policy":
        """The policy in force there. `labels` is None if they are unknown."""
        return self

    @property
    def limits_size(self) -> bool:
        """Whether more replicas could pass one of the team's limits."""
        return False
