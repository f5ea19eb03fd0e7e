"""The rules' and mutations' own documentation, read from their docstrings and examples."""

from collections.abc import Callable, Collection
from functools import cache
from inspect import cleandoc
from typing import NamedTuple

import msgspec

from trainguard.mutations import MUTATIONS
from trainguard.resources.jobs import Scale
from trainguard.resources.kinds import CURRENT_JOBS, JOBS, LEGACY_JOBS, RUNTIMES, Kind, jobs_where
from trainguard.resources.submissions import Unreadable, WrittenObject
from trainguard.rules import RULES
from trainguard.rules.registry import Target
from trainguard.text import nearest, quote
from trainguard.workloads.trainjobs import ResolvedTrainJob

MUTATES = "mutate"
_GROUPS: tuple[tuple[str, tuple[Target, ...]], ...] = (
    ("TrainJob with its runtime", (ResolvedTrainJob,)),
    ("all jobs", JOBS),
    ("current jobs", CURRENT_JOBS),
    ("legacy jobs", LEGACY_JOBS),
    ("runtimes", RUNTIMES),
    ("MPIJob", jobs_where(lambda kind: kind.name == "MPIJob")),
    ("tensorflow.org jobs", jobs_where(lambda kind: kind.only_default_chief)),
    ("/scale", (Scale,)),
    ("every kind", (Unreadable,)),
    ("every kind, in files", (WrittenObject,)),
)
_FIX = "Fix: "


class Example(msgspec.Struct, frozen=True):
    # A few lines that fire the rule, and their fix.
    yaml: str = ""
    # Whether `check --fix` corrects at least some of its findings.
    fixable: bool = False


class Entry(NamedTuple):
    id: str
    default: str
    kinds: str
    subject: str
    summary: str
    details: str
    fix: str
    needs_cluster: bool = False

    @property
    def example(self) -> Example:
        return _examples().get(self.id, Example())


@cache
def catalogue() -> dict[str, Entry]:
    entries = [_entry(mutation.id, MUTATES, mutation.kinds, "mutations", mutation.edit) for mutation in MUTATIONS]
    for rule in sorted(RULES.values(), key=lambda rule: rule.check.__module__):
        subject = rule.check.__module__.removeprefix("trainguard.rules.").partition(".")[0]
        entry = _entry(rule.id, rule.severity, rule.kinds, subject, rule.check)
        entries.append(entry._replace(needs_cluster=rule.queries is not None))
    return {entry.id: entry for entry in entries}


@cache
def _examples() -> dict[str, Example]:
    """`make docs` takes these from the examples that the tests run."""
    from importlib.resources import files  # slow to import, and seldom needed

    return msgspec.json.decode(files("trainguard").joinpath("rule_examples.json").read_bytes(), type=dict[str, Example])


def unknown_rule(name: str) -> str:
    match = nearest(name, catalogue())
    fix = f"did you mean {quote(match)}?" if match else "`trainguard rules` lists them"
    return f"there is no rule {quote(name)}; {fix}"


def _entry(name: str, default: str, kinds: Collection[Target], subject: str, source: Callable[..., object]) -> Entry:
    # Under `python -OO` there are no docstrings, and the texts are empty.
    summary, *paragraphs = (" ".join(part.split()) for part in cleandoc(source.__doc__ or "").split("\n\n"))
    details = " ".join(text for text in paragraphs if not text.startswith(_FIX))
    fix = " ".join(text.removeprefix(_FIX) for text in paragraphs if text.startswith(_FIX))
    return Entry(name, default, _describe(kinds), subject, summary, details, fix)


def _describe(targets: Collection[Target]) -> str:
    left, names = list(targets), []
    for name, group in _GROUPS:
        if set(group) <= set(left):
            names.append(name)
            left = [target for target in left if target not in group]
    kinds = [target for target in left if isinstance(target, Kind)]
    singles = [f"{kind.name} {kind.version}" if kind.name == "MPIJob" else kind.name for kind in kinds]
    return ", ".join(singles + names)
