"""Reads update_certificate.pem, which says whose update bundles a station trusts."""

import re
from typing import NoReturn

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from aismixer.appliance import text
from aismixer.config.faults import ConfigError, Fault, Place

_BLOCK = re.compile(r"-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.DOTALL)


def read(data: bytes, name: str) -> bytes:
    """Return the certificates in plain PEM. There may be several, as while a key is replaced."""

    def refuse(message: str) -> NoReturn:
        raise ConfigError(Fault(Place(name), message))

    content = text.decode(data, name)
    if "PRIVATE KEY" in content:
        refuse("this holds a private key; delete it from the card, and use the certificate")
    bodies = _BLOCK.findall(content)
    if not bodies or len(bodies) != content.count("BEGIN CERTIFICATE"):
        refuse("it must hold a whole certificate, from BEGIN CERTIFICATE to END CERTIFICATE")
    try:
        return b"".join(map(_as_pem, bodies))
    except ValueError:
        refuse("the certificate is damaged; copy it again")


def _as_pem(body: str) -> bytes:
    pem = "\n".join(["-----BEGIN CERTIFICATE-----", *body.split(), "-----END CERTIFICATE-----\n"])
    return x509.load_pem_x509_certificate(pem.encode()).public_bytes(Encoding.PEM)
