"""Reading TAG blocks.

A block's checksum is never verified: real shore networks send wrong ones on every group.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_DIGITS = 20
_GROUP = re.compile(r"[0-9]+-[0-9]+-(.*)", re.DOTALL)


class Tag(NamedTuple):
    """The fields that matter to us. `source` is "" for an empty `s`, and None for no `s`."""

    source: str | None = None
    timestamp: int | None = None
    grouped: bool = False
    group_id: str | None = None


NO_TAG = Tag()


def is_number(text: str) -> bool:
    return len(text) <= MAX_DIGITS and text.isascii() and text.isdigit()


def parse_tag(block: bytes) -> Tag:
    """Read the text between a block's backslashes. The last of a repeated key wins."""
    fields = dict(_fields(block))
    seconds = fields.get("c", "")
    group = _GROUP.fullmatch(fields.get("g", ""))
    return Tag(
        fields.get("s"),
        int(seconds) if is_number(seconds) else None,
        group is not None,
        group[1] if group and is_number(group[1]) else None,
    )


def opening_source(payload: bytes) -> str | None:
    """The first `s` of a TAG block that opens the frame."""
    before, *rest = payload.split(b"\\", 2)
    if len(rest) < 2 or before.strip():
        return None
    return next((value for key, value in _fields(rest[0]) if key == "s"), None)


def _fields(block: bytes) -> Iterator[tuple[str, str]]:
    for field in block.partition(b"*")[0].decode(errors="ignore").split(","):
        key, colon, value = field.partition(":")
        if colon:
            yield key, value
