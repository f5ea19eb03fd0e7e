"""Putting users' text into messages, where it must stay short and must stay text."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import islice

_MAX_QUOTE_LENGTH = 72  # a whole DNS label fits, even one that is a little too long
_MAX_LISTED = 6
_MASK = "***"
_DIGEST = re.compile(r"@(sha|md|blake)\w{0,6}:|@[0-9a-f]{32}", re.IGNORECASE)
_HOST_AND_PATH = re.compile(r"[\w.-]+(:[0-9]+)?/[^:@]*")


def printable(text: str) -> str:
    """Escape what a terminal would obey, or the API server would drop a warning for."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shorten(text: str, limit: int) -> str:
    """Cut out the middle, since the start says where and the end says how to fix it."""
    if len(text) <= limit:
        return text
    head = (limit - 3) // 2
    return f"{text[:head]}...{text[len(text) - (limit - 3 - head) :]}"


def masked(text: str) -> str:
    """Without the credentials of any URL or image reference: what stands before its host, and its query's values."""
    if "@" not in text and "?" not in text:
        return text
    return re.sub(r"\S+", lambda word: _without_query(_without_user(word[0])), text)


def _without_user(word: str) -> str:
    # A password may hold any character, so it ends only at the last @.
    head, _, host = _DIGEST.split(word, 1)[0].rpartition("@")
    if "://" in head and head.index("://") == head.index(":"):
        start = head.index("://") + 3
    elif ":" in head or (head and _HOST_AND_PATH.match(host)):
        start = max(map(head.partition(":")[0].rfind, "=\"'(")) + 1
    else:
        return word
    # As in hf://org/model@main.
    return word if _HOST_AND_PATH.fullmatch(head, start) else f"{word[:start]}{_MASK}{word[len(head) :]}"


def _without_query(word: str) -> str:
    address, mark, query = word.partition("?")
    return address + mark + re.sub(r"=[^&\"']+", f"={_MASK}", query) if "://" in address else word


def plain(text: str) -> str:
    if len(text) <= _MAX_QUOTE_LENGTH and text.isalnum():
        return text
    # Masked first, since the cut may take the @ and leave the password.
    return shorten(printable(shorten(masked(text), _MAX_QUOTE_LENGTH)), _MAX_QUOTE_LENGTH)


def quote(text: str) -> str:
    return f'"{plain(text)}"'


def listing(words: Collection[str]) -> str:
    shown = ", ".join(quote(word) for word in islice(words, _MAX_LISTED))
    hidden = len(words) - _MAX_LISTED
    return f"{shown} and {hidden} more" if hidden > 0 else shown or "none"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nearest(word: str, choices: Collection[str], cutoff: float = 0.6) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word[:_MAX_QUOTE_LENGTH].lower(), by_lower_case, 1, cutoff)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, choices: Collection[str]) -> str:
    """The fix for a value that is not one of `choices`."""
    # Matching is slow, and the choices may be a user's own long list.
    few_and_short = len(choices) <= 10 and all(len(choice) <= _MAX_QUOTE_LENGTH for choice in choices)
    if few_and_short and (match := nearest(word, choices)):
        return f"did you mean {quote(match)}?"
    return f"use one of {listing(choices)}" if choices else "remove it"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def whole_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,18}", text) else None
