"""Generates, parses and formats P-256 keys.

Outside this package, a public key is passed around as its 33-byte compressed point.
"""

import base64

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

PrivateKey = ec.EllipticCurvePrivateKey
PublicKey = ec.EllipticCurvePublicKey
POINT_SIZE = 33


def generate() -> PrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def public_point(key: PrivateKey | PublicKey) -> bytes:
    """Return the public key as a compressed point."""
    public = key.public_key() if isinstance(key, PrivateKey) else key
    return public.public_bytes(Encoding.X962, PublicFormat.CompressedPoint)


def from_point(point: bytes) -> PublicKey:
    """Decode a compressed point. Raises ValueError if it is malformed or not on the curve."""
    if len(point) != POINT_SIZE:
        raise ValueError("not a compressed point")
    return PublicKey.from_encoded_point(ec.SECP256R1(), point)


def as_text(point: bytes) -> str:
    """Return the point in base64, which is the form that users see and copy."""
    return base64.b64encode(point).decode()


def public_pem(point: bytes) -> bytes:
    return from_point(point).public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def private_pem(key: PrivateKey) -> bytes:
    return key.private_bytes(
        Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )


def parse_private(pem: bytes) -> PrivateKey:
    """Parse a PEM key in SEC1 or PKCS#8 form. Raises ValueError with a reason for the user."""
    try:
        key = serialization.load_pem_private_key(pem.removeprefix(b"\xef\xbb\xbf"), None)
    except TypeError:
        raise ValueError("it has a passphrase, which a service cannot type") from None
    except (ValueError, UnsupportedAlgorithm):
        found = "a public key" if b"PUBLIC KEY" in pem else "not a private key in PEM form"
        raise ValueError(f"it is {found}") from None
    if not isinstance(key, PrivateKey) or not isinstance(key.curve, ec.SECP256R1):
        raise ValueError("it is not a P-256 key")
    return key


def parse_public(data: bytes) -> bytes:
    """Return the point of a PEM or base64 key. Raises ValueError with a reason for the user."""
    data = data.removeprefix(b"\xef\xbb\xbf").strip()
    if b"PRIVATE KEY" in data:
        raise ValueError("it is a private key, which must never leave its machine")
    try:
        if b"-----BEGIN" not in data:
            return public_point(from_point(base64.b64decode(data, validate=True)))
        key = serialization.load_pem_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("it is neither a PEM public key nor the 44 characters of one") from None
    if not isinstance(key, PublicKey) or not isinstance(key.curve, ec.SECP256R1):
        raise ValueError("it is not a P-256 key")
    return public_point(key)
