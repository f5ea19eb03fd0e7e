from pathlib import Path

import click

from trainguard.cli.check_output import PRINTERS, Checked
from trainguard.cli.common import (
    PATH,
    Exit,
    cluster_runtimes,
    config_option,
    output_option,
    policy_from,
    runtime_cluster_option,
)
from trainguard.engine import admit
from trainguard.files.manifests import read_inputs
from trainguard.files.runtimes import InputRuntimes


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@output_option(*PRINTERS)
@config_option
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@runtime_cluster_option
def check(paths: tuple[Path, ...], output: str, config: Path | None, strict: bool, kubeconfig: Path | None) -> None:
    """Give the verdict that a cluster would.

    A PATH is a file, a folder, or - for standard input. Exits with 1 on a denial, and with 2 if some input could
    not be checked.
    """
    policy, in_cluster = policy_from(config), cluster_runtimes(kubeconfig)
    inputs = read_inputs(paths)
    runtimes = InputRuntimes(inputs.manifests, in_cluster)
    results = [Checked(m, admit(m.kind, m.value, policy, runtimes.fetch_for(m))) for m in inputs.manifests]
    PRINTERS[output](results, inputs)

    if inputs.errors:
        raise SystemExit(Exit.FAILED)
    if any(not admission.allowed or (strict and admission.verdict.findings) for _, admission in results):
        raise SystemExit(Exit.DENIED)
