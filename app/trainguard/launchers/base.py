"""What all launchers have: flags, a program to start, and perhaps a rendezvous."""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import ClassVar, NamedTuple

from trainguard.launchers.arguments import Flag, Syntax, read_arguments
from trainguard.launchers.programs import Invocation
from trainguard.launchers.values import UNKNOWN, integer, is_known

STATIC = "static"


class Setting(NamedTuple):
    value: str
    # The flag as it is spelt, or the variable's name. Empty for the launcher's default.
    source: str = ""

    @property
    def is_flag(self) -> bool:
        return self.source.startswith("-")

    @property
    def number(self) -> int | None:
        return integer(self.value)


class RendezvousSettings(NamedTuple):
    """How one torchrun looks for the others."""

    nnodes: Setting
    node_rank: Setting
    backend: Setting
    # The host and port that it dials, from whichever settings count for the backend.
    endpoint: Setting
    run_id: Setting
    standalone: Setting
    configuration: Setting
    # False if `envFrom`, a config file or an old release may give it other settings.
    is_certain: bool

    @property
    def node_range(self) -> tuple[int, int] | None:
        """The fewest nodes with which training starts, and the most. None if unknown or invalid."""
        bounds = parse_node_range(self.nnodes.value)
        return (bounds[1], bounds[1]) if bounds and self.is_static else bounds

    @property
    def is_standalone(self) -> bool:
        return bool(self.standalone.number)

    @property
    def is_shared(self) -> bool:
        """Whether it is known not to be standalone."""
        return self.standalone.number == 0

    @property
    def is_static(self) -> bool:
        return self.is_shared and self.backend.value == STATIC

    @property
    def host(self) -> str:
        endpoint = self.endpoint.value.strip()
        return (endpoint if endpoint.endswith("]") else endpoint.rsplit(":", 1)[0]).strip("[]")

    @property
    def is_loopback(self) -> bool:
        try:
            address = ip_address(self.host)
        except ValueError:
            return self.host.lower() == "localhost"
        return address.is_loopback or address.is_unspecified

    @property
    def has_own_store(self) -> bool:
        """Whether the settings may keep c10d's store in a file, or say who hosts it."""
        settings = self.configuration.value
        return not is_known(settings) or "store_type" in settings or "is_host" in settings


def parse_node_range(text: str) -> tuple[int, int] | None:
    first, colon, second = text.partition(":")
    least, most = integer(first), integer(second if colon else first)
    return (least, most) if least is not None and most is not None and 0 < least <= most else None


class Launcher:
    name: ClassVar[str]
    syntax: ClassVar[Syntax]
    # Flags on which it exits at once unless the value is a whole number.
    number_flags: ClassVar[tuple[str, ...]] = ()
    # Flags that a training script is unlikely to have too.
    distinctive_flags: ClassVar[tuple[str, ...]] = ()

    def __init__(self, invocation: Invocation, gpus: int) -> None:
        """The invocation's words are those after the launcher's name."""
        self.invocation = invocation
        self.words = invocation.words
        self.variables = invocation.variables
        self.gpus = gpus
        self.all_flags, self.script_position, self.is_complete = read_arguments(self.words, self.syntax)
        self.flags: dict[str, Flag] = {flag.name: flag for flag in self.all_flags}

    @property
    def script(self) -> str | None:
        """The first word that is no flag of the launcher."""
        return self.words[self.script_position] if self.script_position < len(self.words) else None

    @property
    def script_arguments(self) -> Sequence[str]:
        return self.words[self.script_position + 1 :]

    def setting(self, name: str, default: str = "") -> Setting:
        """A switch has the value 1."""
        if not self.is_complete:
            return Setting(UNKNOWN)
        if flag := self.flags.get(name):
            return Setting(flag.value if flag.values else "1", flag.spelling)
        return self._unless_given(name, default)

    def _unless_given(self, name: str, default: str) -> Setting:
        return Setting(default)

    def may_have(self, *names: str) -> bool:
        return not self.is_complete or any(name in self.flags for name in names)

    @property
    def adds_python(self) -> bool:
        """Whether it is known to hand the script to python as a file."""
        return all(self.setting(name, "0").number == 0 for name in ("no-python", "module"))

    @property
    def processes_per_pod(self) -> Setting:
        return Setting(UNKNOWN)

    @property
    def rendezvous(self) -> RendezvousSettings | None:
        return None
