"""The kubelet's expansion of `$(NAME)` in a container's env, command and args."""

import re
from collections.abc import Iterator, Mapping

from trainguard.kube.pods import Container
from trainguard.launchers.values import MAX_LENGTH, UNKNOWN, Budget, Variables

_REFERENCE = re.compile(r"\$(?:\$|\(([^)]*)\))")
_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
# With more, `envFrom` counts as able to hold any name.
_MAX_PREFIXES = 32


def references(text: str) -> Iterator[str]:
    """The names in each `$(NAME)`."""
    for match in _REFERENCE.finditer(text, 0, _end_of_references(text)):
        if match[1] and _NAME.fullmatch(match[1]):
            yield match[1]


def expand(text: str, variables: Variables, budget: Budget) -> str:
    """A name that is not among the variables is unknown, since a Service or a Pod webhook may supply it."""
    if "$" not in text:
        return text
    budget.spend(text.count("$("), len(text) + 16 * text.count("$$"))
    length = len(text)

    def value(match: re.Match[str]) -> str:
        nonlocal length
        if match[1] is None:
            return "$"
        found = variables.get(match[1]) if _NAME.fullmatch(match[1]) else match[0]
        if found is None:
            return UNKNOWN
        length += len(found) - len(match[0])
        return UNKNOWN if length > MAX_LENGTH else found

    end = _end_of_references(text)
    expanded = _REFERENCE.sub(value, text[:end]) + text[end:].replace("$$", "$")
    budget.spend(0, len(expanded))
    return expanded


def container_variables(container: Container, appended: Mapping[str, str], budget: Budget) -> Variables:
    """Each entry sees only those before it, and the controller's come last."""
    budget.spend(len(container.env) // 16 + len(container.env_from))
    values: dict[str, str | None] = {}
    prefixes = {source.prefix for source in container.env_from}
    variables = Variables(values, tuple(prefixes) if len(prefixes) <= _MAX_PREFIXES else ("",))
    for entry in container.env:
        values[entry.name] = UNKNOWN if entry.value_from else expand(entry.value, variables, budget)
    for name, value in appended.items():
        values[name] = expand(value, variables, budget)
    return variables


def _end_of_references(text: str) -> int:
    """Beyond the last bracket, each `$(` would be searched to the end in vain."""
    return text.rfind(")") + 1
