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

# Any NMEA sentence, such as a GPS receiver's.
ANY_SENTENCE = re.compile(
    rb"[!$][^!$*,\x00-\x1f\x7f-\xff]{3,10},[^!$*\x00-\x1f\x7f-\xff]*\*[0-9A-Fa-f]{2}"
)

# A sentence other than AIS that is well enough formed to be passed on. Group 1 is its address, such
# as GPRMC.
OTHER_SENTENCE = re.compile(rb"(?!!..VD[MO],)[$!]([A-Z0-9]{4,10})(?:,%b*)?\*[0-9A-Fa-f]{2}" % _BODY)

# Most frames are exactly one well-formed single sentence, with no TAG block.
LONE_SINGLE = re.compile(
    rb"(!%bVD[MO],1,1,%b*,%b*,%b*,%b*\*[0-9A-Fa-f]{2})\r?\n?" % (_TALKER, *[_FIELD] * 3, _BODY)
)


def checksum(body: bytes) -> int:
    return reduce(xor, body, 0)


def with_checksum(body: str) -> str:
    """The body followed by `*HH`, which is how both sentences and TAG blocks end."""
    return f"{body}*{checksum(body.encode()):02X}"


def checksum_is_right(sentence: bytes) -> bool:
    """The sentence must run from its `!` or `$` to its two hex digits."""
    return checksum(sentence[1:-3]) == int(sentence[-2:], 16)


def payload_of(sentence: str) -> str:
    return sentence.split(",", 6)[5]


def fill_bits_of(sentence: str) -> str:
    """The field that says how many bits of the last payload character are padding, unchecked."""
    return sentence.split(",", 6)[6][:-3].partition(",")[0]


def as_vdm(sentence: str) -> str:
    """A VDO sentence as VDM. The checksum is adjusted, so a wrong one stays wrong."""
    return _with_last_letter(sentence, "M")


def as_vdo(sentence: str) -> str:
    return _with_last_letter(sentence, "O")


def _with_last_letter(sentence: str, letter: str) -> str:
    if sentence[5] == letter:
        return sentence
    adjusted = int(sentence[-2:], 16) ^ ord(sentence[5]) ^ ord(letter)
    return f"{sentence[:5]}{letter}{sentence[6:-2]}{adjusted:02X}"
