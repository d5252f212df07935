"""Writing TAG blocks."""

import random
import re
from functools import lru_cache

from aismixer.nmea.sentence import with_checksum

_LABEL_LENGTH = 15
_UNSAFE = re.compile(r"[^A-Za-z0-9_]")


def clean_label(name: str) -> str:
    """A name, cut and cleaned so that TAG `s` may carry it."""
    return _UNSAFE.sub("_", name.strip()[:_LABEL_LENGTH])


cached_label = lru_cache(maxsize=8192)(clean_label)
"""`clean_label`, cached for the names that recur: stations, aliases and peers' addresses."""


def random_group_id(digits: int) -> str:
    return str(random.randrange(10 ** (digits - 1), 10**digits))


def tag_block(fields: str) -> str:
    return f"\\{with_checksum(fields)}\\"


@lru_cache(maxsize=4096)
def single_block(seconds: int | None, label: str) -> str:
    """The block before a single sentence. It is cached, as it changes only once a second."""
    return tag_block(_time_and_label(seconds, label))


def group_blocks(seconds: int | None, label: str, total: int, group_id: str) -> list[str]:
    """The block before each fragment of a group."""
    first = tag_block(f"{_time_and_label(seconds, label)},g:1-{total}-{group_id}")
    return [first, *(tag_block(f"g:{n}-{total}-{group_id}") for n in range(2, total + 1))]


def _time_and_label(seconds: int | None, label: str) -> str:
    return f"s:{label}" if seconds is None else f"c:{seconds},s:{label}"
