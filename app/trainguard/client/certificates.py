"""Keeping the certificate Secret, the two caBundles and this replica's leaf in agreement."""

import asyncio
import time
from base64 import b64decode, b64encode
from datetime import UTC, datetime
from typing import Any

from trainguard.client.api import Client, ClusterError
from trainguard.logs import log
from trainguard.tls.issuing import is_trusted, parse_certificates, renew, to_pem
from trainguard.tls.serving import ServingCertificate

NAME = "trainguard"
SECRET = "trainguard-tls"
_CONFIGURATIONS = [
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/{NAME}" for kind in ("mutating", "validating")
]
_TIMEOUT = 5.0
_LEAVING_SECONDS = 8
_CONFLICT = 409
_ATTEMPTS = 4  # three objects can each be lost to a rival once


class CertificateManager:
    def __init__(self, client: Client, namespace: str, serving: ServingCertificate) -> None:
        self._client, self._serving = client, serving
        self._secret_path = f"/api/v1/namespaces/{namespace}/secrets/{SECRET}"
        self._hosts = [f"{NAME}.{namespace}.svc"]
        self._trusted_last_time = b""
        self._missing_since: dict[Any, float] = {}
        # Lets /healthz answer before the API server does. Nothing trusts it, so the replica is not ready.
        placeholder = renew({}, [], self._hosts, datetime.now(UTC))
        serving.load(placeholder["tls.crt"], placeholder["tls.key"])

    async def reconcile(self) -> None:
        """One pass. If it raises, the replica goes on serving what it has."""
        for _ in range(_ATTEMPTS):
            try:
                return await self._reconcile()
            except ClusterError as error:
                # On a conflict another replica wrote first. Drop our keys, and read its.
                if error.status != _CONFLICT:
                    raise

    async def _reconcile(self) -> None:
        # Read before the Secret: a patch at these versions then cannot put back an older bundle.
        configurations = {path: await self._call("GET", path) for path in _CONFIGURATIONS}
        webhooks = [webhook for configuration in configurations.values() for webhook in _webhooks(configuration)]
        bundles = [_bundle(webhook) for webhook in webhooks]
        # An entry that an upgrade has just added, and that fails open, is no reason to take every replica out.
        needed = [_bundle(w) for w in webhooks if _bundle(w) or w.get("failurePolicy") != "Ignore"]
        self._serving.is_trusted = is_trusted(self._serving.certificate_pem, needed or bundles)
        data = await self._renew_secret(bundles)
        bundle = self._leaving(bundles, data["ca.crt"]) + data["ca.crt"]
        for path, configuration in configurations.items():
            await self._inject(path, configuration, bundle)

        leaf = data["tls.crt"]
        still_works = is_trusted(self._serving.certificate_pem, [data["ca.crt"]])
        # While the old leaf works, wait until every API server has had a whole pass to load the new CA.
        if leaf != self._serving.certificate_pem and (leaf == self._trusted_last_time or not still_works):
            self._serving.load(leaf, data["tls.key"])
        self._trusted_last_time = leaf
        self._serving.is_trusted = True

    def _leaving(self, bundles: list[bytes], kept: bytes) -> bytes:
        """The injected CAs that the Secret lacks, until a replica that still serves one has had time to say so."""
        now, stored = time.monotonic(), parse_certificates(kept)
        injected = (certificate for bundle in bundles for certificate in parse_certificates(bundle))
        self._missing_since = {ca: self._missing_since.get(ca, now) for ca in injected if ca not in stored}
        return to_pem([ca for ca, since in self._missing_since.items() if now - since < _LEAVING_SECONDS])

    async def _renew_secret(self, bundles: list[bytes]) -> dict[str, bytes]:
        secret = await self._read_secret()
        stored = {key: b64decode(value or "") for key, value in (secret.get("data") or {}).items()}
        data = renew(stored, bundles, self._hosts, datetime.now(UTC), self._serving.certificate_pem)
        if data != stored:
            # With the resourceVersion that was read, exactly one of several racing replicas wins.
            secret["data"] = {key: b64encode(value).decode() for key, value in data.items()}
            await self._call("PUT", self._secret_path, body=secret)
            log("info", "secret-written", changed=[key for key in data if data[key] != stored.get(key)])
        return data

    async def _read_secret(self) -> Any:
        try:
            return await self._call("GET", self._secret_path)
        except ClusterError as error:
            if not error.is_not_found:
                raise
        # Unlike a POST, an apply can be allowed for one name. It keeps any data that a rival has just written.
        empty = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET}}
        options = {"query": {"fieldManager": "trainguard-create"}, "content_type": "application/apply-patch+yaml"}
        return await self._call("PATCH", self._secret_path, body=empty, **options)

    async def _inject(self, path: str, configuration: Any, bundle: bytes) -> None:
        webhooks = _webhooks(configuration)
        if all(_bundle(webhook) == bundle for webhook in webhooks):
            return
        client_config = {"caBundle": b64encode(bundle).decode()}
        patch = {
            "metadata": {"resourceVersion": configuration["metadata"]["resourceVersion"]},
            "webhooks": [{"name": webhook["name"], "clientConfig": client_config} for webhook in webhooks],
        }
        await self._call("PATCH", path, body=patch, content_type="application/strategic-merge-patch+json")
        log("info", "bundle-injected", configuration=configuration["kind"])

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        deadline = asyncio.get_running_loop().time() + _TIMEOUT
        return (await self._client.send(method, path, deadline, pool="certificates", **options)).checked().json()


def _webhooks(configuration: Any) -> list[Any]:
    return list(configuration.get("webhooks", ()))


def _bundle(webhook: Any) -> bytes:
    return b64decode(webhook["clientConfig"].get("caBundle", ""))
