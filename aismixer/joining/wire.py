"""What a joining station and its hub say: one line of JSON each way, inside TLS.

The station shows no certificate, and that is how the hub tells it from one that has come to send.
"""

import base64
import json
import re
from enum import StrEnum
from typing import NamedTuple

from aismixer.joining.code import SECRET_SIZE
from aismixer.udpsec import keys

VERSION = 1
MAX_LINE = 1024


class Refusal(StrEnum):
    """Why a hub does not enrol a station."""

    UNKNOWN = "unknown"
    EXPIRED = "expired"
    USED = "used"
    NAME_TAKEN = "name_taken"
    TOO_MANY_GUESSES = "too_many_guesses"
    CANNOT_SAVE = "cannot_save"


class JoinRequest(NamedTuple):
    """The secret of a code, and the key that is to be authorised."""

    secret: bytes
    key: bytes

    def as_line(self) -> bytes:
        secret, key = base64.b64encode(self.secret).decode(), keys.as_text(self.key)
        return _line({"version": VERSION, "secret": secret, "key": key})

    @classmethod
    def parse(cls, line: bytes) -> "JoinRequest":
        """Raises ValueError."""
        fields = _fields(line)
        secret = base64.b64decode(str(fields.get("secret")), validate=True)
        if fields.get("version") != VERSION or len(secret) != SECRET_SIZE:
            raise ValueError("it is not a request to join")
        return cls(secret, keys.parse_public(str(fields.get("key")).encode()))


def answer_line(outcome: str | Refusal) -> bytes:
    """`outcome` is the station's name, or else why it has none."""
    return _line({"refused" if isinstance(outcome, Refusal) else "name": outcome})


def parse_answer(line: bytes) -> str | Refusal:
    """Raises ValueError."""
    fields = _fields(line)
    name = fields.get("name")
    if isinstance(name, str) and name.isprintable() and re.fullmatch(r"[^|]{1,64}", name):
        return name
    return Refusal(str(fields.get("refused")))


def _line(fields: dict[str, object]) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _fields(line: bytes) -> dict[str, object]:
    try:
        fields = json.loads(line[:MAX_LINE].decode())
    except RecursionError:
        fields = None
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    return fields
