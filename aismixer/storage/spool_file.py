"""The file of a spool: chunks of consecutive messages, oldest first. See docs/uplink-protocol.md.

A chunk's key is its stream's row number and its first message's number in one integer, so the table
needs no index, and a write touches few pages.
"""

import sqlite3
import zlib
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

from aismixer.storage import database
from aismixer.uplink.data_use import DataUse
from aismixer.uplink.packing import Cursor, ProtocolError
from aismixer.uplink.records import Batch, Record, pack_records, unpack_records
from aismixer.uplink.spans import NUMBER_BITS, Span, Spans
from aismixer.uplink.wall_clock import WallClock, retimed

FORMAT = database.Format(
    b"AISs",
    1,
    """
    CREATE TABLE streams (id INTEGER PRIMARY KEY, stream, held, boot_id, offset, is_certain);
    CREATE TABLE chunks (key INTEGER PRIMARY KEY, size, data);
    CREATE TABLE data_use (day, today, this_month);
    INSERT INTO data_use VALUES (0, 0, 0);
    """,
)
_NUMBERS = 1 << NUMBER_BITS
_CHECKPOINT_PAGES = 128
LOG_SIZE = 2048 * _CHECKPOINT_PAGES
"""The most that SQLite's log keeps of the disk between two writes."""


def count_held(path: Path) -> int:
    """How many messages a spool holds. It may be in use. Raises Damaged or LaterVersion."""
    database.check_format(path, FORMAT)
    with database.reporting_damage(path), closing(database.snapshot(path)) as file:
        return _held(path, file)


