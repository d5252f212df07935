"""The sentences in which a feeder tells the mixer on its machine how it is.

`$PAMXS` gives its input's state. While messages are lost, `$PAMXL` follows in the same datagram.
"""

import re

from aismixer.health.condition import InputStatus
from aismixer.nmea.sentence import checksum_is_right, with_checksum

RETIRED = "retired"
"""The state that a feeder reports last, once it is no longer configured."""

_REPORT = re.compile(
    rb"(\$PAMXS,([^,*]{1,200}),([a-z]{1,16}),([^*]{0,400})\*[0-9A-Fa-f]{2})"
    rb"(?:\r\n\$PAMXL,([^*]{1,400})\*[0-9A-Fa-f]{2})?"
)
_RESERVED = re.compile(r"[^ -~]|[!$*\\]")


def encode_status(status: InputStatus) -> bytes:
    name, state, reason, loss = status.shortened()
    return _sentence("PAMXS", name, state, reason) + (_sentence("PAMXL", loss) if loss else b"")


def parse_status(data: bytes) -> InputStatus | None:
    """None unless `data` is exactly one report, with a right checksum."""
    match = _REPORT.fullmatch(data.strip())
    if match is None or not checksum_is_right(match[1]):
        return None
    fields = match.groups(b"")[1:]
    return InputStatus(*(field.decode(errors="replace") for field in fields)).shortened()


def _sentence(*fields: str) -> bytes:
    body = ",".join(_RESERVED.sub("?", field).replace(",", ";") for field in fields)
    return f"${with_checksum(body)}\r\n".encode()
