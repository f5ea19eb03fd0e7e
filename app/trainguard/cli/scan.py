from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trainguard.cli import common
from trainguard.cli.common import ConfigOption, Exit, TextOrJson
from trainguard.cli.scan_report import ScanReport
from trainguard.engine import admit
from trainguard.resources.kinds import Kind

if TYPE_CHECKING:
    from trainguard.cluster.objects import Objects


def scan(
    kubeconfig: Annotated[Path | None, typer.Option(metavar="FILE", show_default="as for kubectl")] = None,
    context: Annotated[str | None, typer.Option(metavar="NAME", help="The kubeconfig's context.")] = None,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", show_default="the context's")] = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Every namespace, and ClusterTrainingRuntimes.")
    ] = False,
    output: Annotated[TextOrJson, typer.Option("--output", "-o")] = TextOrJson.TEXT,
    config: ConfigOption = None,
    page_size: Annotated[int, typer.Option(min=1, help="Objects to read at a time.")] = 200,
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

    if output is TextOrJson.JSON:
        common.print_json(report.as_json())
    else:
        typer.echo("\n".join(report.lines()))
    if report.errors:
        common.fail(*(f"{kind} was not scanned: {cause}" for kind, cause in report.errors))
    raise typer.Exit(Exit.DENIED if report.denied else Exit.OK)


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
