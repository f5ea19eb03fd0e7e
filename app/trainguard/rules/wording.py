"""The faults and phrases that many rules share, and which known word a mistyped one stands for."""

import re
from collections.abc import Collection, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from trainguard.edits import Edit, FieldPath
from trainguard.findings import Location, Problem
from trainguard.text import nearest, quote, suggest
from trainguard.workloads.base import PodSet

_SEPARATORS = str.maketrans("", "", "_- ")
_MAX_WORD_LENGTH = 64
# What a person or sed fills in: `<your name>` and `__NAME__`.
BLANK = r"<[A-Za-z](?:[\w .-]{0,60}\w)?>|__[A-Z][A-Z0-9_]{0,60}?__"
_PLACEHOLDER = re.compile(r"\$[{A-Za-z_]|\{\{|" + BLANK)
_BINARY_UNITS = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))
_NEAR_ENOUGH = 0.8


def is_placeholder(value: object) -> bool:
    return isinstance(value, str) and _PLACEHOLDER.search(value) is not None


class Near(NamedTuple):
    # All that are equally near.
    words: list[str]
    # Letters added, dropped, changed or swapped. Case and separators do not count.
    slips: int = 0
    # Whether there is one word, and nothing else can have been meant.
    is_certain: bool = False


def near(word: str, known: Collection[str]) -> Near:
    written = _folded(word)
    # Any more would take one real word for another.
    allowed = 0 if len(written) < 2 else 1 if len(written) < 6 else 2 if len(written) < 16 else 3
    for slips in range(allowed + 1):
        if words := [choice for choice in known if choice and _is_within(written, _folded(choice), slips)]:
            # minRestarts is two slips from maxRestarts, and does not mean it.
            is_plain = slips < 2 or (len(written) >= 8 and _folded(words[0]).startswith(written[:3]))
            return Near(words, slips, len(words) == 1 and is_plain)
    return Near([])


def alike(word: str, known: Collection[str]) -> str | None:
    """A looser guess, good only as a hint: secretName for name, env for environment."""
    written, choices = _folded(word), {_folded(choice): choice for choice in known}
    matches = get_close_matches(written, choices, n=1, cutoff=0.75)
    matches = matches or [c for c in choices if len(written) > 2 and (c.endswith(written) or written.startswith(c))]
    return choices[matches[0]] if len(matches) == 1 else None


@lru_cache(maxsize=1024)
def _folded(word: str) -> str:
    return word[:_MAX_WORD_LENGTH].lower().translate(_SEPARATORS)


def _is_within(first: str, second: str, slips: int) -> bool:
    if first == second:
        return True
    if not slips or abs(len(first) - len(second)) > slips:
        return False
    while first[:1] == second[:1]:
        first, second = first[1:], second[1:]
    rests = [(first[1:], second[1:]), (first[1:], second), (first, second[1:])]
    if first[:2] == second[:2][::-1]:
        rests.append((first[2:], second[2:]))
    return any(_is_within(*rest, slips - 1) for rest in rests)


def unknown_value(place: Location, value: str, choices: Collection[str], consequence: str) -> Problem:
    message = f"{quote(value)} is not a known value, so {consequence}; {suggest(value, choices)}"
    return Problem(place, message, fix=case_fix(place.path, value, choices))


def misread_value(place: Location, value: str, choices: Collection[str], acts_as: str, consequence: str) -> Problem:
    """For a field whose controller takes any unknown value for `acts_as`. The job runs, and may do what was meant."""
    is_harmless = misspelling_of(value, choices) == acts_as
    return unknown_value(place, value, choices, consequence)._replace(only_warns=is_harmless, fix_is_safe=is_harmless)


def case_fix(path: FieldPath, value: str, choices: Collection[str]) -> tuple[Edit, ...]:
    """The fix for a value that is one of `choices` in another letter case."""
    return tuple(Edit(path, choice) for choice in choices if choice != value and choice.lower() == value.lower())


def misspelling_of(word: str, choices: Collection[str]) -> str | None:
    """The choice that was plainly meant. A fix needs a nearer match than a suggestion does."""
    return nearest(word, choices, cutoff=0.8)


def repeats(names: Collection[str]) -> Iterator[tuple[int, str]]:
    """The position and name of each entry that an earlier one already has."""
    seen = set()
    for position, name in enumerate(names):
        if name in seen:
            yield position, name
        seen.add(name)


def needed(resource: str, value: Decimal | int) -> str:
    """Rounded up, as `offered` is rounded down, so that the two never look equal."""
    return _quantity(resource, Decimal(value), ROUND_CEILING)


def offered(resource: str, value: Decimal | int) -> str:
    return _quantity(resource, Decimal(value), ROUND_FLOOR)


def from_scheduler(resource: str, value: int) -> Decimal:
    return Decimal(value) / (1000 if resource == "cpu" else 1)


def _quantity(resource: str, value: Decimal, rounding: str) -> str:
    is_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    suffix, unit = next((pair for pair in _BINARY_UNITS if is_bytes and value >= pair[1]), ("", 1))
    scale = 100 if suffix else 1000
    rounded = ((value * scale / unit).to_integral_value(rounding) / scale).normalize()
    return f"{rounded:f}{suffix}" if rounded < 10**15 else f"{rounded:.2e}{suffix}"


def did_you_mean(word: str, choices: Collection[str]) -> str | None:
    match = nearest(word, choices, _NEAR_ENOUGH)
    return f"did you mean {quote(match)}?" if match and match != word else None


def resources_at(pods: PodSet, resource: str) -> Location:
    """Where the most of it is asked for."""
    if pods.pod.resources.requested(resource):
        return pods.spec_at("resources")
    container = max(pods.containers, key=lambda container: container.resources.requested(resource))
    return pods.container_at(container, "resources") if container.resources.requested(resource) else pods.at()
