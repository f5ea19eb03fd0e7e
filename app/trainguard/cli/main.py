import io
import sys

import click

from trainguard import __version__
from trainguard.cli import certs, check, config, plan, review, rules, scan, serve


@click.group(
    commands=[serve.serve, certs.certs, review.review, check.check, plan.plan, scan.scan, config.config, rules.rules],
    context_settings={"show_default": True, "max_content_width": 120},
)
@click.version_option(__version__, message="trainguard %(version)s")
def main() -> None:
    """An admission webhook for Kubeflow training resources, and the same checks for files."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' text may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
