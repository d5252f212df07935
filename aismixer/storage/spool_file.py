"""The file of a spool: chunks of consecutive messages, oldest first.

A chunk's key is its stream's row number and its first message's number in one integer, so the table
needs no index, and a write touches few pages. docs/reference/spool-format.md describes it.
"""

import math
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from aismixer.storage import database
from aismixer.storage.spool_rows import (
    LAST_ROW,
    LIMIT,
    NUMBERS,
    Stream,
    pack_chunk,
    read_streams,
    unpack_chunk,
)
from aismixer.uplink.data_use import DataUse
from aismixer.uplink.records import MAX_RECORDS, Batch, Record
from aismixer.uplink.spans import MAX_STREAMS, Span, Spans
from aismixer.uplink.wall_clock import WallClock, retimed

FORMAT = database.Format(
    b"AISs",
    1,
    """
    CREATE TABLE streams (
        id INTEGER PRIMARY KEY, stream, held, latest, boot_id, offset, is_certain
    );
    CREATE TABLE chunks (key INTEGER PRIMARY KEY, size, heard, data);
    CREATE TABLE data_use (day, today, this_month);
    INSERT INTO data_use VALUES (0, 0, 0);
    """,
)
STREAMS_AT_ONCE = MAX_STREAMS // 4
"""Only this many of the oldest streams are read, as each end remembers only `MAX_STREAMS`."""


