"""Turning pydantic's errors into faults that say what to write instead."""

import json
import re
from typing import NamedTuple

from pydantic_core import ErrorDetails

from trainguard.config.schema import Config, ExceptionEntry, LimitsSection, NamespaceEntry, Section, TerminationSection
from trainguard.edits import FieldPath
from trainguard.text import nearest, plain, quote, suggest

_PLACES: dict[type[Section], str] = {
    Config: "at the top level",
    NamespaceEntry: 'in an entry of "namespaces"',
    ExceptionEntry: 'in an entry of "exceptions"',
    LimitsSection: 'under "limits"',
    TerminationSection: 'under "termination"',
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"([0-9]{1,9})([smhd])")


class Fault(NamedTuple):
    path: FieldPath
    message: str


def explain(error: ErrorDetails) -> Fault:
    path = tuple(part for part in error["loc"] if part != "[key]")
    return Fault(path, _message(error, path))


def _message(error: ErrorDetails, path: FieldPath) -> str:
    value, limits = error["input"], error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key; {_instead_of_key(str(path[-1]), _section_at(path[:-1]))}"
        case "missing":
            return "is required; say why the exception was granted"
        case "value_error":
            return str(limits["error"])
        case "literal_error":
            choices = re.findall(r"'(\w+)'", limits["expected"])
            fix = suggest(value if isinstance(value, str) else "", choices)
            return f"{_shown(value)} is not a known value; {fix}"
        case "model_type" | "dict_type":
            return f"must be a mapping, not {_shown(value)}; write `key: value` on each line"
        case "list_type" if isinstance(value, dict):
            return 'must be a list, not a mapping; begin each item with "- "'
        case "list_type":
            return f"must be a list; write [{_shown(value)}]"
        case "string_type":
            is_scalar = isinstance(value, int | float)
            return f"must be text, not {_shown(value)}; {'put it in quotes' if is_scalar else 'write one word'}"
        case "int_type":
            return f"must be a valid integer, not {_shown(value)}; {_instead_of_number(value, path)}"
        case "bool_type":
            return f"must be true or false, not {_shown(value)}; write either without quotes"
        case "greater_than_equal":
            return f"must be at least {limits['ge']}; leave it out to set none"
        case "less_than_equal":
            return f"must be at most {limits['le']}; leave it out to set none"
        case "string_too_short":
            return "is empty, so it can never match; give a name or a glob"
    return error["msg"]


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return quote(value) if isinstance(value, str) else plain(json.dumps(value))


def _instead_of_number(value: object, path: FieldPath) -> str:
    text = value if isinstance(value, str) else ""
    if "Seconds" in str(path[-1]) and re.fullmatch(f"(?:{_DURATION.pattern})+", text):
        return f"write it in seconds: {sum(int(count) * _SECONDS[unit] for count, unit in _DURATION.findall(text))}"
    return "remove the quotes" if text.isdecimal() else "write a whole number"


def _section_at(path: FieldPath) -> type[Section]:
    match path:
        case (*_, "limits"):
            return LimitsSection
        case (*_, "termination"):
            return TerminationSection
        case ("exceptions", _):
            return ExceptionEntry
    return NamespaceEntry if path else Config


def _instead_of_key(key: str, section: type[Section]) -> str:
    if key == "namespaces" and "names" in section.known_keys():
        return 'did you mean "names"?'
    for other, place in _PLACES.items():
        if key in other.known_keys():
            return f"it belongs {place}"
    if match := _misspelt(key, section.known_keys()):
        return f"did you mean {quote(match)}?"
    if section is Config and "namespace" in key.lower():
        return 'to choose a mode by namespace, add an entry to "namespaces": {names: [NAME], mode: enforce}'
    return f"use one of {', '.join(map(quote, section.known_keys()))}"


def _misspelt(key: str, keys: list[str]) -> str | None:
    """The first word must be alike too, or blockedRegistries would be sent to allowedRegistries, its opposite."""
    match = nearest(key, keys)
    first_word = re.split("[A-Z]", match or "")[0]
    return match if match and nearest(key[: len(first_word)], [first_word]) else None
