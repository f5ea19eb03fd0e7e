"""Recognising credentials in env values, URLs, commands and logs.

Masking hides whatever may be one. `secret_in` names only what very likely is one, since a warning rests on it.
Each pattern starts at a word's edge or a fixed prefix, so that its cost is linear.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

MASK = "***"

_NAME = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|authorization|connection[-_]?string"
    r"|[-_](?:pass|pwd|pat)|^sig|^signature|(?:amz|goog)-signature"
    r"|(?:api|access|secret|private|account|auth|license|ngc|wandb|kaggle|openai)[-_]?key)$",
    re.IGNORECASE,
)
# In machine learning most tokens are pieces of text, and most passes go through a model.
_NOT_A_NAME = re.compile(
    r"(?:^|[-_.])(?:[be]os|eo[dt]|pad|unk|sep|cls|mask|stop|start|end|special|placeholder|initializer|image|per|max"
    r"|first|last|next|num|forward|backward|single)[-_]?(?:token|pass)$",
    re.IGNORECASE,
)
_KEY = re.compile(
    r"(?<![\w-])(?:hf_[A-Za-z0-9]{30,}|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}|glpat-[\w-]{20,}"
    r"|sk-(?:proj|ant|svcacct)-[\w-]{40,}|sk-[A-Za-z0-9]{32,}|nvapi-[\w-]{40,}|wandb_v1_\w{40,}|AIza[\w-]{35}"
    r"|xox[abprs]-[\w-]{20,}|dapi[0-9a-f]{32}|eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\n)++[A-Za-z0-9+/][A-Za-z0-9+/=\s\\]{40,}"
)
# In a URL, or before the host of an image. There `name:tag@sha256:` is no password.
_PASSWORD = re.compile(r"(?<![^\s/\"'])[^\s/:@\"']*+:(?P<value>[^\s/\"']+)@(?!sha(?:256|512):)[\w\[$]")
_VALUE = r"""(?:"(?P<double>[^"\n]*+)"|'(?P<single>[^'\n]*+)'|(?P<bare>[^\s"'&;|]++))"""
_VALUE_AT = re.compile(rf"(?:(?:Bearer|Basic|token) +)?{_VALUE}", re.IGNORECASE)
# What a value may follow: NAME=, "name": and --flag.
_LABEL = re.compile(
    r"""(?<![\w.-])(?:(?P<name>[\w.-]++)(?:=|["']? ?[:=] ?+)|(?P<flag>--?[\w-]++)[ \t]++(?!-)"""
    r"|(?P<login>wandb login)[ \t]++(?:--[\w-]++[ \t]++){0,3})"
)
_STAND_IN = re.compile(
    r"[\s$<>{}()\[\]*%`]|^[/~.]|://|your|change.?me|replace|example|dummy|placeholder|xxx|todo|insert|redacted",
    re.IGNORECASE,
)

# Each name, key and URL that is recognised has one of these.
_HINTS = re.compile(
    r"token|secret|pass|pwd|-pat|_pat|sig|key|credential|authoriz|connection|wandb|@"
    r"|hf_|gh._|glpat|sk-|nvapi|aiza|ox.-|dapi|eyj"
)


def may_hold_secret(text: str) -> bool:
    """A quick look at any amount of names and values at once."""
    return _HINTS.search(text.lower()) is not None


def is_secret_name(name: str) -> bool:
    """Whether a variable, flag or key of this name usually holds a credential."""
    ending = name[-32:]
    return bool(_NAME.search(ending)) and not _NOT_A_NAME.search(ending)


def masked(text: str) -> str:
    """The text with `MASK` for each known key, each password in a URL, and each value that follows a secret's name."""
    spans = [match.span() for match in _KEY.finditer(text)]
    spans += [match.span("value") for match in _PASSWORD.finditer(text)]
    spans += [span for _, span in _named_values(text)]
    parts, position = [], 0
    for start, end in sorted(spans):
        if position <= start < end:
            parts += [text[position:start], MASK]
        position = max(position, end) if start < end else position
    return "".join(parts) + text[position:]


def masked_value(name: str, value: str) -> str:
    """The value of a variable or an annotation."""
    return MASK if value and is_secret_name(name) else masked(value)


def masked_words(words: Sequence[str]) -> list[str]:
    """A command and its args, where a value may be the word after its flag."""
    return [masked_value(label, word) for label, word in labelled(words)]


def labelled(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word, with the flag whose value it may be."""
    for before, word in pairwise(("", *words)):
        yield before if before.startswith("-") and "=" not in before and not word.startswith("-") else "", word


def secret_in(text: str, name: str = "") -> str | None:
    """What kind of credential the text holds, in words that quote nothing of it. `name` is its variable or flag."""
    if not may_hold_secret(f"{name} {text}"):
        return None
    if _KEY.search(text):
        return "an access key"
    if "@" in text and any(not _STAND_IN.search(match["value"]) for match in _PASSWORD.finditer(text)):
        return "a password in a URL"
    # In a script, a word without a digit is more often code than a password.
    if "passw" in name.lower() and is_secret_name(name) and len(text) > 5 and not _STAND_IN.search(text):
        return "a password"
    values = [(name, text)] if is_secret_name(name) else []
    values += [(label, text[start:end]) for label, (start, end) in _named_values(text)]
    return "a credential" if any(_is_literal(*entry) for entry in values) else None


def _named_values(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    position = 0
    while label := _LABEL.search(text, position):
        position = label.end()
        name = label["name"] or label["flag"] or "token"
        if is_secret_name(name) and (value := _VALUE_AT.match(text, position)):
            position = value.end()
            yield name, value.span(value.lastgroup or 0)


def _is_literal(name: str, value: str) -> bool:
    """Not a reference, a file, a setting, a piece of code or something to fill in."""
    if _STAND_IN.search(value) or len(value) < 8 or not any(c.isdigit() for c in value):
        return False
    # Many a `secret` is the name of a Secret, and a token that people can read is a word.
    is_readable = re.fullmatch(r"[a-z]++[0-9]{0,3}(?:[-_./][a-z]*+[0-9]{0,3})*+", value)
    return not is_readable or (value.isalnum() and not name.lower().endswith(("secret", "token")))
