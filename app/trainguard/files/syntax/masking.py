"""`{replicas: ${N}}` is not YAML until it is rendered. Hiding a placeholder's punctuation makes it one word."""

import re

_NAMED = r"\$\{[A-Za-z_][\w.]*(?::?[-=?+][\w./:-]*)?\}"
VARIABLES = re.compile(_NAMED)
# For Argo, whose `{{...}}` stands for one value.
VARIABLES_AND_EXPRESSIONS = re.compile(_NAMED + r"|\{\{[^\n]{1,400}?\}\}")
# Characters for private use, one for one, so that offsets hold.
_HIDE = {ord(character): 0xF0000 + ord(character) for character in "{}[],:#"}
_SHOW = {hidden: shown for shown, hidden in _HIDE.items()}


def masked(text: str, placeholders: re.Pattern[str]) -> str:
    return placeholders.sub(lambda match: match[0].translate(_HIDE), text)


def unmasked(text: str) -> str:
    return text if text.isascii() else text.translate(_SHOW)
