"""Making a CA and a leaf. What the Secret should hold next follows from what it holds now, so no leader is needed."""

import ipaddress
import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from trainguard.text import whole_number

CA_LIFETIME = timedelta(days=5 * 365)
LEAF_LIFETIME = timedelta(days=90)
# An API server whose clock is behind would refuse a certificate from its future.
BACKDATE = timedelta(hours=1)
# How long earlier CAs stay trusted beside a new one. Replicas need seconds; the rest is for outages.
CA_OVERLAP = timedelta(hours=1)
KEYS = ("ca.crt", "ca.key", "tls.crt", "tls.key")
# In Unix seconds, how long earlier CAs stay beside one that is not new.
OVERLAP_KEY = "ca.overlap-until"


class KeyPair(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def certificate_pem(self) -> bytes:
        return to_pem([self.certificate])

    @property
    def key_pem(self) -> bytes:
        return self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )

    @staticmethod
    def parse(certificate_pem: bytes, key_pem: bytes) -> "KeyPair | None":
        """The key with whichever certificate is its own, or None if there is no such pair."""
        try:
            key = serialization.load_pem_private_key(key_pem, None)
            own = [c for c in parse_certificates(certificate_pem) if c.public_key() == key.public_key()]
        except (ValueError, TypeError, UnsupportedAlgorithm):
            return None
        return KeyPair(own[0], key) if own and isinstance(key, ec.EllipticCurvePrivateKey) else None


def parse_certificates(pem: bytes) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem)
    except (ValueError, x509.InvalidVersion):
        return []


def to_pem(certificates: Sequence[x509.Certificate]) -> bytes:
    return b"".join(certificate.public_bytes(serialization.Encoding.PEM) for certificate in certificates)


def issue_ca(now: datetime) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    # While two CAs overlap, OpenSSL tells them apart by name.
    name = _name(f"trainguard-ca-{secrets.token_hex(4)}")
    usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)  # certificates and CRLs
    builder = (
        _builder(name, key, now, now + CA_LIFETIME)
        .issuer_name(name)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(usage, critical=True)
    )
    return KeyPair(builder.sign(key, hashes.SHA256()), key)


def issue_leaf(ca: KeyPair, hosts: Sequence[str], now: datetime, lifetime: timedelta = LEAF_LIFETIME) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    builder = (
        _builder(_name("trainguard"), key, now, min(now + lifetime, ca.certificate.not_valid_after_utc))
        .issuer_name(ca.certificate.subject)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName([_alternative_name(host) for host in hosts]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca.key.public_key()), critical=False)
    )
    return KeyPair(builder.sign(ca.key, hashes.SHA256()), key)


def _builder(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, now: datetime, end: datetime
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - BACKDATE)
        .not_valid_after(end)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def renew(
    data: Mapping[str, bytes], trusted: Sequence[bytes], hosts: Sequence[str], now: datetime, served: bytes = b""
) -> dict[str, bytes]:
    """The Secret's data, unchanged if all is well.

    `trusted` holds the bundles that API servers use now, and `served` is this replica's leaf.
    """
    ca_pem, ca_key, leaf_pem, leaf_key = (data.get(key, b"") for key in KEYS)
    ca, leaf = KeyPair.parse(ca_pem, ca_key), KeyPair.parse(leaf_pem, leaf_key)
    bundle = parse_certificates(ca_pem)
    injected = list(dict.fromkeys(certificate for pem in trusted for certificate in parse_certificates(pem)))
    overlap_end = whole_number(data.get(OVERLAP_KEY, b"").decode("latin-1")) or 0
    if ca is None or _is_due(ca.certificate, now) or not _issued(ca.certificate, ca.certificate):
        ca = issue_ca(now)
        # Running replicas may hold a leaf that the Secret has lost. Its CA is still in the configurations.
        bundle = [*dict.fromkeys([*bundle, *injected]), ca.certificate]
    elif now > ca.certificate.not_valid_before_utc + BACKDATE + CA_OVERLAP and now.timestamp() > overlap_end:
        bundle = [ca.certificate]
    # The Secret was replaced by another sound one, as by restoring a backup.
    in_use = [c for own in parse_certificates(served) for c in injected if _issued(c, own)]
    if lost := [certificate for certificate in in_use if certificate not in bundle]:
        bundle, overlap_end = [*lost, *bundle], int((now + CA_OVERLAP).timestamp())
    if leaf is None or _is_due(leaf.certificate, now) or not _serves(leaf.certificate, ca.certificate, hosts):
        leaf = issue_leaf(ca, hosts, now)

    renewed = {key: value for key, value in data.items() if key != OVERLAP_KEY}
    renewed |= zip(KEYS, (to_pem(bundle), ca.key_pem, leaf.certificate_pem, leaf.key_pem), strict=True)
    return renewed | ({OVERLAP_KEY: b"%d" % overlap_end} if now.timestamp() <= overlap_end else {})


def is_trusted(leaf_pem: bytes, bundles: Sequence[bytes]) -> bool:
    """Whether each of the bundles has the leaf's CA."""
    leaf = parse_certificates(leaf_pem)[0]
    return all(any(_issued(ca, leaf) for ca in parse_certificates(bundle)) for bundle in bundles)


def _is_due(certificate: x509.Certificate, now: datetime) -> bool:
    """With a third of its life left, a failure to renew has weeks in which to be noticed."""
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    return not start <= now < end - (end - start) / 3


def _issued(ca: x509.Certificate, certificate: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(ca)
        return ca.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    except (ValueError, TypeError, InvalidSignature, x509.ExtensionNotFound):
        return False


def _serves(leaf: x509.Certificate, ca: x509.Certificate, hosts: Sequence[str]) -> bool:
    names = [e.value for e in leaf.extensions if isinstance(e.value, x509.SubjectAlternativeName)]
    return _issued(ca, leaf) and any(set(hosts) <= set(n.get_values_for_type(x509.DNSName)) for n in names)
