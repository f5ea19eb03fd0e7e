"""A launcher's own flags, which end where the user's program begins."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from trainguard.launchers.values import UNKNOWN, is_known

# A negative number, or a word with a space in it, may be a value.
_FLAG = re.compile(r"-[^0-9. ][^ ]*")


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
    # The list is partial, and the rest take a value.
    has_others: bool = False

    @property
    def names(self) -> list[str]:
        return [*self.switches, *self.with_value, *self.with_two_values]

    def resolve(self, spelling: str) -> str | None:
        """The flag's own name, if the launcher has it."""
        is_long = spelling.startswith("--")
        name = spelling[1 + is_long :].replace("_", "-")
        if not spelling.startswith("-") or not (is_long or self.allows_one_dash or len(name) == 1):
            return None
        name = self.aliases.get(name, name) if self.allows_one_dash or is_long == (len(name) > 1) else name
        if name in self.switches or name in self.with_value or name in self.with_two_values:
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
        if not (syntax.has_others and is_known(spelling) and re.fullmatch(r"--[\w-]+", spelling)):
            return None
        name = spelling[2:].replace("_", "-")
        count = int(bool(following) and not following[0].startswith("-") and not following[0].endswith(".py"))
    else:
        count = 0 if name in syntax.switches else 2 if name in syntax.with_two_values else 1
    if equals:
        return Flag(name, spelling, [value], range(position, position + 1))
    values = following[:count]
    if len(values) < count or (values and _FLAG.fullmatch(values[0])):
        return None
    return Flag(name, spelling, values, range(position, position + 1 + count))
