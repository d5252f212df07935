"""Receptions as the archive holds them, and their packing into compressed blocks."""

import json
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from operator import sub
from types import NoneType

from aismixer.ais.summary import summarise
from aismixer.core.engine import Sender

Row = tuple[int, int, Sender, str]
"""A reception's time in Unix milliseconds, its rank among those of the same millisecond, its
sender, and its sentences joined by line feeds. A plain tuple, as there are millions of them."""

NO_MMSI = -1
TIME_LIMIT = 1 << 60
"""A time, or a correction of one, that is further than this from zero is damage."""
_MMSI_CHARACTERS = 7
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class DamagedBlock(ValueError):
    """A block fails its checksum, or holds something else than receptions."""


def mmsi_of(text: str) -> int:
    """The MMSI of the message that starts with this sentence, or `NO_MMSI`."""
    try:
        return _mmsi_in(text.split(",", 6)[5][:_MMSI_CHARACTERS])
    except (IndexError, UnicodeError):
        return NO_MMSI


def pack(rows: Sequence[Row], level: int) -> bytes:
    """One block. It holds columns and not rows, since like values compress well side by side."""
    times, ranks, senders, texts = zip(*rows, strict=True)
    numbers = {sender: number for number, sender in enumerate(dict.fromkeys(senders))}
    steps = list(map(sub, times, (0, *times)))
    names = [sender if sender.is_time_uncertain else sender[:2] for sender in numbers]
    columns = [names, steps, ranks, list(map(numbers.__getitem__, senders)), texts]
    return zlib.compress(_to_json(columns).encode(), level)


def unpack(block: bytes, shift: int = 0) -> list[Row]:
    """The rows of a block, with `shift` milliseconds added to their times."""
    try:
        names, steps, ranks, numbers, texts = json.loads(zlib.decompress(block))
        senders = [Sender(*name) for name in names]
        _require_types({int}, steps, ranks)
        _require_types({str}, texts, [sender.source for sender in senders])
        _require_types({str, NoneType}, [sender.origin for sender in senders])
        _require_types({bool}, [sender.is_time_uncertain for sender in senders])
        if sum(map(abs, steps)) > TIME_LIMIT:
            raise ValueError("a time is out of range")
        steps[0] += shift
        columns = accumulate(steps), ranks, map(senders.__getitem__, numbers), texts
        return list(zip(*columns, strict=True))
    except (zlib.error, ValueError, TypeError, LookupError, RecursionError) as error:
        raise DamagedBlock("a block of receptions is damaged") from error


def _require_types(allowed: set[type], *columns: Sequence[object]) -> None:
    if not all(allowed.issuperset(map(type, column)) for column in columns):
        raise TypeError("a value is of the wrong type")


@lru_cache(maxsize=1 << 15)
def _mmsi_in(characters: str) -> int:
    mmsi = summarise(characters).mmsi
    return NO_MMSI if mmsi is None else mmsi
