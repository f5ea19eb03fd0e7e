"""Text and variables of which only a part may be known, and the kubelet's expansion of `$(NAME)` in them."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from trainguard.kube.pods import Container

# Stands in a string for any text that cannot be known. No real argument or variable can hold it.
UNKNOWN = "\0"
# Linux passes no longer argument or variable to a process.
MAX_LENGTH = 131_072
_REFERENCE = re.compile(r"\$(?:\$|\(([^)]*)\))")
_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
# With more, `envFrom` counts as able to hold any name.
_MAX_PREFIXES = 32


def is_known(text: str) -> bool:
    return UNKNOWN not in text


def integer(text: str) -> int | None:
    """The number as the launchers' `int()` reads it."""
    try:
        return int(text) if 0 < len(text) < 20 and not text.isalpha() else None
    except ValueError:
        return None


class Variables(NamedTuple):
    """The environment of a process, without whatever its image adds."""

    values: Mapping[str, str | None] = {}
    # The prefixes of the container's `envFrom` sources.
    env_from: tuple[str, ...] = ()
    # The value of any other name: UNKNOWN once something unseen may have set variables.
    others: str | None = None
    # Whether something has run that is not known to leave them alone.
    is_inferred: bool = False

    def get(self, name: str) -> str | None:
        return self.values.get(name, self.others)

    def may_have(self, name: str) -> bool:
        return self.get(name) is not None or name.startswith(self.env_from)

    def changed(self, values: Mapping[str, str | None]) -> "Variables":
        return self._replace(values={**self.values, **values}) if values else self


ANY_VARIABLES = Variables(others=UNKNOWN, is_inferred=True)


# A step is about one word of a script. Real jobs take a few hundred.
_STEPS = 20_000
_CHARACTERS_PER_STEP = 256


class UnreadableError(Exception):
    """The text is too long to follow, or only a real shell could."""


class Budget:
    def __init__(self, steps: int = _STEPS) -> None:
        self.steps = steps

    def spend(self, steps: int = 1, characters: int = 0) -> None:
        self.steps -= steps + characters // _CHARACTERS_PER_STEP
        if self.steps < 0:
            raise UnreadableError


def references(text: str) -> Iterator[str]:
    """The names in each `$(NAME)`."""
    for match in _REFERENCE.finditer(text, 0, _end_of_references(text)):
        if match[1] and _NAME.fullmatch(match[1]):
            yield match[1]


def expand(text: str, variables: Variables, budget: Budget) -> str:
    """A name that is not among the variables is unknown, since a Service or a Pod webhook may supply it."""
    if "$" not in text:
        return text
    budget.spend(text.count("$("), len(text) + 16 * text.count("$$"))
    length = len(text)

    def value(match: re.Match[str]) -> str:
        nonlocal length
        if match[1] is None:
            return "$"
        found = variables.get(match[1]) if _NAME.fullmatch(match[1]) else match[0]
        if found is None:
            return UNKNOWN
        length += len(found) - len(match[0])
        return UNKNOWN if length > MAX_LENGTH else found

    end = _end_of_references(text)
    expanded = _REFERENCE.sub(value, text[:end]) + text[end:].replace("$$", "$")
    budget.spend(0, len(expanded))
    return expanded


def container_variables(container: Container, appended: Mapping[str, str], budget: Budget) -> Variables:
    """Each entry sees only those before it, and the controller's come last."""
    budget.spend(len(container.env) // 16 + len(container.env_from))
    values: dict[str, str | None] = {}
    prefixes = {source.prefix for source in container.env_from}
    variables = Variables(values, tuple(prefixes) if len(prefixes) <= _MAX_PREFIXES else ("",))
    for entry in container.env:
        values[entry.name] = UNKNOWN if entry.value_from else expand(entry.value, variables, budget)
    for name, value in appended.items():
        values[name] = expand(value, variables, budget)
    return variables


def _end_of_references(text: str) -> int:
    """Beyond the last bracket, each `$(` would be searched to the end in vain."""
    return text.rfind(")") + 1
