"""What an unquoted YAML scalar means to kubectl.

PyYAML's own answers differ: it reads `1:3` as 63, dates as dates, and `y` and `1e-4` as strings.
"""

import math
import re

Scalar = str | int | float | bool | None

_MEANINGS = {True: ("y", "yes", "true", "on"), False: ("n", "no", "false", "off"), None: ("null", "~", "")}
_WORDS = {
    spelling: value
    for value, words in _MEANINGS.items()
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO]?[0-7]{1,22}|0|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")


def plain_scalar(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 8 if re.fullmatch(r"[-+]?0[0-7]+", digits) else 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # On its way through JSON, 2.0 becomes 2.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text
