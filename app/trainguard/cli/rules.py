import textwrap
from collections.abc import Iterator

import click

from trainguard.catalogue import Entry, catalogue, unknown_rule
from trainguard.cli.common import fail
from trainguard.text import table

_INTRODUCTION = """\
# Rules

`make docs` generates this page from the rules and their tested examples. `trainguard rules ID` prints one entry.

Each rule's default is `deny`, `warn` or `ignore`, and the [configuration](configuration.md) can change it. Where
an entry says that a case "only warns", that case never denies. A rule for a "TrainJob with its runtime" sees the
two merged, patches included. Some rules need [a cluster](cluster.md), and `check --fix` corrects some."""
_SUBJECTS = {
    "mutations": "Mutations",
    "operator": "TFJob, PyTorchJob and their siblings",
    "trainer": "Runtimes and TrainJobs",
    "jobset": "JobSets",
    "pod": "Pod templates and names",
    "launch": "Launch commands",
    "scheduling": "Nodes, quotas and queues",
    "references": "Objects that a job names",
    "dry_run": "The rehearsal",
    "limits": "A team's limits",
    "shape": "Unreadable objects",
    "fields": "Typos in files",
}
_WIDTH = 100


@click.command()
@click.argument("rule_id", metavar="[ID]", required=False)
@click.option("--markdown", is_flag=True, help="Print all of them as a page.")
def rules(rule_id: str | None, markdown: bool) -> None:
    """List the rules, or explain one."""
    if markdown:
        click.echo("\n\n".join(_page()))
    elif rule_id is None:
        rows = [(e.id, e.default, e.summary) for entries in _by_subject().values() for e in entries]
        click.echo("\n".join(table([("ID", "DEFAULT", "FAULT"), *rows])))
    elif entry := catalogue().get(rule_id):
        marks = "".join(f"; {mark}" for mark in _marks(entry))
        click.echo(f"{entry.id}\nDefault: {entry.default}{marks}\nKinds:   {entry.kinds}\n")
        paragraphs = [textwrap.fill(text, _WIDTH) for text in _paragraphs(entry)]
        click.echo("\n\n".join([*paragraphs, textwrap.indent(entry.example.yaml, "    ")]).rstrip())
    else:
        fail(unknown_rule(rule_id))


def _by_subject() -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {heading: [] for heading in _SUBJECTS.values()}
    for entry in catalogue().values():
        groups.setdefault(_SUBJECTS.get(entry.subject, "Other rules"), []).append(entry)
    return groups


def _marks(entry: Entry) -> list[str]:
    return ["needs a cluster"] * entry.needs_cluster + ["has a fix"] * entry.example.fixable


def _paragraphs(entry: Entry) -> list[str]:
    return [text for text in (entry.summary, entry.details, entry.fix and f"Fix: {entry.fix}") if text]


def _page() -> Iterator[str]:
    yield _INTRODUCTION
    groups = _by_subject()
    rows = [
        f"| {heading} | {', '.join(f'[{e.id}](#{e.id})' for e in entries)} |" for heading, entries in groups.items()
    ]
    yield "\n".join(["| Subject | Rules |", "|---|---|", *rows])
    for heading, entries in groups.items():
        yield f"## {heading}"
        for entry in entries:
            yield f"### {entry.id}"
            yield " · ".join([f"`{entry.default}`", entry.kinds, *(f"**{mark}**" for mark in _marks(entry))])
            yield textwrap.fill(" ".join(_paragraphs(entry)), 120, break_long_words=False, break_on_hyphens=False)
            if entry.example.yaml:
                yield f"```yaml\n{entry.example.yaml}\n```"
