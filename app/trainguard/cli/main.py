import io
import sys

import click

from trainguard import __version__
from trainguard.cli import certs, check, config, plan, review, rules, scan, serve, why

_KUBECTL_OPTIONS = ("-n", "--namespace", "--context", "--kubeconfig", "-o", "--output")
_KUBECTL_SWITCHES = ("-A", "--all-namespaces")


class _Commands(click.Group):
    """As in kubectl, its flags may stand before the command too, and `-n=team` is `-n team`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = [word.replace("=", "", 1) if word.startswith(("-n=", "-o=")) else word for word in args]
        count = 0
        while count < len(args) and args[count].startswith(_KUBECTL_OPTIONS + _KUBECTL_SWITCHES):
            count += 2 if args[count] in _KUBECTL_OPTIONS else 1
        if count < len(args) and args[count] in self.commands:
            args = [args[count], *args[:count], *args[count + 1 :]]
        return super().parse_args(ctx, args)


@click.group(
    cls=_Commands,
    commands=[
        serve.serve,
        certs.certs,
        review.review,
        check.check,
        plan.plan,
        why.why,
        scan.scan,
        config.config,
        rules.rules,
    ],
    context_settings={"show_default": True, "max_content_width": 120},
)
@click.version_option(__version__, message="trainguard %(version)s")
def main() -> None:
    """An admission webhook for Kubeflow training resources, and the same checks for files."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' text may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")


def kubectl_plugin() -> None:
    main(prog_name="kubectl trainguard")
