"""The rules' and mutations' own documentation, read from their docstrings."""

from collections.abc import Callable
from functools import cache
from inspect import cleandoc
from typing import NamedTuple

from trainguard.mutations import MUTATIONS
from trainguard.resources.kinds import CURRENT_JOBS, JOBS, LEGACY_JOBS, RUNTIMES, SCALE, Kind, jobs_where
from trainguard.rules import RULES
from trainguard.text import nearest, quote

MUTATES = "mutate"
_GROUPS: tuple[tuple[str, tuple[Kind, ...]], ...] = (
    ("all jobs", JOBS),
    ("current jobs", CURRENT_JOBS),
    ("legacy jobs", LEGACY_JOBS),
    ("runtimes", RUNTIMES),
    ("MPIJob", jobs_where(lambda kind: kind.name == "MPIJob")),
    ("tensorflow.org jobs", jobs_where(lambda kind: kind.only_default_chief)),
    ("/scale", (SCALE,)),
)


class Entry(NamedTuple):
    id: str
    default: str
    kinds: str
    subject: str
    summary: str
    details: str
    fix: str


@cache
def catalogue() -> dict[str, Entry]:
    entries = [_entry(mutation.id, MUTATES, JOBS, "mutations", mutation.edit) for mutation in MUTATIONS]
    for rule in sorted(RULES.values(), key=lambda rule: rule.check.__module__):
        subject = rule.check.__module__.rpartition(".")[2].replace("_", " ")
        entries.append(_entry(rule.id, rule.severity, rule.kinds, subject, rule.check))
    return {entry.id: entry for entry in entries}


def unknown_rule(name: str) -> str:
    match = nearest(name, catalogue())
    fix = f"did you mean {quote(match)}?" if match else "`trainguard rules` lists them"
    return f"there is no rule {quote(name)}; {fix}"


def _entry(name: str, default: str, kinds: tuple[Kind, ...], subject: str, source: Callable[..., object]) -> Entry:
    summary, details, fix = (" ".join(part.split()) for part in cleandoc(source.__doc__ or "").split("\n\n"))
    return Entry(name, default, _describe(kinds), subject, summary, details, fix.removeprefix("Fix: "))


def _describe(kinds: tuple[Kind, ...]) -> str:
    left, names = list(kinds), []
    for name, group in _GROUPS:
        if set(group) <= set(left):
            names.append(name)
            left = [kind for kind in left if kind not in group]
    singles = [f"{kind.name} {kind.version}" if kind.name == "MPIJob" else kind.name for kind in left]
    return ", ".join(singles + names)