class SpoolFile:
    """An open spool. Change it only within `connection`'s context, which is one transaction."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            database.create(path, FORMAT)
        database.check_format(path, FORMAT)
        self.path, self._inode = path, path.stat().st_ino
        self.unreadable = 0
        """Messages that were removed because their chunk was damaged. The owner resets this."""
        self.connection = database.connect(path, writable=True)
        try:
            self.connection.execute("PRAGMA journal_mode = WAL")
            self.connection.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
            self.connection.execute(f"PRAGMA journal_size_limit = {LOG_SIZE}")
        except BaseException:
            self.connection.close()
            raise

    def has_vanished(self) -> bool:
        """Writing to a file that has been deleted would go on without an error."""
        return not self.path.exists() or self.path.stat().st_ino != self._inode

    def held(self) -> int:
        return _held(self.path, self.connection)

    def size(self) -> int:
        """The size that the file will have once this transaction has ended."""
        pages, free, page_size = (
            self.connection.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * page_size)

    def data_use(self) -> DataUse:
        rows = self.connection.execute("SELECT day, today, this_month FROM data_use")
        found = database.checked(self.path, rows, int, int, int)
        return DataUse(*map(abs, found[0])) if found else DataUse()

    def save_data_use(self, used: DataUse) -> None:
        self.connection.execute("UPDATE data_use SET (day, today, this_month) = (?, ?, ?)", used)

    def correct_times(self, clock: WallClock) -> None:
        """One boot has one true offset, so what is learned now holds for all of its streams."""
        self.connection.execute(
            "UPDATE streams SET (offset, is_certain) = (?2, ?3) WHERE boot_id = ?1"
            " AND is_certain <= ?3 AND (is_certain < ?3 OR abs(offset - ?2) > 250)",
            clock,
        )

    def add(self, batch: Batch, clock: WallClock) -> None:
        """A write that seemed to fail may have worked, so what is already here is replaced."""
        self.forget(batch.span)
        row = self._row_of(batch.stream)
        if row is None:
            row = self.connection.execute(
                "INSERT INTO streams VALUES (NULL, ?, 0, ?, ?, ?)", (batch.stream, *clock)
            ).lastrowid
        assert row is not None
        self._insert(row, batch)

    def forget(self, span: Span) -> None:
        row = self._row_of(span.stream)
        if row is None:
            return
        for first, size in list(self._chunks(row, span.first, span.end)):
            chunk = Span(span.stream, first, first + size)
            kept = Spans([span]).missing(chunk)
            records = self._records(row, first, size) if kept else []
            self._delete(row, first, size)
            for part in kept if records else ():
                self._insert(row, Batch(span.stream, first, records).part(part))

    def drop_oldest(self) -> int:
        """Delete one chunk, and tell how many messages it had."""
        rows = self.connection.execute("SELECT key, size FROM chunks ORDER BY key LIMIT 1")
        for key, size in database.checked(self.path, rows, int, int):
            self._delete(key // _NUMBERS, key % _NUMBERS, size)
            return int(size)
        return 0

    def remove_empty_streams(self) -> None:
        self.connection.execute(
            "DELETE FROM streams WHERE NOT EXISTS"
            " (SELECT 1 FROM chunks WHERE key >= id * ?1 AND key < (id + 1) * ?1)",
            (_NUMBERS,),
        )

    def oldest(self, skip: Spans, limit: int, clock: WallClock) -> Batch | None:
        """Up to `limit` consecutive messages that are not in `skip`, with times of this boot."""
        rows = self.connection.execute(
            "SELECT id, stream, boot_id, offset, is_certain FROM streams ORDER BY id"
        )
        for row, stream, *then in database.checked(self.path, rows, int, int, str, int, int):
            if not Span(stream, 0, 1).is_valid or not 0 < row < 1 << (63 - NUMBER_BITS):
                raise database.Damaged(self.path, "a stream's number is out of range")
            for gap in skip.missing(Span(stream, 0, _NUMBERS)):
                if batch := self._read(row, gap, limit):
                    return retimed(batch, WallClock(*then), clock)
        return None

    def _read(self, row: int, gap: Span, limit: int) -> Batch | None:
        start, pieces, count = gap.first, list[list[Record]](), 0
        with closing(self._chunks(row, gap.first, gap.end)) as chunks:
            for first, size in chunks:
                if count >= limit or (count and first != start + count):
                    break
                start = start if count else max(first, gap.first)
                records = self._records(row, first, size)
                if not records:
                    self._delete(row, first, size)
                pieces.append(records[start + count - first : gap.end - first])
                count += len(pieces[-1])
        return Batch.filled(gap.stream, start, chain(*pieces), limit) if count else None

    def _row_of(self, stream: int) -> int | None:
        found = self.connection.execute("SELECT id FROM streams WHERE stream = ?", (stream,))
        return next((row for (row,) in found), None)

    def _chunks(self, row: int, first: int, end: int) -> Generator[tuple[int, int], None, None]:
        """The first number and the size of each chunk that has some of these messages."""
        base = row * _NUMBERS
        found = self.connection.execute(
            "SELECT key, size FROM chunks WHERE key < ?3 AND key >="
            " coalesce((SELECT max(key) FROM chunks WHERE key BETWEEN ?1 AND ?2), ?2) ORDER BY key",
            (base, base + first, base + end),
        )
        with closing(found):
            for each in found:
                ((key, size),) = database.checked(self.path, [each], int, int)
                if key - base + size > first:
                    yield key - base, size

    def _records(self, row: int, first: int, size: int) -> list[Record]:
        """Empty if the chunk is damaged. The caller then deletes it."""
        found = self.connection.execute(
            "SELECT data FROM chunks WHERE key = ?", (row * _NUMBERS + first,)
        )
        with suppress(zlib.error, ProtocolError, TypeError):
            records = unpack_records(Cursor(zlib.decompress(found.fetchone()[0])))
            if len(records) == size:
                return records
        self.unreadable += size
        return []

    def _insert(self, row: int, batch: Batch) -> None:
        size, data = len(batch.records), zlib.compress(pack_records(batch.records))
        key = row * _NUMBERS + batch.first
        self.connection.execute("INSERT INTO chunks VALUES (?, ?, ?)", (key, size, data))
        self.connection.execute("UPDATE streams SET held = held + ? WHERE id = ?", (size, row))

    def _delete(self, row: int, first: int, size: int) -> None:
        self.connection.execute("DELETE FROM chunks WHERE key = ?", (row * _NUMBERS + first,))
        self.connection.execute("UPDATE streams SET held = held - ? WHERE id = ?", (size, row))


def _held(path: Path, connection: sqlite3.Connection) -> int:
    counts = database.checked(path, connection.execute("SELECT held FROM streams"), int)
    return sum(max(0, held) for (held,) in counts)
