"""A join code: where the hub is, which key it must prove, and a secret that works once.

People read these aloud, retype them, and paste them through mail. So case, spaces, hyphens and line
breaks do not matter, and a checksum tells a slip from a code that the hub does not know.
"""

import base64
import re
import zlib
from hashlib import sha256
from typing import NamedTuple

from aismixer.config import values
from aismixer.config.document import from_text
from aismixer.config.faults import ConfigError

PREFIX = "AIS1"
SECRET_SIZE = 12
_PIN_SIZE, _PORT_SIZE, _CHECKSUM_SIZE = 16, 2, 4
_LONGEST = 1000
_GROUP = 6
_LOOKALIKES = str.maketrans("018", "OIB")


class BadCode(Exception):
    """What was typed is no join code. The message says why."""


class JoinCode(NamedTuple):
    """A parsed code. `pin` is the start of the hash of the hub's public key."""

    host: str
    port: int
    pin: bytes
    secret: bytes

    def __repr__(self) -> str:
        return f"JoinCode({self.host!r}, {self.port})"

    def as_text(self) -> str:
        body = self.secret + self.pin + self.port.to_bytes(_PORT_SIZE) + self.host.encode()
        digits = base64.b32encode(body + _checksum(body)).decode().rstrip("=")
        return "-".join(
            [PREFIX, *(digits[at : at + _GROUP] for at in range(0, len(digits), _GROUP))]
        )

    @classmethod
    def parse(cls, typed: str) -> "JoinCode":
        """Raises BadCode."""
        text = re.sub(r"[^A-Z0-9]", "", typed[:_LONGEST].upper())
        if not text.startswith(PREFIX):
            if re.match(r"AIS[2-9]", text):
                raise BadCode("this code is from a later version of aismixer; upgrade this station")
            raise BadCode(f"this is not a join code, which starts with {PREFIX}; copy all of it")
        digits = text.removeprefix(PREFIX).translate(_LOOKALIKES)
        try:
            data = base64.b32decode(digits + "=" * (-len(digits) % 8))
        except ValueError:
            data = b""
        body, checksum = data[:-_CHECKSUM_SIZE], data[-_CHECKSUM_SIZE:]
        if checksum != _checksum(body) or len(body) <= SECRET_SIZE + _PIN_SIZE + _PORT_SIZE:
            raise BadCode("this code is mistyped, or part of it is missing; copy it again")
        secret, pin = body[:SECRET_SIZE], body[SECRET_SIZE:][:_PIN_SIZE]
        address = body[SECRET_SIZE + _PIN_SIZE :]
        return cls(_host(address[_PORT_SIZE:]), int.from_bytes(address[:_PORT_SIZE]), pin, secret)


def pin_of(public_key: bytes) -> bytes:
    return sha256(public_key).digest()[:_PIN_SIZE]


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_SIZE)


def _host(data: bytes) -> str:
    try:
        return values.host(from_text(data.decode(errors="replace"), "host"))
    except ConfigError:
        raise BadCode("this code does not name a hub; ask for a new one") from None
