"""Which known word a mistyped one stands for."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

_SEPARATORS = str.maketrans("", "", "_- ")
_MAX_WORD_LENGTH = 64
_PLACEHOLDER = re.compile(r"\$[{A-Za-z_]|\{\{")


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
