"""Variables that list every host of a job. They can be measured and compared without being built."""

from collections.abc import Sequence
from dataclasses import dataclass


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
