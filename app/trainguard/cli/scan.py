from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trainguard.cli import common
from trainguard.cli.common import PATH, Exit
from trainguard.cli.scan_report import ScanReport
from trainguard.engine import admit
from trainguard.resources.kinds import Kind

if TYPE_CHECKING:
    from trainguard.cluster.objects import Objects


@click.command()
@click.option("--kubeconfig", type=PATH, metavar="FILE", help="As for kubectl unless given.")
@click.option("--context", metavar="NAME", help="The kubeconfig's context.")
@click.option("--namespace", "-n", help="The context's unless given.")
@click.option("--all-namespaces", "-A", is_flag=True, help="Every namespace, and ClusterTrainingRuntimes.")
@common.output_option("text", "json")
@common.config_option
@click.option("--page-size", default=200, type=click.IntRange(1), help="Objects to read at a time.")
def scan(
    kubeconfig: Path | None,
    context: str | None,
    namespace: str | None,
    all_namespaces: bool,
    output: str,
    config: Path | None,
    page_size: int,
) -> None:
    """Report what the webhook would say of a cluster's training objects if each were created today."""
    from trainguard.cluster.objects import Objects

    if namespace and all_namespaces:
        common.fail("give --namespace or --all-namespaces, not both")
    policy, api = common.policy_from(config), common.connect(kubeconfig, context)
    objects, report = Objects(api), ScanReport(None if all_namespaces else namespace or api.namespace)
    fetch = cache(objects.fetch)
    for kind, item in _listed(objects, report, page_size):
        report.add(admit(kind, item, policy, fetch), item["metadata"])

    if output == "json":
        common.print_json(report.as_json())
    else:
        click.echo("\n".join(report.lines()))
    if report.errors:
        common.fail(*(f"{kind} was not scanned: {cause}" for kind, cause in report.errors))
    raise SystemExit(Exit.DENIED if report.denied else Exit.OK)


def _listed(objects: "Objects", report: ScanReport, page_size: int) -> Iterator[tuple[Kind, dict[str, Any]]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from trainguard.cluster.api import ClusterError

    try:
        kinds = [kind for kind in objects.served_kinds() if kind.namespaced or report.namespace is None]
    except ClusterError as error:
        common.fail(error)
    console = Console(stderr=True)
    seen: set[str] = set()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        for kind in kinds:
            task, done = progress.add_task(kind.name, total=None), 0
            try:
                for page in objects.pages(kind, report.namespace, page_size):
                    # A CRD that serves two versions lists each object under both.
                    yield from ((kind, item) for item in page.items if item["metadata"]["uid"] not in seen)
                    seen.update(item["metadata"]["uid"] for item in page.items)
                    done += len(page.items)
                    progress.update(task, completed=done, total=done + page.remaining)
            except ClusterError as error:
                report.errors.append((kind.name, str(error)))
            progress.remove_task(task)
