"""The rows of a spool's tables, and the checks that they pass when they are read."""

import sqlite3
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aismixer.storage import database
from aismixer.uplink.packing import Cursor, ProtocolError, unsigned
from aismixer.uplink.records import Batch, Record, pack_records, unpack_records
from aismixer.uplink.spans import NUMBER_BITS, Span
from aismixer.uplink.wall_clock import WallClock

NUMBERS = 1 << NUMBER_BITS
"""A chunk's key is its stream's row times this, plus the number of its first message."""
LAST_ROW = (1 << (63 - NUMBER_BITS)) - 2
LIMIT = 1 << 48
"""A time in milliseconds, or a count, that is further than this from zero is damage."""


class Stream(NamedTuple):
    """A row of `streams`."""

    row: int
    id: int
    held: int
    latest: int
    boot_id: str
    offset: int
    is_certain: int

    @property
    def clock(self) -> WallClock:
        return WallClock(self.boot_id, self.offset, bool(self.is_certain))

    def clock_before(self, now: WallClock) -> WallClock:
        """The stream's clock, limited so that all its messages fall before the boot of `now`."""
        return self.clock._replace(offset=min(self.offset, now.offset - self.latest))


def read_streams(
    path: Path, file: sqlite3.Connection, which: str = "", *values: object
) -> list[Stream]:
    """`which` is the end of the SELECT statement. Raises Damaged."""
    rows = file.execute(
        f"SELECT id, stream, held, latest, boot_id, offset, is_certain FROM streams {which}", values
    )
    found = [Stream(*row) for row in database.checked(path, rows, *[int] * 4, str, int, int)]
    for each in found:
        is_numbered = 0 < each.row <= LAST_ROW and each.id >= 0 and 0 <= each.held <= NUMBERS
        if not is_numbered or max(abs(each.latest), abs(each.offset)) > LIMIT:
            raise database.Damaged(path, "a number in its table `streams` is out of range")
    return found


def pack_chunk(batch: Batch) -> bytes:
    return zlib.compress(_label_of(batch.span) + pack_records(batch.records))


def unpack_chunk(chunk: Span, data: object) -> list[Record]:
    """The records, or an empty list if the data is damaged or belongs to another chunk."""
    if isinstance(data, bytes) and chunk.is_valid:
        with suppress(zlib.error, ProtocolError):
            cursor, label = Cursor(zlib.decompress(data)), _label_of(chunk)
            if cursor.take(len(label)) == label:
                records = unpack_records(cursor)
                return records if len(records) == chunk.size else []
    return []


def _label_of(chunk: Span) -> bytes:
    """A prefix that puts a chunk's stream and first number under zlib's checksum.

    If they were damaged unnoticed, the hub could skip the messages as ones that it already has.
    """
    return unsigned(chunk.stream) + unsigned(chunk.first)
