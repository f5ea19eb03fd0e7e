"""Which names of namespaces a glob can match."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from string import ascii_lowercase, digits

from trainguard.kube.names import MAX_LABEL_LENGTH

_ALPHABET = f"{ascii_lowercase}{digits}-"
_HYPHEN = frozenset("-")
_TOKEN = re.compile(r"\*+|\[!?+\]?+[^\]]*\]|.", re.DOTALL)

# For each position of a glob, the characters of a name that it matches, or None for a star.
_Positions = tuple[frozenset[str] | None, ...]


def can_match(glob: str) -> bool:
    """Whether any DNS label matches."""
    positions = _positions(glob)
    fixed = [characters for characters in positions if characters is not None]
    if not positions or not all(fixed) or _HYPHEN in (positions[0], positions[-1]):
        return False
    # A star beside a hyphen at either end must stand for a character.
    padding = sum(end == _HYPHEN for end in (*fixed[:1], *fixed[-1:]))
    return len(fixed) + padding <= MAX_LABEL_LENGTH


def covers(wide: str, narrow: str) -> bool:
    """Whether `wide` is sure to match every name that `narrow` does."""
    if not {*"*?["} & {*wide}:
        return wide == narrow
    inner = _positions(narrow)
    reached = {0}  # how many positions of `narrow` are accounted for
    for outer in _positions(wide):
        if outer is None:
            reached = set(range(min(reached), len(inner) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(inner) and (own := inner[i]) is not None and own <= outer}
        if not reached:
            return False
    return len(inner) in reached


@lru_cache(4096)
def _positions(glob: str) -> _Positions:
    return tuple(None if token[0] == "*" else _characters(token) for token in _TOKEN.findall(glob))


@lru_cache(256)
def _characters(token: str) -> frozenset[str]:
    return frozenset(character for character in _ALPHABET if fnmatchcase(character, token))
