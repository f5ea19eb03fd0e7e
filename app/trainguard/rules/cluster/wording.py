"""What these rules' messages and places have in common."""

from collections.abc import Collection
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from trainguard.findings import Place
from trainguard.resources.workloads import PodSet
from trainguard.text import nearest, quote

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


def resources_at(pods: PodSet, resource: str) -> Place:
    """Where the most of it is asked for."""
    if pods.spec.resources.requested(resource):
        return pods.spec_at("resources")
    container = max(pods.containers, key=lambda container: container.resources.requested(resource))
    return pods.container_at(container, "resources") if container.resources.requested(resource) else pods.at()
