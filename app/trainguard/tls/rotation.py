"""What the certificate Secret should hold next. It follows from what it holds now, so no leader is needed."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from trainguard.text import whole_number
from trainguard.tls.issuing import BACKDATE, KeyPair, issue_ca, issue_leaf, parse_certificates, to_pem

# How long earlier CAs stay trusted beside a new one. Replicas need seconds; the rest is for outages.
CA_OVERLAP = timedelta(hours=1)
KEYS = ("ca.crt", "ca.key", "tls.crt", "tls.key")
# In Unix seconds, how long earlier CAs stay beside one that is not new.
OVERLAP_KEY = "ca.overlap-until"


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
