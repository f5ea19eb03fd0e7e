"""Fixes for several words that were written as one list item."""

import re

from trainguard.edits import Edit
from trainguard.resources.commands.budget import Budget, UnreadableError
from trainguard.resources.commands.shell_tokens import Text, tokenize
from trainguard.resources.processes.containers import Process

_REFERENCE = re.compile(r"\$\([A-Za-z_]\w*\)")
# Without a shell these would stay text.
_SHELL_SYNTAX = re.compile(r"[$`<>*?~#]")
_STAND_IN = "\x01"


def split_word(process: Process, position: int) -> tuple[Edit, ...]:
    """The edits that split this item of the command and args, unless it needs a shell."""
    words = _words(process.written[position])
    return (
        process.replacing(range(position, position + 1), words)
        if words not in ([], [process.written[position]])
        else ()
    )


def _words(written: str) -> list[str]:
    references = iter(_REFERENCE.findall(written))
    text = _REFERENCE.sub(_STAND_IN, written).strip()
    if _STAND_IN in written or _SHELL_SYNTAX.search(text):
        return []
    try:
        tokens = tokenize(text, Budget(steps=500))
    except UnreadableError:
        return []
    if any(isinstance(token, str) for token in tokens):
        return []
    words = ["".join(part.text for part in token if isinstance(part, Text)) for token in tokens]
    if "-c" in words[:-2]:  # a script that lacks its quotes
        return []
    return [re.sub(_STAND_IN, lambda _: next(references), word) for word in words]
