"""The handshake's digests, signatures and traffic keys."""

import hashlib
import os
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from aismixer.udpsec import keys
from aismixer.udpsec.keys import PrivateKey, PublicKey
from aismixer.udpsec.wire import RANDOM_SIZE, ClientHello, Refused, ServerHello

_DOMAIN = b"AISMIXER-UDPSEC-ECDHE"
CURVE_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


class Secrets(NamedTuple):
    """What one side draws afresh for each handshake."""

    ephemeral: PrivateKey
    random: bytes

    @classmethod
    def draw(cls) -> "Secrets":
        return cls(keys.generate(), os.urandom(RANDOM_SIZE))


class TrafficKeys(NamedTuple):
    to_hub: AESGCM
    to_station: AESGCM


def _framed(*parts: bytes) -> bytes:
    return b"".join(len(part).to_bytes(4, "big") + part for part in (_DOMAIN, *parts))


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(_framed(*parts)).digest()


def _claims(hello: ClientHello) -> tuple[bytes, ...]:
    return hello.station.encode(), hello.timestamp.to_bytes(8, "big"), hello.random, hello.ephemeral


def client_digest(hello: ClientHello) -> bytes:
    return _digest(b"CLIENT-AUTH", *_claims(hello))


def server_digest(hello: ClientHello, answer: ServerHello) -> bytes:
    return _digest(
        b"SERVER-AUTH", *_claims(hello), hello.signature, answer.random, answer.ephemeral
    )


def transcript(hello: ClientHello, answer: ServerHello) -> bytes:
    return _digest(b"SESSION-TRANSCRIPT", *_claims(hello), hello.signature, *answer)


def build_handshake_replay_key(client_auth_digest: bytes, client_signature: bytes) -> bytes:
    return _digest(b"HANDSHAKE-REPLAY", client_auth_digest, client_signature)


def sign(key: PrivateKey, digest: bytes) -> bytes:
    signature = key.sign(digest, ec.ECDSA(utils.Prehashed(hashes.SHA256())))
    r, s = utils.decode_dss_signature(signature)
    return utils.encode_dss_signature(r, min(s, CURVE_ORDER - s))


def is_signed(key: PublicKey, digest: bytes, signature: bytes) -> bool:
    """Anyone can turn a signature into its high-S twin, which would get past the replay check."""
    try:
        r, s = utils.decode_dss_signature(signature)
        if s > CURVE_ORDER // 2 or utils.encode_dss_signature(r, s) != signature:
            return False
        key.verify(signature, digest, ec.ECDSA(utils.Prehashed(hashes.SHA256())))
    except (ValueError, InvalidSignature):
        return False
    return True


def make_hello(station: str, timestamp: int, identity: PrivateKey, own: Secrets) -> ClientHello:
    hello = ClientHello(station, timestamp, own.random, keys.point_of(own.ephemeral))
    return hello._replace(signature=sign(identity, client_digest(hello)))


def make_answer(hello: ClientHello, identity: PrivateKey, own: Secrets) -> ServerHello:
    answer = ServerHello(own.random, keys.point_of(own.ephemeral))
    return answer._replace(signature=sign(identity, server_digest(hello, answer)))


def peer_ephemeral(point: bytes) -> PublicKey:
    try:
        return keys.from_point(point)
    except ValueError:
        raise Refused("malformed", "its ephemeral key is not on the curve") from None


def derive(own: Secrets, peer: PublicKey, hello: ClientHello, answer: ServerHello) -> TrafficKeys:
    secret, salt = own.ephemeral.exchange(ec.ECDH(), peer), transcript(hello, answer)

    def key(direction: bytes) -> AESGCM:
        info = _framed(b"SESSION-KEY-SCHEDULE", direction, b"AES-256-GCM-KEY")
        return AESGCM(HKDF(hashes.SHA256(), 32, salt, info).derive(secret))

    return TrafficKeys(key(b"CLIENT-TO-SERVER"), key(b"SERVER-TO-CLIENT"))
