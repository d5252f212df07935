"""Parses NMEA TAG blocks, the metadata between two backslashes that can precede a sentence.

A block's checksum is never verified, because real shore networks send wrong checksums on every
group of sentences. IEC 61162-450 equipment puts several blocks in a row, and they are read as one.
"""

import re
from typing import NamedTuple

from aismixer.nmea.times import unix_seconds

IEC_450_HEADER = b"UdPbC\0"
"""An IEC 61162-450 datagram of sentences starts with this, before its first TAG block."""

MAX_DIGITS = 20
_GROUP = re.compile(r"[0-9]+-[0-9]+-(.*)", re.DOTALL)


class Tag(NamedTuple):
    """The TAG fields that the mixer uses: `s` (source), `c` (timestamp) and `g` (group).

    `source` is "" if `s` is empty, and None if there is no `s`. `grouped` is true if there is a `g`
    field in the usual form, and `group_id` is its last part if that is a number.
    """

    source: str | None = None
    timestamp: int | None = None
    grouped: bool = False
    group_id: str | None = None


NO_TAG = Tag()


def is_number(text: str) -> bool:
    """Return whether the text consists of 1 to `MAX_DIGITS` ASCII digits."""
    return len(text) <= MAX_DIGITS and text.isascii() and text.isdigit()


def parse_tag(block: bytes) -> Tag:
    """Parse the text between the outer backslashes. If a key is repeated, its last value wins."""
    fields = dict(tag_fields(block))
    seconds = fields.get("c", "")
    group = _GROUP.fullmatch(fields.get("g", ""))
    return Tag(
        fields.get("s"),
        unix_seconds(seconds) or (int(seconds) if is_number(seconds) else None),
        group is not None,
        group[1] if group and is_number(group[1]) else None,
    )


def leading_tag_source(payload: bytes) -> str | None:
    """Return the first `s` value of the TAG block at the start of a frame, if there is one."""
    before, *rest = payload.removeprefix(IEC_450_HEADER).split(b"\\", 2)
    if len(rest) < 2 or before.strip():
        return None
    return next((value for key, value in tag_fields(rest[0]) if key == "s"), None)


def tag_fields(blocks: bytes) -> list[tuple[str, str]]:
    """Return each key and value in the text of a block, or of several blocks in a row."""
    fields = []
    for block in blocks.decode(errors="ignore").split("\\"):
        for field in block.partition("*")[0].split(","):
            key, colon, value = field.partition(":")
            if colon:
                fields.append((key, value))
    return fields
