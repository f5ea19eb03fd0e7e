from pathlib import Path

import click

from trainguard.cli import common
from trainguard.cli.common import PATH, Exit


@click.command()
@click.option("--kubeconfig", type=PATH, metavar="FILE", help="As for kubectl unless given.")
@click.option("--context", metavar="NAME", help="The kubeconfig's context.")
@click.option("--namespace", "-n", help="The context's unless given.")
@click.option("--all-namespaces", "-A", is_flag=True, help="Every namespace, and ClusterTrainingRuntimes.")
@click.option("--rule", "rules", multiple=True, metavar="ID", help="Only what this rule reports, with its messages.")
@click.option("--unfinished", is_flag=True, help="Only jobs that have not succeeded or failed.")
@common.rehearse_option
@common.output_option("text", "json")
@common.config_option
@click.option("--page-size", default=200, type=click.IntRange(1), help="Objects to read at a time.")
def scan(
    kubeconfig: Path | None,
    context: str | None,
    namespace: str | None,
    all_namespaces: bool,
    rules: tuple[str, ...],
    unfinished: bool,
    rehearse: bool,
    output: str,
    config: Path | None,
    page_size: int,
) -> None:
    """Show how a cluster's training jobs fare, and what the webhook would say of each if it were created today."""
    from trainguard.client.api import ClusterError
    from trainguard.reports.progress import Progress
    from trainguard.reports.scan import as_json, as_text
    from trainguard.scan import Scanner, Selection

    if namespace and all_namespaces:
        common.fail("give --namespace or --all-namespaces, not both")
    selection = Selection(frozenset(rules), unfinished)
    if faults := selection.faults():
        common.fail(*faults)
    cluster = common.open_cluster(kubeconfig, context, rehearse)
    scanner = Scanner(cluster, common.policy_from(config, cluster), selection, page_size, Progress().through)
    try:
        report = scanner.scan(None if all_namespaces else namespace or cluster.namespace)
    except ClusterError as error:
        common.fail(error)

    if output == "json":
        common.print_json(as_json(report))
    else:
        click.echo("\n".join(as_text(report)))
    for note in report.notes:
        common.note(note)
    if report.errors:
        common.fail(*(f"{kind} was not scanned: {cause}" for kind, cause in report.errors))
    common.require_no_failures(scanner.crashed.values())
    raise SystemExit(Exit.OK if all(entry.allowed for entry in report.entries) else Exit.DENIED)
