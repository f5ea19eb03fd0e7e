from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from trainguard.cli.check_output import Checked, print_github, print_results_json, print_text
from trainguard.cli.common import ConfigOption, Exit, RuntimeClusterOption, cluster_runtimes, policy_from
from trainguard.engine import admit
from trainguard.files.manifests import read_inputs
from trainguard.files.runtimes import InputRuntimes


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"


def check(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.", readable=False)
    ],
    output: Annotated[Output, typer.Option("--output", "-o")] = Output.TEXT,
    config: ConfigOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    kubeconfig: RuntimeClusterOption = None,
) -> None:
    """Give the verdict that a cluster would. Exits with 1 on a denial, and 2 if a file could not be checked."""
    policy, in_cluster = policy_from(config), cluster_runtimes(kubeconfig)
    inputs = read_inputs(paths)
    runtimes = InputRuntimes(inputs.manifests, in_cluster)
    results = [Checked(m, admit(m.kind, m.value, policy, runtimes.fetch_for(m))) for m in inputs.manifests]
    {Output.TEXT: print_text, Output.JSON: print_results_json, Output.GITHUB: print_github}[output](results, inputs)

    if inputs.errors:
        raise typer.Exit(Exit.FAILED)
    if any(not admission.allowed or (strict and admission.verdict.findings) for _, admission in results):
        raise typer.Exit(Exit.DENIED)
