"""What all launchers have: flags, a program to start, and perhaps a rendezvous."""

import re
from collections.abc import Collection, Mapping, Sequence
from ipaddress import ip_address
from typing import ClassVar, NamedTuple

from trainguard.launchers.programs import Invocation
from trainguard.launchers.values import UNKNOWN, integer, is_known

# A negative number, or a word with a space in it, may be a value.
_FLAG = re.compile(r"-[^0-9. ][^ ]*")
STATIC = "static"


class Syntax(NamedTuple):
    """Names have no leading dashes, and `-` for `_`."""

    switches: Collection[str]
    with_value: Collection[str]
    with_two_values: Collection[str] = ()
    aliases: Mapping[str, str] = {}
    # Any unambiguous start of a long name will do, as argparse has it.
    abbreviates: bool = False
    # A long name may have a single dash.
    allows_one_dash: bool = False
    # Any name that starts with one of these takes a value.
    families: tuple[str, ...] = ()
    # What may join the words of a name.
    separators: str = "-_"

    @property
    def names(self) -> list[str]:
        return [*self.switches, *self.with_value, *self.with_two_values]

    def resolve(self, spelling: str) -> str | None:
        """The flag's own name, if the launcher has it."""
        is_long = spelling.startswith("--")
        name = spelling[1 + is_long :].replace("_", "-")
        if not spelling.startswith("-") or not (is_long or self.allows_one_dash or len(name) == 1):
            return None
        if not any(name.replace("-", separator) == spelling[1 + is_long :] for separator in self.separators):
            return None
        name = self.aliases.get(name, name) if self.allows_one_dash or is_long == (len(name) > 1) else name
        if name in self.switches or name in self.with_value or name in self.with_two_values:
            return name
        if name.startswith(self.families) and re.fullmatch(r"[\w-]+", name):
            return name
        matches = [whole for whole in self.names if whole.startswith(name)] if self.abbreviates and is_long else []
        return matches[0] if len(matches) == 1 else None


class Flag(NamedTuple):
    name: str
    spelling: str
    values: Sequence[str]
    # The indices of its words.
    span: range

    @property
    def value(self) -> str:
        return self.values[-1] if self.values else ""


class Arguments(NamedTuple):
    flags: list[Flag]
    # The index of the first word that is no flag of the launcher.
    end: int
    # False if that word may be a flag or hide some, so that any setting may be other than it seems.
    is_complete: bool


def read_arguments(words: Sequence[str], syntax: Syntax) -> Arguments:
    flags: list[Flag] = []
    position = 0
    while position < len(words) and (word := words[position]).startswith("-"):
        if word == "--":
            position += 1
            break
        flag = _read_flag(words, position, syntax)
        if flag is None:
            return Arguments(flags, position, False)
        flags.append(flag)
        position = flag.span.stop
    script = words[position] if position < len(words) else UNKNOWN
    may_hide_flags = script.startswith(UNKNOWN) and not script.endswith(".py")
    return Arguments(flags, position, not may_hide_flags and not script[:1].isspace())


def _read_flag(words: Sequence[str], position: int, syntax: Syntax) -> Flag | None:
    spelling, equals, value = words[position].partition("=")
    name = syntax.resolve(spelling)
    following = words[position + 1 : position + 3]
    if name is None:
        return None
    count = 0 if name in syntax.switches else 2 if name in syntax.with_two_values else 1
    # Hydra takes `NAME=VALUE` as well as `NAME VALUE`.
    count -= count == 2 and name != "mca" and "=" in "".join(following[:1])
    if equals:
        return Flag(name, spelling, [value], range(position, position + 1))
    values = following[:count]
    if len(values) < count or (values and _FLAG.fullmatch(values[0])):
        return None
    return Flag(name, spelling, values, range(position, position + 1 + count))


class Setting(NamedTuple):
    value: str
    # The flag as it is spelt, or the variable's name. Empty for the launcher's default.
    source: str = ""
    # Whether a script, `envFrom`, a config file or an old release may make it another.
    is_inferred: bool = False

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

    @property
    def is_inferred(self) -> bool:
        return any(setting.is_inferred for setting in self)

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
    def port(self) -> int | None:
        return integer(self.endpoint.value.rpartition(":")[2])

    @property
    def is_loopback(self) -> bool:
        if not (self.host[:1].isdigit() or ":" in self.host):
            return self.host.lower() == "localhost"
        try:
            address = ip_address(self.host)
        except ValueError:
            return False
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
        self.is_inferred = invocation.is_inferred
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
            return Setting(flag.value if flag.values else "1", flag.spelling, self.is_inferred)
        return self._unless_given(name, default)

    def _unless_given(self, name: str, default: str) -> Setting:
        return Setting(default, is_inferred=self.is_inferred)

    def may_have(self, *names: str) -> bool:
        return not self.is_complete or any(name in self.flags for name in names)

    @property
    def conflict(self) -> tuple[Flag, Flag] | None:
        """Two flags that it refuses together."""
        return None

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
