"""What the certificate Secret should hold next. It follows from what it holds now, so no leader is needed."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from trainguard.tls.issuing import BACKDATE, KeyPair, issue_ca, issue_leaf, parse_certificates, to_pem

# How long earlier CAs stay trusted beside a new one. Replicas need seconds; the rest is for outages.
CA_OVERLAP = timedelta(hours=1)
KEYS = ("ca.crt", "ca.key", "tls.crt", "tls.key")


def renew(data: Mapping[str, bytes], trusted: Sequence[bytes], hosts: Sequence[str], now: datetime) -> dict[str, bytes]:
    """The Secret's data, unchanged if all is well. `trusted` holds the bundles that API servers use now."""
    ca_pem, ca_key, leaf_pem, leaf_key = (data.get(key, b"") for key in KEYS)
    ca, leaf = KeyPair.parse(ca_pem, ca_key), KeyPair.parse(leaf_pem, leaf_key)
    bundle = parse_certificates(ca_pem)
    if ca is None or _is_due(ca.certificate, now) or not _issued(ca.certificate, ca.certificate):
        ca = issue_ca(now)
        # Running replicas may hold a leaf that the Secret has lost. Its CA is still in the configurations.
        earlier = [*bundle, *(certificate for pem in trusted for certificate in parse_certificates(pem))]
        bundle = [*dict.fromkeys(earlier), ca.certificate]
    elif now > ca.certificate.not_valid_before_utc + BACKDATE + CA_OVERLAP:
        bundle = [ca.certificate]
    if leaf is None or _is_due(leaf.certificate, now) or not _serves(leaf.certificate, ca.certificate, hosts):
        leaf = issue_leaf(ca, hosts, now)
    return dict(zip(KEYS, (to_pem(bundle), ca.key_pem, leaf.certificate_pem, leaf.key_pem), strict=True))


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