def count_held(path: Path) -> int:
    """How many messages a spool holds. It may be in use. Raises Damaged or LaterVersion."""
    database.check_format(path, FORMAT)
    with database.reporting_damage(path), closing(database.snapshot(path)) as file:
        return sum(stream.held for stream in read_streams(path, file))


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
            database.use_write_ahead_log(self.connection)
            self.connection.execute("PRAGMA secure_delete = OFF")  # It would write zeros.
        except BaseException:
            self.connection.close()
            raise

    def has_vanished(self) -> bool:
        return database.has_vanished(self.path, self._inode)

    def held(self) -> int:
        return sum(stream.held for stream in self._streams(""))

    def size(self) -> int:
        """The size that the file will have once this transaction has ended."""
        pages, free, page_size = (
            self.connection.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        # SQLite keeps a map with five bytes for each page, and that shrinks with the file.
        mapped = page_size // 5
        used = pages - free - math.ceil((pages - 1) / (mapped + 1))
        return int((used + math.ceil((used - 1) / mapped)) * page_size)

    def data_use(self) -> DataUse:
        rows = self.connection.execute("SELECT day, today, this_month FROM data_use")
        found = database.checked(self.path, rows, int, int, int)
        if len(found) != 1 or not all(0 <= each < LIMIT for each in found[0]):
            raise database.Damaged(self.path, "its table `data_use` is wrong")
        return DataUse(*found[0])

    def save_data_use(self, used: DataUse) -> None:
        self.connection.execute("UPDATE data_use SET (day, today, this_month) = (?, ?, ?)", used)

    def correct_times(self, clock: WallClock) -> None:
        """Store the best known clock offset for every stream of this boot, as they all share it."""
        for known in self._streams("WHERE boot_id = ? AND is_certain LIMIT 1", clock.boot_id):
            clock = known.clock.updated(clock)
        self.connection.execute(
            "UPDATE streams SET (offset, is_certain) = (?2, ?3) WHERE boot_id = ?1"
            " AND is_certain <= ?3 AND (is_certain < ?3 OR abs(offset - ?2) > 250)",
            clock,
        )

    def add(self, batch: Batch, clock: WallClock) -> None:
        """Add a batch, replacing any copy of it. A write that seemed to fail may have worked."""
        self.forget(batch.span)
        self._insert(self._find(batch.stream) or self._begin(batch.stream, clock), batch)

    def forget(self, span: Span) -> None:
        stream = self._find(span.stream)
        if stream is None:
            return
        for chunk in list(self._chunks(stream, span)):
            kept = Spans([span]).missing(chunk)
            records = self._records(stream, chunk) if kept else []
            self._delete(stream, chunk)
            if not records:
                self.unreadable += sum(part.size for part in kept)
                continue
            for part in kept:
                self._insert(stream, Batch(span.stream, chunk.first, records).part(part))

    def drop_oldest(self) -> int:
        """Delete the oldest chunk, and return its size. Call `remove_empty_streams` first.

        A run has two streams, which fill side by side, so the oldest chunk begins one of the first
        two. Times of different boots cannot be compared, and the earlier boot's stream comes first.
        """
        streams, heads = self._streams("ORDER BY id LIMIT 2"), []
        for stream in (each for each in streams if each.boot_id == streams[0].boot_id):
            rows = self.connection.execute(
                "SELECT heard, key % ?2, size FROM chunks WHERE key >= ?1 * ?2"
                " ORDER BY key LIMIT 1",
                (stream.row, NUMBERS),
            )
            for heard, first, size in database.checked(self.path, rows, int, int, int):
                heads.append((heard, stream, self._span(stream, first, size)))
        if not heads:
            return 0
        _, stream, chunk = min(heads)
        self._delete(stream, chunk)
        self.remove_empty_streams(up_to=stream.row)
        return chunk.size

    def remove_empty_streams(self, up_to: int = LAST_ROW) -> None:
        self.connection.execute(
            "DELETE FROM streams WHERE id <= ?2 AND NOT EXISTS"
            " (SELECT 1 FROM chunks WHERE key >= id * ?1 AND key < (id + 1) * ?1)",
            (NUMBERS, up_to),
        )

    def oldest(self, skip: Spans, limit: int, clock: WallClock) -> Batch | None:
        """Up to `limit` consecutive messages that are not in `skip`, with times of this boot."""
        for stream in self._streams("ORDER BY id LIMIT ?", STREAMS_AT_ONCE):
            for gap in skip.missing(Span(stream.id, 0, NUMBERS)):
                if batch := self._read(stream, gap, limit):
                    return retimed(batch, stream.clock_before(clock), clock)
        return None

    def _read(self, stream: Stream, gap: Span, limit: int) -> Batch | None:
        start, taken = gap.first, list[Record]()
        with closing(self._chunks(stream, gap)) as chunks:
            for chunk in chunks:
                if len(taken) >= limit or (taken and chunk.first != start + len(taken)):
                    break
                first = max(chunk.first, gap.first)
                start = start if taken else first
                records = self._records(stream, chunk)
                if not records:
                    self._delete(stream, chunk)
                    self.unreadable += chunk.size
                taken += records[first - chunk.first : gap.end - chunk.first]
        return Batch.filled(gap.stream, start, taken, limit) if taken else None

    def _streams(self, which: str, *values: object) -> list[Stream]:
        return read_streams(self.path, self.connection, which, *values)

    def _find(self, stream: int) -> Stream | None:
        return next(iter(self._streams("WHERE stream = ?", stream)), None)

    def _begin(self, stream: int, clock: WallClock) -> Stream:
        values = (stream, -LIMIT, *clock)
        added = self.connection.execute(
            "INSERT INTO streams VALUES (NULL, ?, 0, ?, ?, ?, ?)", values
        )
        for found in self._streams("WHERE id = ?", added.lastrowid):
            return found
        raise database.Damaged(self.path, "its table `streams` is out of order")

    def _chunks(self, stream: Stream, span: Span) -> Generator[Span, None, None]:
        """The chunks that have some of these messages."""
        base = stream.row * NUMBERS
        found = self.connection.execute(
            "SELECT key, size FROM chunks WHERE key < ?3 AND key >="
            " coalesce((SELECT max(key) FROM chunks WHERE key BETWEEN ?1 AND ?2), ?2) ORDER BY key",
            (base, base + span.first, base + span.end),
        )
        with closing(found):
            for each in found:
                ((key, size),) = database.checked(self.path, [each], int, int)
                if (chunk := self._span(stream, key - base, size)).end > span.first:
                    yield chunk

    def _span(self, stream: Stream, first: int, size: int) -> Span:
        chunk = Span(stream.id, first, first + size)
        if not chunk.is_valid or size > MAX_RECORDS:
            raise database.Damaged(self.path, "a chunk's numbers are out of range")
        return chunk

    def _records(self, stream: Stream, chunk: Span) -> list[Record]:
        """The chunk's records, or an empty list if it is damaged."""
        found = self.connection.execute(
            "SELECT data FROM chunks WHERE key = ?", (stream.row * NUMBERS + chunk.first,)
        )
        return next((unpack_chunk(chunk, data) for (data,) in found), [])

    def _insert(self, stream: Stream, batch: Batch) -> None:
        size, times = len(batch.records), [record.heard for record in batch.records]
        row = (stream.row * NUMBERS + batch.first, size, times[0], pack_chunk(batch))
        self.connection.execute("INSERT INTO chunks VALUES (?, ?, ?, ?)", row)
        self.connection.execute(
            "UPDATE streams SET (held, latest) = (held + ?, max(latest, ?)) WHERE id = ?",
            (size, max(times), stream.row),
        )

    def _delete(self, stream: Stream, chunk: Span) -> None:
        key = stream.row * NUMBERS + chunk.first
        if not self.connection.execute("DELETE FROM chunks WHERE key = ?", (key,)).rowcount:
            raise database.Damaged(self.path, "its table `chunks` is out of order")
        self.connection.execute(
            "UPDATE streams SET held = max(0, held - ?) WHERE id = ?", (chunk.size, stream.row)
        )
