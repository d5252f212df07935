"""TLS 1.3 between bare keys, with no certificate authority and no expiry.

TLS carries a key only in a certificate, so each end wraps its own in one. OpenSSL takes a client's
certificate only from an issuer that it trusts, so the hub makes up an issuer for each authorised
key, and the station names that issuer and signs for it. Certificates say nothing else that counts:
each end reads the peer's key from the handshake, and compares it with the one that it knows.
"""

import os
import ssl
from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding

from aismixer.udpsec import keys

# These span every time that a wrong clock can give.
_NOT_BEFORE, _NOT_AFTER = datetime(1960, 1, 1), datetime(9999, 12, 31)


def station_context(private_key: bytes) -> ssl.SSLContext:
    """It accepts any hub that proves a key, so the caller must check `peer_key`. This blocks."""
    context = _context(ssl.PROTOCOL_TLS_CLIENT, keys.parse_private(private_key))
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


class HubTls:
    """A hub's context, which takes a key only if it is, or was, authorised.

    A peer may also show no key at all, in order to join, so the caller must check `peer_key`.

    A connection keeps its context alive, and one with a thousand keys takes megabytes. So a context
    only gains keys, and is replaced once most of its keys have been revoked.
    """

    def __init__(self) -> None:
        self.context: ssl.SSLContext | None = None
        self._private_key = b""
        self._trusted: set[bytes] = set()

    def update(self, private_key: bytes, authorised: Iterable[bytes]) -> None:
        """This blocks. Raises OSError if the process has no file descriptor to spare."""
        own, wanted = keys.parse_private(private_key), set(authorised)
        context, trusted = self.context, self._trusted
        if not context or private_key != self._private_key or len(trusted - wanted) > len(wanted):
            context, trusted = _context(ssl.PROTOCOL_TLS_SERVER, own), set()
            context.verify_mode, context.num_tickets = ssl.CERT_OPTIONAL, 0
        for point in wanted - trusted:
            context.load_verify_locations(cadata=_certificate(point, own, is_issuer=True).decode())
        self.context, self._private_key, self._trusted = context, private_key, trusted | wanted


def peer_key(sock: ssl.SSLSocket) -> bytes | None:
    """The key that the peer has proved in the handshake, or None if it is not a P-256 key."""
    try:
        key = x509.load_der_x509_certificate(sock.getpeercert(True) or b"").public_key()
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        return None
    if isinstance(key, keys.PublicKey) and key.curve.name == "secp256r1":
        return keys.public_point(key)
    return None


def _context(protocol: ssl._SSLMethod, own: keys.PrivateKey) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    # `ssl` reads a key only from a file. This one is in memory, so no copy reaches a disk.
    with os.fdopen(os.memfd_create("key"), "wb") as file:
        file.write(_certificate(keys.public_point(own), own) + keys.private_pem(own))
        file.flush()
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context


def _certificate(point: bytes, signer: keys.PrivateKey, *, is_issuer: bool = False) -> bytes:
    issuer = _name(sha256(point).hexdigest()[:32])
    builder = x509.CertificateBuilder(
        issuer_name=issuer,
        subject_name=issuer if is_issuer else _name("aismixer"),
        public_key=keys.from_point(point),
        serial_number=1 if is_issuer else 2,
        not_valid_before=_NOT_BEFORE,
        not_valid_after=_NOT_AFTER,
    ).add_extension(x509.BasicConstraints(is_issuer, None), critical=True)
    return builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
