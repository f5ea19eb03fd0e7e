"""The variables that a controller adds. Those that list every host can be measured without being built."""

from collections.abc import Sequence
from dataclasses import dataclass

from trainguard.kube.pods import EnvSource, EnvVar

# A list of hosts grows with the number of pods, not with the manifest. No admission check reads it.
_MAX_HOST_LIST = 4096


@dataclass(frozen=True)
class Hosts:
    """`before`, an index and `after`, for each index below `count`, joined by commas."""

    before: str
    count: int
    after: str

    def __str__(self) -> str:
        return ",".join(f"{self.before}{index}{self.after}" for index in range(self.count))

    @property
    def size(self) -> int:
        if self.count <= 0:
            return 0
        # Every index has one digit, those from 10 up have another, and so on.
        digits = self.count + sum(self.count - 10**power for power in range(1, len(str(self.count))))
        return self.count * (len(self.before) + len(self.after) + 1) - 1 + digits


@dataclass(frozen=True)
class HostList:
    """Text with runs of hosts in it."""

    parts: Sequence[str | Hosts]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    @property
    def size(self) -> int:
        return sum(len(part) if isinstance(part, str) else part.size for part in self.parts)


def json_lists(hosts_by_role: dict[str, Hosts]) -> list[str | Hosts]:
    """A JSON object of lists, with its keys sorted as Go writes them."""
    parts: list[str | Hosts] = ["{"]
    for position, role in enumerate(sorted(hosts_by_role)):
        parts += [f'{"," if position else ""}"{role}":[', hosts_by_role[role], "]"]
    return [*parts, "}"]


@dataclass(frozen=True)
class FromField:
    """A value that the kubelet copies from the pod."""

    path: str

    def __str__(self) -> str:
        return f"<{self.path}>"


Environment = dict[str, str | HostList | FromField]


def env_entries(environment: Environment) -> tuple[EnvVar, ...]:
    return tuple(
        EnvVar(name, value_from=EnvSource(field_ref={"fieldPath": value.path}))
        if isinstance(value, FromField)
        else EnvVar(name, "" if isinstance(value, HostList) and value.size > _MAX_HOST_LIST else str(value))
        for name, value in environment.items()
    )
