import gc
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import click

from trainguard.cli import common
from trainguard.cli.admitting import COMPANION_KINDS, Admitter
from trainguard.cli.check.as_json import print_json
from trainguard.cli.check.as_sarif import print_sarif
from trainguard.cli.check.as_text import print_github, print_text
from trainguard.cli.check.report import Checked, Report
from trainguard.cli.common import PATH, Exit
from trainguard.files.discovery.walking import find_files
from trainguard.files.manifests import Manifest, read_files
from trainguard.files.runtimes import InputRuntimes
from trainguard.reports.progress import Progress
from trainguard.resources.kinds import RUNTIMES, TRAIN_JOB

_PRINTERS = {"text": print_text, "json": print_json, "github": print_github, "sarif": print_sarif}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@click.option("--fix", is_flag=True, help="Correct in place what has one right answer.")
@click.option("--diff", is_flag=True, help="Print those corrections as a patch, and write nothing.")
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
    policy = common.policy_from(config, cluster)
    progress = Progress()
    files = find_files(paths, exclude, are_named=not changed)
    inputs = read_files(progress.through("Reading files", files), COMPANION_KINDS if cluster else ())
    admitter = Admitter((), policy, cluster, namespace)
    admitter.expect(inputs.companions)
    unchanged = _other_runtimes(inputs.manifests, exclude) if changed else []
    admitter.runtimes = InputRuntimes(inputs.manifests, unchanged)
    results = [Checked(m, admitter.check(m)) for m in progress.through("Checking objects", inputs.manifests)]
    # Standard output may be taken by a patch, or by the fixed text of standard input.
    report = Report(inputs, results, strict, has_own_stream=not (diff or (fix and inputs.piped is not None)))

    if fix or diff or any(finding.fix for checked in results for finding in checked.admission.verdict.findings):
        from trainguard.cli.check.fixes import Fixes

        fixes = Fixes(report, admitter, unchanged, progress)
        if fix:
            fixes.write()
        elif diff:
            fixes.print_diff()
        elif output != "json":
            fixes.mark_fixable()
        fixes.respell()
    with redirect_stdout(sys.stdout if report.has_own_stream else sys.stderr):
        _PRINTERS[output](report)

    admissions = [checked.admission for checked in report.results]
    common.require_no_failures(admissions)
    if inputs.errors or (strict and inputs.skipped):
        raise SystemExit(Exit.FAILED)
    if any(not admission.allowed or (strict and admission.verdict.findings) for admission in admissions):
        raise SystemExit(Exit.DENIED)


def _other_runtimes(manifests: Sequence[Manifest], exclude: Sequence[str]) -> list[Manifest]:
    """Those in the files below the working folder that were not given. What is wrong with these is not told."""
    if not any(manifest.kind is TRAIN_JOB for manifest in manifests):
        return []
    given = {path.resolve() for path in {manifest.source.path for manifest in manifests}}
    others = read_files(file for file in find_files([Path()], exclude) if file.path.resolve() not in given)
    return [manifest for manifest in others.manifests if manifest.kind in RUNTIMES]
