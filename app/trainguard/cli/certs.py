import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from trainguard.cli.common import PATH, fail

# Nothing renews these, so they last longer than managed ones.
_LIFETIME = timedelta(days=365)


@click.command()
@click.option("--cert-dir", default="certs", type=PATH, metavar="DIR", help="Where to write them.")
@click.option(
    "--host", "hosts", multiple=True, default=["localhost", "127.0.0.1"], metavar="NAME", help="May be repeated."
)
def certs(cert_dir: Path, hosts: tuple[str, ...]) -> None:
    """Write ca.crt, tls.crt and tls.key, valid for a year. The CA's key is not kept."""
    from trainguard.tls.issuing import issue_ca, issue_leaf

    now = datetime.now(UTC)
    ca = issue_ca(now)
    try:
        leaf = issue_leaf(ca, hosts, now, _LIFETIME)
    except ValueError as error:
        fail(f"--host: {error}")
    try:
        cert_dir.mkdir(parents=True, exist_ok=True)
        _write(cert_dir / "ca.crt", ca.certificate_pem, 0o644)
        _write(cert_dir / "tls.crt", leaf.certificate_pem, 0o644)
        _write(cert_dir / "tls.key", leaf.key_pem, 0o600)
    except OSError as error:
        fail(f"cannot write {error.filename}: {error.strerror}")
    click.echo(f"Wrote ca.crt, tls.crt and tls.key for {', '.join(hosts)} to {cert_dir}")


def _write(path: Path, content: bytes, mode: int) -> None:
    # A mode applies only to a new file.
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
