import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import click

from trainguard.check import Checker, Options, check_files
from trainguard.cli import common
from trainguard.cli.common import PATH, Exit
from trainguard.reports.check import print_github, print_json, print_text, summary
from trainguard.reports.progress import Progress
from trainguard.reports.sarif import print_sarif

_PRINTERS = {"text": print_text, "json": print_json, "github": print_github, "sarif": print_sarif}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@click.option("--fix", is_flag=True, help="Correct in place what cannot work and has one right answer.")
@click.option("--diff", is_flag=True, help="Print those corrections as a patch, and write nothing.")
@click.option("--unsafe-fixes", is_flag=True, help="Also make the fixes that change what a working job does.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave these out of folders, as .gitignore would.")
@common.output_option(*_PRINTERS)
@common.config_option
@click.option("--strict", is_flag=True, help="Fail on warnings and skipped files too.")
@click.option("--changed", is_flag=True, help="For hooks: skip templates among the PATHs, and seek runtimes below '.'.")
@common.cluster_options
def check(
    paths: tuple[Path, ...],
    fix: bool,
    diff: bool,
    unsafe_fixes: bool,
    exclude: tuple[str, ...],
    output: str,
    config: Path | None,
    strict: bool,
    changed: bool,
    kubeconfig: Path | None,
    context: str | None,
    namespace: str,
    rehearse: bool,
) -> None:
    """Give the verdict that a cluster would.

    A PATH is a file, a folder, or - for standard input. Exits with 1 on a denial, and with 2 if some input could
    not be checked.
    """
    if fix and diff:
        raise click.UsageError("give --fix or --diff, not both")
    # Parsing makes many objects and no cycles. At the default, looking for cycles takes a quarter of a long run.
    gc.set_threshold(50_000)
    cluster = common.cluster_if_given(kubeconfig, context, rehearse)
    checker = Checker(common.policy_from(config, cluster), cluster, namespace)
    report = check_files(paths, Options(fix, diff, unsafe_fixes, exclude, strict, changed), checker, Progress().through)
    inputs = report.inputs
    with printing(checker):
        if report.product is not None:
            sys.stdout.buffer.write(report.product)
        with redirect_stdout(sys.stdout if report.product is None else sys.stderr):
            _PRINTERS[output](report)
    if output in ("json", "sarif") and report.product is None:
        # For whoever reads the log, while a program reads the report.
        for error in inputs.errors:
            click.echo(f"error: {error}", err=True)
        if fix or not report.results:
            click.echo(summary(report), err=True)

    admissions = [checked.admission for checked in report.results]
    common.require_no_failures(admissions)
    if inputs.errors or (strict and inputs.skipped):
        raise SystemExit(Exit.FAILED)
    if any(not admission.allowed or (strict and admission.verdict.findings) for admission in admissions):
        raise SystemExit(Exit.DENIED)


@contextmanager
def printing(checker: Checker) -> Iterator[None]:
    """The notes come first. A report that cannot be written must not exit as a denial does."""
    for note in checker.notes():
        common.note(note)
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        # Or Python would flush what is left at its exit, and fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise SystemExit(Exit.FAILED) from None  # `head` has read enough
        common.fail(f"the output cannot be written: {error.strerror}")
