"""The certificate that new connections get. It is swapped while the server runs."""

import os
import ssl
import time
from pathlib import Path

from trainguard.logs import log
from trainguard.tls.issuing import parse_certificates


class CertificateError(Exception):
    pass


class ServingCertificate:
    def __init__(self) -> None:
        self.certificate_pem = b""
        self.expiry = 0.0
        # Whether API servers accept it, as far as this replica knows.
        self.is_trusted = False
        self._current = _new_context()
        self.listener = _new_context()
        # OpenSSL calls this for each handshake, with or without a server name.
        self.listener.sni_callback = self._choose_context

    @property
    def is_ready(self) -> bool:
        return self.is_trusted and time.time() < self.expiry

    def load_files(self, certificate: Path, key: Path, certificate_pem: bytes) -> None:
        # A context that has failed to load fails its handshakes too, so the live one is never reloaded.
        context = _new_context()
        try:
            context.load_cert_chain(certificate, key, password="")
            expiry = parse_certificates(certificate_pem)[0].not_valid_after_utc
        except (OSError, IndexError) as error:
            raise CertificateError(f"{certificate} and {key} are not a whole, matching PEM pair") from error
        self._current, self.certificate_pem, self.expiry = context, certificate_pem, expiry.timestamp()
        log("info", "certificate-loaded", expires=expiry)

    def load(self, certificate_pem: bytes, key_pem: bytes) -> None:
        """Load through a file in memory, since the root file system is read-only."""
        with open(os.memfd_create("tls"), "wb", buffering=0) as file:
            file.write(certificate_pem + key_pem)
            path = Path(f"/proc/self/fd/{file.fileno()}")
            self.load_files(path, path, certificate_pem)

    def _choose_context(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        connection.context = self._current


class CertificateFolder:
    """Follows tls.crt and tls.key, as the kubelet or a person replaces them."""

    def __init__(self, folder: Path, serving: ServingCertificate) -> None:
        self._paths = (folder / "tls.crt", folder / "tls.key")
        self._serving = serving
        self._loaded: list[bytes] = []

    def refresh(self) -> None:
        try:
            contents = [path.read_bytes() for path in self._paths]
        except OSError as error:
            raise CertificateError(f"{error.filename}: {error.strerror}") from None
        if contents != self._loaded:
            self._serving.load_files(*self._paths, contents[0])
            self._serving.is_trusted, self._loaded = True, contents


def _new_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    return context
