"""The faults and phrases that many rules share."""

from collections.abc import Collection, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from trainguard.edits import Edit, FieldPath
from trainguard.findings import Location, Problem
from trainguard.text import nearest, quote, suggest
from trainguard.workloads.base import PodSet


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


_BINARY_UNITS = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))
_NEAR_ENOUGH = 0.8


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
