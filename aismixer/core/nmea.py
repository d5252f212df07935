"""The shape of an AIS sentence, and NMEA's checksum."""

import re
from functools import reduce
from operator import xor

# Printable ASCII without the delimiters ! $ * and backslash. A cut-off sentence therefore ends
# where the next begins, and no byte is scanned for more than one sentence.
_BODY = rb"[ \x22\x23\x25-\x29\x2b-\x5b\x5d-\x7e]"
_FIELD = rb"[ \x22\x23\x25-\x29\x2b\x2d-\x5b\x5d-\x7e]"  # The same without the comma.
_TALKER = _FIELD + b"{2}"  # Shore networks use talkers such as "B1", "=I" and "--".

SENTENCE = re.compile(rb"!%bVD[MO],%b*\*[0-9A-Fa-f]{2}" % (_TALKER, _BODY))

# What most frames are, whole: one well-formed single sentence, with no TAG block.
LONE_SINGLE = re.compile(
    rb"(!%bVD[MO],1,1,%b*,%b*,%b*,%b*\*[0-9A-Fa-f]{2})\r?\n?" % (_TALKER, *[_FIELD] * 3, _BODY)
)


def checksum(body: bytes) -> int:
    return reduce(xor, body, 0)


def with_checksum(body: str) -> str:
    """`body*HH`, as both sentences and TAG blocks end."""
    return f"{body}*{checksum(body.encode()):02X}"


def checksum_is_right(sentence: bytes) -> bool:
    """For a sentence that runs from its `!` or `$` to its two hex digits."""
    return checksum(sentence[1:-3]) == int(sentence[-2:], 16)


def payload_of(sentence: str) -> str:
    return sentence.split(",", 6)[5]


def is_own_ship(sentence: str) -> bool:
    return sentence[5] == "O"


def as_vdm(sentence: str) -> str:
    """A VDO sentence as VDM. The checksum is adjusted, so a wrong one stays wrong."""
    adjusted = int(sentence[-2:], 16) ^ ord("O") ^ ord("M")
    return f"{sentence[:5]}M{sentence[6:-2]}{adjusted:02X}"


def ends_message(line: bytes) -> bool:
    """Whether a line of the processor's output is the last fragment of its message."""
    _, total, ordinal, _ = line[line.rindex(b"!") :].split(b",", 3)
    return int(total) == int(ordinal)
