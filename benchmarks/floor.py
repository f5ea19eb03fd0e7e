"""The floor: an empty FastAPI route that only reads the body, under the webhook's own server settings."""

import argparse
from pathlib import Path

from fastapi import FastAPI, Response

from trainguard.tls.serving import CertificateFolder, ServingCertificate
from trainguard.webhook.server import listen, run_server


async def empty(request):
    await request.body()
    return Response(b"{}", media_type="application/json")


parser = argparse.ArgumentParser()
parser.add_argument("--cert-dir", type=Path)
parser.add_argument("--port", type=int)
options, _ = parser.parse_known_args()
certificate = ServingCertificate()
CertificateFolder(options.cert_dir, certificate).refresh()
app = FastAPI(openapi_url=None)
app.add_route("/validate", empty, ["POST"])
app.add_route("/readyz", empty, ["GET"])
run_server(app, listen("127.0.0.1", options.port), certificate.listener, drain_seconds=0)
