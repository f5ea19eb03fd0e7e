"""What several commands share."""

import json
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from trainguard.engine import Admission
from trainguard.files.manifests import Manifest, read_inputs
from trainguard.findings import Finding
from trainguard.policy import Policy
from trainguard.resources.references import Fetch
from trainguard.text import printable

if TYPE_CHECKING:
    from trainguard.cluster.api import Api

# Unchecked, so that a bad path gets our own message and the other inputs are still read.
PATH = click.Path(path_type=Path, readable=False)
config_option = click.option("--config", type=PATH, metavar="FILE", help="The configuration that the webhook has.")
runtime_cluster_option = click.option(
    "--kubeconfig", type=PATH, metavar="FILE", help="Read runtimes that the inputs lack from this cluster."
)


class Exit(IntEnum):
    OK = 0
    DENIED = 1
    FAILED = 2


def output_option(*forms: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--output", "-o", type=click.Choice(forms), default=forms[0])


def fail(*causes: object) -> NoReturn:
    for line in "\n".join(map(str, causes)).split("\n"):
        click.echo(f"error: {printable(line)}", err=True)
    raise SystemExit(Exit.FAILED)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def policy_from(path: Path | None) -> Policy:
    if path is None:
        return Policy()
    from trainguard.config import ConfigError, load_policy

    try:
        return load_policy(path)
    except ConfigError as error:
        fail(error)


def connect(kubeconfig: Path | None, context: str | None = None, in_cluster: bool = False) -> "Api":
    from trainguard.cluster.api import Api, ClusterError

    try:
        return Api.in_cluster() if in_cluster else Api.from_kubeconfig(kubeconfig, context)
    except ClusterError as error:
        fail(error)


def cluster_runtimes(kubeconfig: Path | None) -> Fetch | None:
    if kubeconfig is None:
        return None
    from trainguard.cluster.objects import Objects

    return cache(Objects(connect(kubeconfig)).fetch)


def require_manifests(paths: Sequence[Path]) -> list[Manifest]:
    inputs = read_inputs(paths)
    if inputs.errors:
        fail(*inputs.errors)
    if not inputs.manifests:
        fail(f"no training object was found in {', '.join(map(str, paths))}")
    return inputs.manifests


def finding_json(finding: Finding) -> dict[str, Any]:
    return {"rule": finding.rule, "severity": finding.severity, "field": finding.field, "message": str(finding)}


def admission_json(admission: Admission, name: str) -> dict[str, Any]:
    return {
        "kind": admission.kind.name,
        "name": name,
        "allowed": admission.allowed,
        "patch": admission.patch,
        "findings": [finding_json(finding) for finding in admission.verdict.findings],
    }
