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

    def __hash__(self) -> int:
        return len(self.severities)  # cheap, since each review looks its rules up by policy
