"""Kubernetes quantities. The client library has a parser, but importing it costs more than a whole check."""

import re
from decimal import ROUND_UP, Decimal
from functools import lru_cache

from trainguard.kube.views import Int64

Quantity = str | Int64 | float

_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,3}$)?)([KMGTPE]i|[numkMGTPE]|)"
)
_MAX_LENGTH = 90  # of what that matches
_SUFFIXES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate([*"num", "", *"kMGTPE"], start=-3)},
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", start=1)},
}


# Nearly every quantity is one of these, and needs no arithmetic to be judged sound.
is_whole_quantity = re.compile(r"[0-9]{1,18}(?:[KMGTP]i|[kMGTP]|)").fullmatch


def amount(quantity: Quantity) -> Decimal | None:
    """The value, or None if this is no quantity."""
    text = str(quantity).strip()
    return _parsed(text) if len(text) <= _MAX_LENGTH else None


@lru_cache(1024)
def _parsed(text: str) -> Decimal | None:
    match = _QUANTITY.fullmatch(text)
    return Decimal(match[1]) * _SUFFIXES[match[2]] if match else None


def stored_amount(quantity: Quantity) -> Decimal | None:
    """The value as a pod holds it. The API server rounds up to a thousandth before it validates."""
    value = amount(quantity)
    return None if value is None else (value * 1000).to_integral_value(ROUND_UP) / 1000
