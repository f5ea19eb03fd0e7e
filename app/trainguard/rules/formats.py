"""The formats that the API server demands of names, and the faults that many rules share."""

import re
from collections.abc import Collection, Iterator

from trainguard.edits import Edit, FieldPath
from trainguard.findings import Place, Problem
from trainguard.text import nearest, quote, suggest

MAX_LABEL_LENGTH = 63

is_dns_label = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?").fullmatch
has_label_characters = re.compile(r"[a-z0-9][-a-z0-9]*+(?<!-)").fullmatch
has_service_characters = re.compile(r"[a-z][-a-z0-9]*+(?<!-)").fullmatch
is_label_value = re.compile(r"(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII).fullmatch
_DOMAIN = r"(?=[^/]{1,253}(?:/|$))[a-z0-9][-a-z0-9]*+(?<!-)(?:\.[a-z0-9][-a-z0-9]*+(?<!-))*+"
is_dns_subdomain = re.compile(_DOMAIN).fullmatch
is_qualified_name = re.compile(rf"(?:{_DOMAIN}/)?[A-Za-z0-9](?:[-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII).fullmatch
is_domain_prefixed_path = re.compile(rf"{_DOMAIN}/[-\w/.~%!$&'()*+,;=:]+", re.ASCII).fullmatch

DNS_LABEL_FIX = "use at most 63 lower-case letters, digits and hyphens"


def unknown_value(place: Place, value: str, choices: Collection[str], consequence: str) -> Problem:
    message = f"{quote(value)} is not a known value, so {consequence}; {suggest(value, choices)}"
    return Problem(place, message, fix=case_fix(place.path, value, choices))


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
