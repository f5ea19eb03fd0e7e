from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

import click

from trainguard import __version__
from trainguard.cli.common import PATH, connect, fail

_FILE_POLL_SECONDS = 1
_SECRET_POLL_SECONDS = 3
_PORT = click.IntRange(0, 65535)
_option = partial(click.option, show_envvar=True)


@click.command(context_settings={"auto_envvar_prefix": "TRAINGUARD"})
@_option("--host", default="127.0.0.1", help="The address to listen on.")
@_option("--port", default=8443, type=_PORT, help="The HTTPS port.")
@_option("--cert-dir", type=PATH, metavar="DIR", help="Holds tls.crt and tls.key; certs unless given.")
@_option("--config", type=PATH, metavar="FILE", help="The configuration file.")
@_option("--config-optional", is_flag=True, help="Use the defaults while that file does not exist.")
@_option("--mode", type=click.Choice(["enforce", "audit"]), help="Replace the file's top-level mode.")
@_option("--metrics-port", type=_PORT, help="Serve /metrics over plain HTTP here.")
@_option("--kubeconfig", type=PATH, metavar="FILE", help="Use this cluster.")
@_option("--in-cluster", is_flag=True, help="Use the pod's own cluster.")
@_option("--manage-certs", is_flag=True, help="Issue, store and renew the certificates.")
@_option("--namespace", default="trainguard-system", help="Where the Service and Secret are.")
@_option("--drain-seconds", default=5, type=click.IntRange(0), help="Keep serving this long after SIGTERM.")
def serve(
    host: str,
    port: int,
    cert_dir: Path | None,
    config: Path | None,
    config_optional: bool,
    mode: str | None,
    metrics_port: int | None,
    kubeconfig: Path | None,
    in_cluster: bool,
    manage_certs: bool,
    namespace: str,
    drain_seconds: int,
) -> None:
    """Run the webhook."""
    from asyncio import to_thread

    from prometheus_client import start_http_server

    from trainguard.config import ConfigError
    from trainguard.logs import capture_library_logs, log
    from trainguard.tls.serving import CertificateError, CertificateFolder, ServingCertificate
    from trainguard.webhook import reporting, server
    from trainguard.webhook.app import create_app
    from trainguard.webhook.config_file import ConfigFile, log_notes
    from trainguard.webhook.handlers import Webhook

    if kubeconfig and in_cluster:
        fail("give --kubeconfig or --in-cluster, not both")
    if manage_certs and (cert_dir or not (kubeconfig or in_cluster)):
        fail("--manage-certs needs --kubeconfig or --in-cluster, and takes no --cert-dir")
    capture_library_logs()
    certificate = ServingCertificate()
    config_file = ConfigFile(config, mode, config_optional)
    try:
        webhook = Webhook(config_file.load())
    except ConfigError as error:
        fail(error)
    reporting.CERTIFICATE_EXPIRY.set_function(lambda: certificate.expiry)

    if kubeconfig or in_cluster:
        from trainguard.client.certificates import CertificateManager
        from trainguard.webhook.cluster import ClusterSources, Events

        api = connect(kubeconfig, in_cluster=in_cluster)
        webhook.cluster = ClusterSources(api, namespace, lambda: webhook.policy)
        webhook.events = Events(api)
    renewal: Callable[[], Awaitable[None]]
    if manage_certs:
        renewal, period = CertificateManager(api, namespace, certificate).reconcile, _SECRET_POLL_SECONDS
    else:
        folder = CertificateFolder(cert_dir or Path("certs"), certificate)
        renewal, period = partial(to_thread, folder.refresh), _FILE_POLL_SECONDS
        try:
            folder.refresh()
        except CertificateError as error:
            fail(f"{error}; `trainguard certs` makes a pair")

    try:
        listener = server.listen(host, port)
        if metrics_port:
            start_http_server(metrics_port, listener.getsockname()[0])
    except OSError as error:
        fail(f"cannot listen on {host} at {' and '.join(str(p) for p in (port, metrics_port) if p)}: {error.strerror}")
    work: list[Callable[[], Coroutine[Any, Any, None]]] = [partial(server.repeat, "certificates", renewal, period)]
    if config:
        work.append(
            partial(server.repeat, "config", partial(to_thread, config_file.reload, webhook), _FILE_POLL_SECONDS)
        )
    if webhook.cluster:
        work.append(webhook.cluster.run)
    log_notes(webhook.policy)
    log("info", "listening", host=host, port=listener.getsockname()[1], version=__version__)
    server.run_server(
        create_app(webhook, lambda: certificate.is_ready, work), listener, certificate.listener, drain_seconds
    )
