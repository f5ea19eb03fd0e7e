import io
import sys
from typing import Annotated

import typer

from trainguard import __version__
from trainguard.cli import certs, check, plan, review, rules, scan, serve

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (serve.serve, certs.certs, review.review, check.check, plan.plan, scan.scan, rules.rules):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"trainguard {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """An admission webhook for Kubeflow training resources, and the same checks for files."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' text may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
