from pathlib import Path

import click

from trainguard.cli import common
from trainguard.cli.admitting import Admitter
from trainguard.cli.check_output import PRINTERS, Checked
from trainguard.cli.common import PATH, Exit
from trainguard.files.manifests import read_inputs


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@common.output_option(*PRINTERS)
@common.config_option
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@common.cluster_options
def check(
    paths: tuple[Path, ...],
    output: str,
    config: Path | None,
    strict: bool,
    kubeconfig: Path | None,
    context: str | None,
    namespace: str,
    rehearse: bool,
) -> None:
    """Give the verdict that a cluster would.

    A PATH is a file, a folder, or - for standard input. Exits with 1 on a denial, and with 2 if some input could
    not be checked.
    """
    policy, cluster = common.policy_from(config), common.cluster_if_given(kubeconfig, context, rehearse)
    inputs = read_inputs(paths)
    admitter = Admitter(inputs.manifests, policy, cluster, namespace)
    results = [Checked(manifest, admitter.admit(manifest)) for manifest in inputs.manifests]
    PRINTERS[output](results, inputs)

    common.require_no_failures(admission for _, admission in results)
    if inputs.errors:
        raise SystemExit(Exit.FAILED)
    if any(not admission.allowed or (strict and admission.verdict.findings) for _, admission in results):
        raise SystemExit(Exit.DENIED)
