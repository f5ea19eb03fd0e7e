"""What is wrong with a config, as a whole or in one value, and what to write instead."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from string import ascii_lowercase, digits
from typing import NamedTuple

from pydantic_core import ErrorDetails

from trainguard.catalogue import MUTATES, catalogue
from trainguard.config.schema import (
    LABEL_FORMAT,
    Config,
    ExceptionEntry,
    LimitsSection,
    NamespaceEntry,
    ScopedSettings,
    Section,
    TerminationSection,
    label_key_fault,
)
from trainguard.edits import FieldPath
from trainguard.findings import field_name
from trainguard.kube.names import DNS_LABEL_FIX, MAX_LABEL_LENGTH, is_dns_label, is_label_value
from trainguard.policy import NAME_LABEL, Policy
from trainguard.text import nearest, plain, quote, suggest

_ALPHABET = f"{ascii_lowercase}{digits}-"
_HYPHEN = frozenset("-")
_TOKEN = re.compile(r"\*+|\[!?+\]?+[^\]]*\]|.", re.DOTALL)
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


def errors(config: Config) -> Iterator[Fault]:
    for path, settings in [((), config), *_entries(config)]:
        for name, level in (settings.rules or {}).items():
            if level == "deny" and catalogue()[name].default == MUTATES:
                yield Fault((*path, "rules", name), "a mutation cannot deny; use ignore to turn it off")


def never_matched(config: Config) -> Iterator[Fault]:
    for path, entry in _entries(config):
        for position, glob in enumerate(entry.names or ()):
            if fault := _glob_fault(glob):
                yield Fault((*path, "names", position), fault)
        for within, message in why_none_matches(entry):
            yield Fault((*path, *within), message)
    yield from _shadowed(config)


def why_none_matches(entry: ScopedSettings) -> Iterator[Fault]:
    """Paths are from the entry."""
    selector = entry.selector or {}
    if entry.names == []:
        yield Fault(("names",), "is empty, so it can never match; give a name or a glob")
    elif not entry.names and not selector:
        yield Fault((), 'can never match; give it names or a selector, or names: ["*"] for every namespace')
    for key, value in selector.items():
        if fault := label_key_fault(key):
            yield Fault(("selector", key), fault)
        elif not is_label_value(value):
            message = f"{quote(value)} cannot be a label's value, so it can never match; {LABEL_FORMAT}"
            yield Fault(("selector", key), message)
        elif key == NAME_LABEL and not (is_dns_label(value) and any(fnmatchcase(value, glob) for glob in entry.globs)):
            message = f"no namespace that it names has {NAME_LABEL}: {quote(value)}; correct that label or remove it"
            yield Fault((), f"can never match, since {message}")


def notes(config: Config, policy: Policy, today: str) -> Iterator[Fault]:
    """Probable mistakes. They are no errors, so that exempting a namespace in a hurry cannot fail."""
    for position, glob in enumerate(config.exempt_namespaces or ()):
        if fault := _glob_fault(glob):
            yield Fault(("exemptNamespaces", position), fault)
    for path, entry in _entries(config) if policy.exempt_namespaces else ():
        if all(policy.exempt_namespaces.intersection(_with_prefixes(glob)) for glob in entry.globs):
            yield Fault(path, "has no effect while exemptNamespaces holds all of its namespaces")
    for position, exception in enumerate(config.exceptions or ()):
        if exception.has_ended(today):
            message = f"has ended, as its last day was {exception.until} ({quote(exception.reason)}); remove it"
            yield Fault(("exceptions", position), message)
    yield from _deadline_above_limit((), policy)
    for position, each in enumerate(policy.namespaces):
        if "max_deadline_seconds" in each.limits or "activeDeadlineSeconds" in each.run_policy:
            yield from _deadline_above_limit(("namespaces", position), policy.under(each))


def _deadline_above_limit(path: FieldPath, policy: Policy) -> Iterator[Fault]:
    default, most = policy.run_policy.get("activeDeadlineSeconds"), policy.limits.max_deadline_seconds
    if most and int(default or 0) > most:
        message = f"the default deadline of {default} s is above maxDeadlineSeconds, so a job that sets none is denied"
        yield Fault(path or ("limits",), f"{message}; lower termination.activeDeadlineSeconds to {most}")


def _entries(config: Config) -> Iterator[tuple[FieldPath, ScopedSettings]]:
    for key, entries in (("namespaces", config.namespaces), ("exceptions", config.exceptions)):
        for position, entry in enumerate(entries or ()):
            yield (key, position), entry


def _shadowed(config: Config) -> Iterator[Fault]:
    """Entries whose namespaces all go to earlier ones. Names and labels are looked up, so the cost is linear."""
    first: dict[frozenset[tuple[str, str]], dict[str, int]] = {}
    for position, entry in enumerate(config.namespaces or ()):
        if any(why_none_matches(entry)):
            continue
        selector = entry.selector or {}
        labels, globs = frozenset(selector.items()), [selector[NAME_LABEL]] if NAME_LABEL in selector else entry.globs
        wider = [first[some] for some in (frozenset(), labels, *(frozenset([one]) for one in labels)) if some in first]
        takers = {
            min((named[wide] for wide in _with_prefixes(glob) for named in wider if wide in named), default=position)
            for glob in globs
        }
        if position not in takers:
            named = " and ".join(field_name(("namespaces", taker)) for taker in sorted(takers))
            reason = f"all its namespaces go to {named}, and the first match wins"
            yield Fault(("namespaces", position), f"can never match, since {reason}; move it up, or use exceptions")
        for glob in entry.globs:
            first.setdefault(labels, {}).setdefault(glob, position)


def _with_prefixes(glob: str) -> list[str]:
    """The glob itself, and each start of it with a star: all match whatever it does."""
    return [glob, *(f"{glob[:end]}*" for end in range(len(glob[:MAX_LABEL_LENGTH].partition("[")[0]) + 1))]


def _glob_fault(text: str) -> str | None:
    if can_match(text):
        return None
    # The usual slips: capitals, underscores, and a regular expression.
    meant = re.sub(r"\.[*+]", "*", text.strip().lower().lstrip("^").rstrip("$")).replace("_", "-")
    if can_match(meant):
        fix = f"did you mean {quote(meant)}?"
    elif {*",| "} & {*text}:
        fix = "give each name or glob an item of its own"
    else:
        fix = f"{DNS_LABEL_FIX}, and *, ? or [a-z]"
    return f"{quote(text)} can never match the name of a namespace; {fix}"


def can_match(glob: str) -> bool:
    """Whether any DNS label matches."""
    # For each position, the characters of a name that it matches, or None for a star.
    positions = [None if token[0] == "*" else _characters(token) for token in _TOKEN.findall(glob)]
    fixed = [characters for characters in positions if characters is not None]
    if not positions or not all(fixed) or _HYPHEN in (positions[0], positions[-1]):
        return False
    # A star beside a hyphen at either end must stand for a character.
    padding = sum(end == _HYPHEN for end in (*fixed[:1], *fixed[-1:]))
    return len(fixed) + padding <= MAX_LABEL_LENGTH


@lru_cache(256)
def _characters(token: str) -> frozenset[str]:
    return frozenset(character for character in _ALPHABET if fnmatchcase(character, token))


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
