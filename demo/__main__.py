"""Start the sandbox, apply the examples, and stay up for whoever is at the terminal."""

import os
import select
import shlex
import signal
import sys

import click

from demo.sandbox import DESCRIPTION, TEAM, sandbox
from harness.apiserver import TOOLS
from harness.deploying import shell, shell_variables
from harness.evidence import documents_of
from harness.paths import ROOT, find_tool
from harness.processes import wait_for
from harness.staging import Stage

EXAMPLES = [
    "demo/runtime",
    "demo/sound",
    "zero-replicas",
    "node-container",
    "demo/standalone",
    "demo/host-path",
    "demo/over-quota",
    "demo/too-large",
]
EVENTS = "kubectl get events --no-headers -o custom-columns=:involvedObject.name,:message"
_AUDIT = """kubectl -n trainguard-system patch configmap trainguard -p '{"data":{"config.yaml":"mode: audit"}}'"""
NEXT = {
    "kubectl get tfjob mnist -o yaml": "what was stored, without its Chief",
    "kubectl apply --dry-run=server -f examples/termination-policy.yaml": "or a job of your own",
    "kubectl logs bert-master-0": "an echo of the fault that `why` found",
    "trainguard scan": "the stored jobs, and what the rules say of them",
    "trainguard plan examples/demo/runtime.yaml examples/demo/sound.yaml": "the pods and processes of a job",
    "trainguard check examples/demo --kubeconfig $KUBECONFIG -n team --rehearse": "the same verdicts, on files",
    _AUDIT: "audit mode",
}
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main():
    if sys.platform != "linux":
        sys.exit("The demo needs Linux. `make run` and `trainguard check examples/` work anywhere.")
    if missing := [tool for tool in TOOLS if not find_tool(tool)]:
        sys.exit(
            f"The demo cannot find {', '.join(missing)}.\n"
            "Install micromamba, mamba or conda, and `make demo` fetches them from conda-forge into .tools/.\n"
            "Or set KUBEBUILDER_ASSETS to a folder that has them."
        )
    for number in _SIGNALS:
        signal.signal(number, _leave)
    click.echo("Starting a real Kubernetes API server on loopback...")
    with sandbox() as (installation, replica), Stage(installation.cluster) as stage:
        click.echo(DESCRIPTION)
        _tour(installation.cluster, stage)
        _suggest(installation.cluster, replica)
        if sys.stdin.isatty() and sys.stdout.isatty():
            click.secho("\nPress Enter or Ctrl-C to stop the cluster and remove its files.", bold=True)
            while not select.select([sys.stdin], [], [], 1)[0]:
                installation.mount_config()
            sys.stdin.readline()
        else:
            click.echo("\nThis is not a terminal, so the cluster stops now. On one, it stays up for those commands.")
        _ignore_signals()


def _tour(cluster, stage):
    for name in EXAMPLES:
        path = f"examples/{name}.yaml"
        _show(cluster, (ROOT / path).read_text().partition("\n")[0], f"kubectl apply -f {path}")
    wait_for(lambda: "too-large" in shell(cluster, EVENTS).stdout)
    _show(cluster, "# Warnings are Events too, for those who submit from an SDK or a pipeline.", EVENTS)
    stage.load(documents_of(ROOT / "examples" / "evidence" / "crash.yaml"), TEAM)
    _show(
        cluster, "# A job has failed, and every pod shows an error. These pods and logs are staged.", "kubectl get pods"
    )
    _show(cluster, "# Where did it begin?", "kubectl trainguard why bert")


def _show(cluster, comment, command):
    click.secho(f"\n{comment}", dim=True)
    click.secho(f"$ {command}", bold=True)
    click.echo(shell(cluster, f"{command} 2>&1", check=False).stdout, nl=False)


def _suggest(cluster, replica):
    script = cluster.folder / "env"
    script.write_text("".join(f"export {k}={shlex.quote(v)}\n" for k, v in shell_variables(cluster).items()))
    click.secho(f"\nTo try next, in another terminal in {os.getcwd()}:", bold=True)
    commands = {f". {shlex.quote(str(script))}": "points kubectl and trainguard at this cluster", **NEXT}
    for command, purpose in (commands | {f"tail {shlex.quote(str(replica.log))}": "the webhook's log"}).items():
        click.echo(f"  {command}" + click.style(f"  # {purpose}", dim=True))


def _leave(number, _):
    _ignore_signals()
    sys.exit(0 if number == signal.SIGINT else 128 + number)


def _ignore_signals():
    """So that a second Ctrl-C cannot cut the cleaning short."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)


main()
