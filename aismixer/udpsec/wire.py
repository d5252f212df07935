"""The packets, for both ends. Whatever is wrong with one, reading it raises only `Refused`."""

import base64
import json
import re
from secrets import token_bytes
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from aismixer.health.drops import Drop
from aismixer.udpsec.keys import POINT_SIZE

CLIENT_HELLO = b"NMEA-H|"
SERVER_HELLO = b"OK|"
DATA = b"NMEA-D"
NO_SESSION = b"NOSESSION"

RANDOM_SIZE = 32
NONCE_SIZE = 12
HEAD_SIZE = len(DATA) + NONCE_SIZE
_ASSOCIATED_DATA = b"NMEA"
_TAG_SIZE = 16
_MAX_HELLO = 1024
_UNIX_TIME = re.compile(rb"0|[1-9][0-9]{0,19}")

_decode_json = json.JSONDecoder().decode
_encode_json = json.JSONEncoder(separators=(",", ":")).encode

Body = dict[str, Any]
"""The JSON object inside a DATA packet."""


class Refused(Exception):
    """A packet was not accepted. `station` is the name that it claims, which may be false."""

    def __init__(
        self, reason: Drop, detail: str = "", station: str | None = None, reply: bytes | None = None
    ) -> None:
        self.reason, self.detail, self.station, self.reply = reason, detail, station, reply


class ClientHello(NamedTuple):
    """A station's opening packet."""

    station: str
    timestamp: int
    random: bytes
    ephemeral: bytes
    signature: bytes = b""

    def encode(self) -> bytes:
        head = b"%b%b|%d|" % (CLIENT_HELLO, self.station.encode(), self.timestamp)
        return head + _encode_share(self.random, self.ephemeral, self.signature)

    @classmethod
    def decode(cls, packet: bytes) -> "ClientHello":
        try:
            _, station, timestamp, *share = _split(packet)
            if not station or not _UNIX_TIME.fullmatch(timestamp) or int(timestamp) >> 64:
                raise ValueError
            return cls(station.decode(), int(timestamp), *_decode_share(share))
        except ValueError:
            raise Refused(Drop.MALFORMED) from None


class ServerHello(NamedTuple):
    """The hub's answer to a ClientHello."""

    random: bytes
    ephemeral: bytes
    signature: bytes = b""

    def encode(self) -> bytes:
        return SERVER_HELLO + _encode_share(*self)

    @classmethod
    def decode(cls, packet: bytes) -> "ServerHello":
        try:
            return cls(*_decode_share(_split(packet)[1:]))
        except ValueError:
            raise Refused(Drop.MALFORMED) from None


def _split(hello: bytes) -> list[bytes]:
    if len(hello) > _MAX_HELLO:
        raise ValueError
    return hello.split(b"|")


def _encode_share(*fields: bytes) -> bytes:
    return b"|".join(map(base64.b64encode, fields))


def _decode_share(fields: list[bytes]) -> tuple[bytes, bytes, bytes]:
    random, ephemeral, signature = map(base64.b64decode, fields)
    is_canonical = _encode_share(random, ephemeral, signature) == b"|".join(fields)
    if not (
        is_canonical and signature and (len(random), len(ephemeral)) == (RANDOM_SIZE, POINT_SIZE)
    ):
        raise ValueError
    return random, ephemeral, signature


def is_no_session(packet: bytes) -> bool:
    return packet == NO_SESSION or packet.startswith(NO_SESSION + b"|")


def seal(key: AESGCM, message: Body, nonce: bytes | None = None) -> bytes:
    nonce = nonce or token_bytes(NONCE_SIZE)
    return DATA + nonce + key.encrypt(nonce, _encode_json(message).encode(), _ASSOCIATED_DATA)


def split_data(packet: bytes) -> tuple[bytes, bytes]:
    """The nonce and the sealed body of a DATA packet."""
    if len(packet) < HEAD_SIZE + _TAG_SIZE or not packet.startswith(DATA):
        raise Refused(Drop.MALFORMED)
    return packet[len(DATA) : HEAD_SIZE], packet[HEAD_SIZE:]


def unseal(key: AESGCM, nonce: bytes, body: bytes, station: str) -> Body | None:
    """The decrypted and checked message, or None if it was sealed with another key."""
    try:
        plain = key.decrypt(nonce, body, _ASSOCIATED_DATA)
    except InvalidTag:
        return None
    try:
        message = _decode_json(plain.decode())
    except (ValueError, RecursionError):
        message = None
    if type(message) is not dict:
        raise Refused(Drop.BAD_MESSAGE, "it is no JSON object", station)
    if message.get("source_id") != station:
        raise Refused(Drop.WRONG_STATION, "it carries another station's name", station)
    timestamp = message.get("timestamp")
    if type(timestamp) is not int or timestamp >> 64:
        raise Refused(Drop.BAD_MESSAGE, "it has no timestamp", station)
    return message


def sequence_of(message: Body, kind: str) -> int | None:
    """The `seq` of a well-formed ping or pong. To Python a boolean is an integer, but not to us."""
    seq = message.get("seq")
    return seq if message.get("type") == kind and type(seq) is int and seq >= 0 else None


def count_in(message: Body, field: str) -> int:
    """An optional count in a ping or pong. One that is absent or invalid is 0."""
    count = message.get(field)
    return count if type(count) is int and 0 < count < 1 << 64 else 0
