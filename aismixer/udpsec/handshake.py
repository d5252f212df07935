"""The handshake's digests, signatures and traffic keys."""

import hashlib
from secrets import token_bytes
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from aismixer.health.drops import Drop
from aismixer.udpsec import keys
from aismixer.udpsec.keys import PrivateKey, PublicKey
from aismixer.udpsec.wire import RANDOM_SIZE, ClientHello, Refused, ServerHello

_DOMAIN = b"AISMIXER-UDPSEC-ECDHE"
CURVE_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


class Secrets(NamedTuple):
    """The ephemeral key and the random bytes that one side generates for each handshake."""

    ephemeral: PrivateKey
    random: bytes

    @classmethod
    def draw(cls) -> "Secrets":
        """Generate new secrets."""
        return cls(keys.generate(), token_bytes(RANDOM_SIZE))


class TrafficKeys(NamedTuple):
    """A session's two ciphers, one for each direction."""

    to_hub: AESGCM
    to_station: AESGCM


def _length_prefixed(*parts: bytes) -> bytes:
    """Join the protocol's label and the parts, each preceded by its length in four bytes."""
    return b"".join(len(part).to_bytes(4, "big") + part for part in (_DOMAIN, *parts))


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(_length_prefixed(*parts)).digest()


def _signed_fields(hello: ClientHello) -> tuple[bytes, ...]:
    return hello.station.encode(), hello.timestamp.to_bytes(8, "big"), hello.random, hello.ephemeral


def client_digest(hello: ClientHello) -> bytes:
    """Return the digest that the station signs in its hello."""
    return _digest(b"CLIENT-AUTH", *_signed_fields(hello))


def server_digest(hello: ClientHello, answer: ServerHello) -> bytes:
    """Return the digest that the hub signs in its answer, which covers the station's hello too."""
    return _digest(
        b"SERVER-AUTH", *_signed_fields(hello), hello.signature, answer.random, answer.ephemeral
    )


def transcript(hello: ClientHello, answer: ServerHello) -> bytes:
    """Return the digest of both handshake messages, which is the salt for the traffic keys."""
    return _digest(b"SESSION-TRANSCRIPT", *_signed_fields(hello), hello.signature, *answer)


def build_handshake_replay_key(client_auth_digest: bytes, client_signature: bytes) -> bytes:
    """Return the value by which the hub recognises a hello that it has seen before."""
    return _digest(b"HANDSHAKE-REPLAY", client_auth_digest, client_signature)


def sign(key: PrivateKey, digest: bytes) -> bytes:
    """Sign a SHA-256 digest with ECDSA, in the low-S form that `is_valid_signature` requires."""
    signature = key.sign(digest, ec.ECDSA(utils.Prehashed(hashes.SHA256())))
    r, s = utils.decode_dss_signature(signature)
    return utils.encode_dss_signature(r, min(s, CURVE_ORDER - s))


def is_valid_signature(key: PublicKey, digest: bytes, signature: bytes) -> bool:
    """Return whether `signature` is valid, and is in canonical DER form with a low S.

    Anyone can turn a valid signature (r, s) into a second one, (r, n - s). Accepting both would let
    a replayed hello pass as a new one.
    """
    try:
        r, s = utils.decode_dss_signature(signature)
        if s > CURVE_ORDER // 2 or utils.encode_dss_signature(r, s) != signature:
            return False
        key.verify(signature, digest, ec.ECDSA(utils.Prehashed(hashes.SHA256())))
    except (ValueError, InvalidSignature):
        return False
    return True


def make_hello(station: str, timestamp: int, identity: PrivateKey, own: Secrets) -> ClientHello:
    """Build the station's hello, signed with its identity key."""
    hello = ClientHello(station, timestamp, own.random, keys.public_point(own.ephemeral))
    return hello._replace(signature=sign(identity, client_digest(hello)))


def make_answer(hello: ClientHello, identity: PrivateKey, own: Secrets) -> ServerHello:
    """Build the hub's answer to `hello`, signed with its identity key."""
    answer = ServerHello(own.random, keys.public_point(own.ephemeral))
    return answer._replace(signature=sign(identity, server_digest(hello, answer)))


def peer_ephemeral(point: bytes) -> PublicKey:
    """Decode the peer's ephemeral public key. Raises Refused if it is not on the curve."""
    try:
        return keys.from_point(point)
    except ValueError:
        raise Refused(Drop.MALFORMED, "its ephemeral key is not on the curve") from None


def derive(own: Secrets, peer: PublicKey, hello: ClientHello, answer: ServerHello) -> TrafficKeys:
    """Derive a session's traffic keys from the two ephemeral keys, with ECDH and HKDF."""
    secret, salt = own.ephemeral.exchange(ec.ECDH(), peer), transcript(hello, answer)

    def key(direction: bytes) -> AESGCM:
        info = _length_prefixed(b"SESSION-KEY-SCHEDULE", direction, b"AES-256-GCM-KEY")
        return AESGCM(HKDF(hashes.SHA256(), 32, salt, info).derive(secret))

    return TrafficKeys(key(b"CLIENT-TO-SERVER"), key(b"SERVER-TO-CLIENT"))
