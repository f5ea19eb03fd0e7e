"""The config's strings that have a format. Each check raises a ValueError that says what to write."""

import re

from trainguard.catalogue import catalogue, unknown_rule
from trainguard.config.globs import can_match
from trainguard.kube.names import DNS_LABEL_FIX, is_label_value, is_qualified_name
from trainguard.text import quote

_SEGMENT = r"[a-z0-9]+([._-]+[a-z0-9]+)*"
_HOST = r"([A-Za-z0-9]+([.-]+[A-Za-z0-9]+)*|\[[0-9A-Fa-f:]+\])(:[0-9]+)?"
# Also in the JSON Schema, so it keeps to what Go and JavaScript read too.
REGISTRY_PATTERN = rf"^({_HOST}|{_SEGMENT})(/{_SEGMENT})*/?$"
_LABEL_FORMAT = "use at most 63 letters, digits, hyphens, underscores and dots"


def rule_id(text: str) -> str:
    if text not in catalogue():
        raise ValueError(unknown_rule(text))
    return text


def namespace_glob(text: str) -> str:
    if fault := glob_fault(text):
        raise ValueError(fault)
    return text


def glob_fault(text: str) -> str | None:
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


def label_key(text: str) -> str:
    if not is_qualified_name(text):
        raise ValueError(f"{quote(text)} cannot be a label's key; {_LABEL_FORMAT}, after an optional prefix and /")
    return text


def label_value(text: str) -> str:
    if not is_label_value(text):
        raise ValueError(f"{quote(text)} cannot be a label's value, so it can never match; {_LABEL_FORMAT}")
    return text


def registry(text: str) -> str:
    if re.fullmatch(REGISTRY_PATTERN, text):
        return text
    # The usual slips: a URL, a trailing star, a tag or a digest.
    meant = re.sub(r"^\w+://|/\*+$|@.*|:[^/:]*[^/:0-9][^/:]*$", "", text.strip().lower())
    if meant == text:
        meant = text.rpartition(":")[0]
    fix = f"did you mean {quote(meant)}?" if re.fullmatch(REGISTRY_PATTERN, meant) else 'write it as "ghcr.io/kubeflow"'
    raise ValueError(f"{quote(text)} is not a host or a host and path, with no scheme, star or tag; {fix}")
