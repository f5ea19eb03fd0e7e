"""The one right way to write a value that is only quoted or spelt wrongly. None if there is no such way."""

import re
from collections.abc import Collection
from decimal import Decimal

import msgspec

JSON_TYPES = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}

_BOOLEANS = {"true": True, "false": False}
# With no leading zero, which may or may not mean octal.
_is_integer = re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch
# Only binary units are beyond doubt: 4GB may mean 4G or 4Gi, and 4m is not 4M.
_LOOSE_QUANTITY = re.compile(
    r"\s*([0-9]{1,18}(?:\.[0-9]{1,9})?)\s*(?:([KMGTPE])ib?|(?-i:([kMGTPEm]?)))\s*", re.I | re.A
)


def retyped(value: object, types: Collection[str]) -> str | int | bool | None:
    """The value as one of `types`, which are named as in JSON Schema."""
    if isinstance(value, str):
        if "integer" in types and _is_integer(value):
            return int(value)
        return _BOOLEANS.get(value.lower()) if "boolean" in types else None
    # Where an integer would do, the text is a name or a quantity, which "true" is not.
    if isinstance(value, bool | int | float) and "string" in types and "integer" not in types:
        return msgspec.json.encode(value).decode()
    return None


def as_quantity(name: str | int, value: str | float) -> str | None:
    """`name` is the resource's, or the field's."""
    if isinstance(value, str):
        match = _LOOSE_QUANTITY.fullmatch(value)
        return match and match[1] + (f"{match[2].upper()}i" if match[2] else match[3])
    # A fraction of a byte or of a device is not what was meant.
    if name not in ("cpu", "value", "averageValue") or not 0 < value < 2**53:
        return None
    thousandths = Decimal(str(value)) * 1000
    return f"{thousandths:.0f}m" if thousandths % 1 == 0 else f"{Decimal(str(value)):f}"
