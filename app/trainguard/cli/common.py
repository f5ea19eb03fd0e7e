"""What several commands share."""

import json
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from trainguard.engine import Admission
from trainguard.files.manifests import Manifest, read_inputs
from trainguard.policy import Policy
from trainguard.text import printable

if TYPE_CHECKING:
    from trainguard.cli.cluster_access import ClusterAccess
    from trainguard.client.api import Client

# Unchecked, so that a bad path gets our own message and the other inputs are still read.
PATH = click.Path(path_type=Path, readable=False)
config_option = click.option(
    "--config", type=PATH, metavar="FILE", help="The policy. With a cluster, the one installed there unless given."
)
rehearse_option = click.option(
    "--rehearse", is_flag=True, help="Also create each pod in a dry run, with your own rights."
)


def cluster_options(command: Callable[..., None]) -> Callable[..., None]:
    """For commands that contact a cluster only when told to."""
    for option in (
        rehearse_option,
        click.option("--namespace", "-n", default="", help="For objects that name none. The context's unless given."),
        click.option("--context", metavar="NAME", help="Judge against this context of the kubeconfig."),
        click.option("--kubeconfig", type=PATH, metavar="FILE", help="Judge against this cluster."),
    ):
        command = option(command)
    return command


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


def note(message: str) -> None:
    click.echo(f"note: {printable(message)}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def policy_from(path: Path | None, cluster: "ClusterAccess | None" = None) -> Policy:
    """The file's, or else the one that the cluster runs, or else the defaults."""
    if path is None:
        return _installed_policy(cluster) if cluster else Policy()
    from trainguard.config import ConfigError, load_policy

    try:
        return load_policy(path)
    except ConfigError as error:
        fail(error)


def _installed_policy(cluster: "ClusterAccess") -> Policy:
    from trainguard.cli.cluster_access import installed_policy

    policy, origin = cluster.run(installed_policy(cluster.api))
    note(origin)
    return policy


def connect(kubeconfig: Path | None, context: str | None = None, in_cluster: bool = False) -> "Client":
    from trainguard.client.api import Client, ClusterError

    try:
        return Client.in_cluster() if in_cluster else Client.from_kubeconfig(kubeconfig, context)
    except ClusterError as error:
        fail(error)


def open_cluster(kubeconfig: Path | None, context: str | None, rehearse: bool) -> "ClusterAccess":
    from trainguard.cli.cluster_access import ClusterAccess

    return ClusterAccess(connect(kubeconfig, context), rehearse)


def cluster_if_given(kubeconfig: Path | None, context: str | None, rehearse: bool) -> "ClusterAccess | None":
    if kubeconfig or context:
        return open_cluster(kubeconfig, context, rehearse)
    if rehearse:
        fail("--rehearse needs a cluster; give --kubeconfig or --context")
    return None


def require_no_failures(admissions: Iterable[Admission]) -> None:
    """A rule or mutation that crashed has checked nothing, so the command must not pass."""
    crashed = {rule: error for admission in admissions for rule, error in admission.verdict.failures}
    if crashed:
        fail(*(f"{rule} could not run, because of a bug in it: {error!r}" for rule, error in crashed.items()))


def require_manifests(paths: Sequence[Path]) -> list[Manifest]:
    inputs = read_inputs(paths)
    if inputs.errors:
        fail(*inputs.errors)
    if not inputs.manifests:
        fail(f"no training object was found in {', '.join(map(str, paths))}")
    return inputs.manifests
