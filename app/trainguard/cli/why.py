from pathlib import Path

import click

from trainguard.cli import common
from trainguard.cli.common import PATH, Exit


@click.command()
@click.argument("name", metavar="[KIND/]NAME", required=False)
@click.option("--namespace", "-n", help="The context's unless given.")
@click.option("--kubeconfig", type=PATH, metavar="FILE", help="As for kubectl unless given.")
@click.option("--context", metavar="NAME", help="The kubeconfig's context.")
@click.option("--save", type=PATH, metavar="FILE", help="Keep the evidence, masked, to attach to a ticket.")
@click.option("--filename", "-f", type=PATH, metavar="FILE", help="Answer from saved evidence, with no cluster.")
@common.output_option("text", "json")
def why(
    name: str | None,
    namespace: str | None,
    kubeconfig: Path | None,
    context: str | None,
    save: Path | None,
    filename: Path | None,
    output: str,
) -> None:
    """Say why a job is stuck or failed, and in which pod it began. It exits with 1 if it finds a cause."""
    from trainguard import why as evidence
    from trainguard.client.api import ClusterError
    from trainguard.diagnosis.causes import diagnose
    from trainguard.diagnosis.documents import EvidenceError, read_evidence
    from trainguard.files.sources import FileError, name_of
    from trainguard.reports import why as report

    if (name is None) == (filename is None):
        common.fail("give a job's name, or -f with a file that --save wrote")
    try:
        if filename:
            documents = evidence.load(filename)
        else:
            cluster = common.open_cluster(kubeconfig, context, rehearse=False)
            documents = evidence.gather(cluster, namespace or cluster.namespace, name or "")
        found, closing = read_evidence(documents)
        diagnosis = diagnose(found)
        if output == "json":
            common.print_json(report.as_json(diagnosis, closing))
        else:
            click.echo("\n".join(report.as_text(diagnosis)))
        for note in report.notes(closing):
            common.note(note)
        if save:
            evidence.save(save, documents)
            common.note(f"saved to {save}; masking can miss a secret, so read the file before you share it")
    except EvidenceError as error:
        if filename:
            common.fail(f"{name_of(filename)} is cut short, or is no evidence from `why --save`: {error}")
        common.fail(error)
    except (ClusterError, FileError, evidence.NoSuchJobError) as error:
        common.fail(error)
    raise SystemExit(Exit.DENIED if diagnosis.causes else Exit.OK)
