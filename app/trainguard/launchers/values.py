"""Text and variables of which only a part may be known, and a bound on the work of reading them."""

from collections.abc import Mapping
from typing import NamedTuple

# Stands in a string for any text that cannot be known. No real argument or variable can hold it.
UNKNOWN = "\0"
# Linux passes no longer argument or variable to a process.
MAX_LENGTH = 131_072


def is_known(text: str) -> bool:
    return UNKNOWN not in text


def integer(text: str) -> int | None:
    """The number as the launchers' `int()` reads it."""
    try:
        return int(text) if len(text) < 20 else None
    except ValueError:
        return None


class Variables(NamedTuple):
    """The environment of a process, without whatever its image adds."""

    values: Mapping[str, str | None] = {}
    # The prefixes of the container's `envFrom` sources.
    env_from: tuple[str, ...] = ()
    # The value of any other name: UNKNOWN once something unseen may have set variables.
    others: str | None = None

    def get(self, name: str) -> str | None:
        return self.values.get(name, self.others)

    def may_have(self, name: str) -> bool:
        return self.get(name) is not None or name.startswith(self.env_from)

    def changed(self, values: Mapping[str, str | None]) -> "Variables":
        return self._replace(values={**self.values, **values}) if values else self


ANY_VARIABLES = Variables(others=UNKNOWN)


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
