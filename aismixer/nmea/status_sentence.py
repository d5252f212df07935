"""`$PAMXS`, the sentence in which a feeder tells the mixer on its machine how its input is."""

import re

from aismixer.health.condition import InputStatus
from aismixer.nmea.sentence import checksum_is_right, with_checksum

RETIRED = "retired"
"""The state that a feeder reports last, once it is no longer configured."""

_SENTENCE = re.compile(rb"\$PAMXS,([^,*]{1,200}),([a-z]{1,16}),([^*]{0,400})\*[0-9A-Fa-f]{2}")
_RESERVED = re.compile(r"[^ -~]|[!$*\\]")


def encode_status(status: InputStatus) -> bytes:
    fields = (_RESERVED.sub("?", field).replace(",", ";") for field in status.shortened())
    return f"${with_checksum('PAMXS,' + ','.join(fields))}\r\n".encode()


def parse_status(data: bytes) -> InputStatus | None:
    """None unless `data` is exactly one such sentence, with a right checksum."""
    match = _SENTENCE.fullmatch(data.strip())
    if match is None or not checksum_is_right(match[0]):
        return None
    return InputStatus(*(field.decode(errors="replace") for field in match.groups())).shortened()
