from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from trainguard import __version__
from trainguard.cli.common import connect, fail, policy_from

_FILE_POLL_SECONDS = 1
_SECRET_POLL_SECONDS = 3


def _option(name: str, text: str, **settings: Any) -> Any:
    return typer.Option(f"--{name}", envvar=f"TRAINGUARD_{name.upper().replace('-', '_')}", help=text, **settings)


def serve(
    host: Annotated[str, _option("host", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, _option("port", "The HTTPS port.", min=0, max=65535)] = 8443,
    cert_dir: Annotated[
        Path | None, _option("cert-dir", "Holds tls.crt and tls.key.", metavar="DIR", show_default="certs")
    ] = None,
    config: Annotated[Path | None, _option("config", "The configuration file.", metavar="FILE")] = None,
    metrics_port: Annotated[
        int | None, _option("metrics-port", "Serve /metrics over plain HTTP here.", min=1, max=65535)
    ] = None,
    kubeconfig: Annotated[Path | None, _option("kubeconfig", "Use this cluster.", metavar="FILE")] = None,
    in_cluster: Annotated[bool, _option("in-cluster", "Use the pod's own cluster.")] = False,
    manage_certs: Annotated[bool, _option("manage-certs", "Issue, store and renew the certificates.")] = False,
    namespace: Annotated[str, _option("namespace", "Where the Service and Secret are.")] = "trainguard-system",
    drain_seconds: Annotated[int, _option("drain-seconds", "Keep serving this long after SIGTERM.", min=0)] = 5,
) -> None:
    """Run the webhook."""
    from prometheus_client import start_http_server

    from trainguard.logs import capture_library_logs, log
    from trainguard.tls.serving import CertificateError, CertificateFolder, ServingCertificate
    from trainguard.webhook import metrics, server, upkeep
    from trainguard.webhook.app import App
    from trainguard.webhook.handlers import Webhook

    if kubeconfig and in_cluster:
        fail("give --kubeconfig or --in-cluster, not both")
    if manage_certs and (cert_dir or not (kubeconfig or in_cluster)):
        fail("--manage-certs needs --kubeconfig or --in-cluster, and takes no --cert-dir")
    capture_library_logs()
    certificate = ServingCertificate()
    webhook = Webhook(policy_from(config))
    metrics.CERTIFICATE_EXPIRY.set_function(lambda: certificate.expiry)

    if kubeconfig or in_cluster:
        from trainguard.cluster.certificates import CertificateManager
        from trainguard.cluster.objects import Objects

        api = connect(kubeconfig, in_cluster=in_cluster)
        webhook.fetch = Objects(api).fetch_soon
    if manage_certs:
        renewal, period = CertificateManager(api, namespace, certificate).reconcile, _SECRET_POLL_SECONDS
    else:
        renewal, period = (CertificateFolder(cert_dir or Path("certs"), certificate).refresh, _FILE_POLL_SECONDS)
        try:
            renewal()
        except CertificateError as error:
            fail(f"{error}; `trainguard certs` makes a pair")

    try:
        listener = server.listen(host, port)
        if metrics_port:
            start_http_server(metrics_port, listener.getsockname()[0])
    except OSError as error:
        fail(f"cannot listen on {host} at {' and '.join(str(p) for p in (port, metrics_port) if p)}: {error.strerror}")
    upkeep.repeat("certificates", renewal, period)
    if config:
        upkeep.repeat("config", partial(upkeep.reload_policy, config, webhook), _FILE_POLL_SECONDS)
    log("info", "listening", host=host, port=listener.getsockname()[1], version=__version__)
    server.run_server(App(webhook, lambda: certificate.is_ready), listener, certificate.listener, drain_seconds)
