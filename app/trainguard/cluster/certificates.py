"""Keeping the certificate Secret, the two caBundles and this replica's leaf in agreement."""

from base64 import b64decode, b64encode
from datetime import UTC, datetime
from typing import Any

from trainguard.cluster.api import Api, ClusterError
from trainguard.logs import log
from trainguard.tls.rotation import is_trusted, renew
from trainguard.tls.serving import ServingCertificate

NAME = "trainguard"
SECRET = "trainguard-tls"
_CONFIGURATIONS = [
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/{NAME}" for kind in ("mutating", "validating")
]
_TIMEOUT = 5.0
_CONFLICT = 409
_ATTEMPTS = 4  # three objects can each be lost to a rival once


class CertificateManager:
    def __init__(self, api: Api, namespace: str, serving: ServingCertificate) -> None:
        self._api, self._serving = api, serving
        self._secret_path = f"/api/v1/namespaces/{namespace}/secrets/{SECRET}"
        self._hosts = [f"{NAME}.{namespace}.svc"]
        self._trusted_last_time = b""
        # Lets /healthz answer before the API server does. Nothing trusts it, so the replica is not ready.
        placeholder = renew({}, [], self._hosts, datetime.now(UTC))
        serving.load(placeholder["tls.crt"], placeholder["tls.key"])

    def reconcile(self) -> None:
        """One pass. If it raises, the replica goes on serving what it has."""
        for _ in range(_ATTEMPTS):
            try:
                return self._reconcile()
            except ClusterError as error:
                # On a conflict another replica wrote first. Drop our keys, and read its.
                if error.status != _CONFLICT:
                    raise

    def _reconcile(self) -> None:
        # Read before the Secret: a patch at these versions then cannot put back an older bundle.
        configurations = {path: self._api.json("GET", path, _TIMEOUT) for path in _CONFIGURATIONS}
        bundles = [b64decode(bundle) for config in configurations.values() for bundle in _bundles(config)]
        self._serving.is_trusted = is_trusted(self._serving.certificate_pem, bundles)
        data = self._renew_secret(bundles)
        for path, configuration in configurations.items():
            self._inject(path, configuration, b64encode(data["ca.crt"]).decode())

        leaf = data["tls.crt"]
        still_works = is_trusted(self._serving.certificate_pem, [data["ca.crt"]])
        # While the old leaf works, wait until every API server has had a whole pass to load the new CA.
        if leaf != self._serving.certificate_pem and (leaf == self._trusted_last_time or not still_works):
            self._serving.load(leaf, data["tls.key"])
        self._trusted_last_time = leaf
        self._serving.is_trusted = True

    def _renew_secret(self, bundles: list[bytes]) -> dict[str, bytes]:
        secret = self._read_secret()
        stored = {key: b64decode(value or "") for key, value in (secret.get("data") or {}).items()}
        data = stored | renew(stored, bundles, self._hosts, datetime.now(UTC))
        if data != stored:
            # With the resourceVersion that was read, exactly one of several racing replicas wins.
            secret["data"] = {key: b64encode(value).decode() for key, value in data.items()}
            self._api.request("PUT", self._secret_path, _TIMEOUT, body=secret)
            log("info", "secret-written", changed=[key for key in data if data[key] != stored.get(key)])
        return data

    def _read_secret(self) -> Any:
        try:
            return self._api.json("GET", self._secret_path, _TIMEOUT)
        except ClusterError as error:
            if error.status != 404:
                raise
        # Unlike a POST, an apply can be allowed for one name. It keeps any data that a rival has just written.
        empty = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET}}
        options = {"query": {"fieldManager": "trainguard-create"}, "content_type": "application/apply-patch+yaml"}
        return self._api.json("PATCH", self._secret_path, _TIMEOUT, body=empty, **options)

    def _inject(self, path: str, configuration: Any, bundle: str) -> None:
        if all(current == bundle for current in _bundles(configuration)):
            return
        patch = {
            "metadata": {"resourceVersion": configuration["metadata"]["resourceVersion"]},
            "webhooks": [{"name": w["name"], "clientConfig": {"caBundle": bundle}} for w in configuration["webhooks"]],
        }
        self._api.request("PATCH", path, _TIMEOUT, body=patch, content_type="application/strategic-merge-patch+json")
        log("info", "bundle-injected", configuration=configuration["kind"])


def _bundles(configuration: Any) -> list[str]:
    return [webhook["clientConfig"].get("caBundle", "") for webhook in configuration.get("webhooks", [])]
