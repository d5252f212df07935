"""Reads receptions back from an archive, in order of time and in bounded memory.

It holds a file open only for a moment at a time, so a slow reader never holds up the mixer. That is
safe because a segment never changes once it is written.
"""

import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from pathlib import Path

from aismixer.core.engine import Sender
from aismixer.storage import archive_file, database
from aismixer.storage.archive_file import FileInfo, by_time
from aismixer.storage.blocks import DamagedBlock, Row, mmsi_of, unpack

MAX_HELD = 200_000
"""Receptions in memory. If more than these overlap in time, their segments are read again."""

Found = tuple[int, int, Sender, str, bool]
"""A row, and whether its time is certain."""
_time_of = itemgetter(0)


@dataclass(frozen=True)
class Query:
    """Which receptions to read. Times are Unix milliseconds, and `end` is not included."""

    start: int = -(1 << 62)
    end: int = 1 << 62
    mmsis: Collection[int] = ()
    wants_sender: Callable[[Sender], bool] | None = None


@dataclass(frozen=True)
class _Segment:
    """Receptions that are read together: a file's segment, or its journal, which has no id."""

    file: FileInfo
    first_time: int
    last_time: int
    id: int | None = None
    journal: Sequence[Row] = ()


class ArchiveReader:
    """One query on one archive. What cannot be read is skipped, and noted in `problems`."""

    def __init__(self, folder: Path, query: Query) -> None:
        self.problems: dict[Path, str] = {}
        self._query = query
        segments = [each for path in archive_file.files_in(folder) for each in self._index(path)]
        self._segments = sorted(segments, key=attrgetter("first_time"))

    def __iter__(self) -> Iterator[Found]:
        start = self._query.start
        while start < self._query.end:
            held: list[Found] = []
            end = self._query.end
            for segment in self._segments:
                if segment.first_time >= end:
                    break
                if segment.last_time < start:
                    continue
                ready = bisect_left(held, segment.first_time, key=_time_of)
                yield from held[:ready]
                held = sorted(held[ready:] + self._read(segment, start, end), key=by_time)
                if len(held) > MAX_HELD:
                    # Leave the later half for another pass.
                    end = max(held[MAX_HELD // 2][0], held[0][0] + 1)
                    del held[bisect_left(held, end, key=_time_of) :]
            yield from held
            start = end

    def _index(self, path: Path) -> list[_Segment]:
        found = []
        with self._noting_problems(path):
            database.check_format(path, archive_file.FORMAT)
            with closing(database.connect(path, writable=False)) as connection:
                connection.execute("BEGIN")  # The journal must not be compacted between the reads.
                info = FileInfo.read(path, connection)
                shift = info.timebase.shift
                segments = connection.execute(
                    "SELECT first_time, last_time, id FROM segments"
                    " WHERE last_time >= ? AND first_time < ?",
                    (self._query.start - shift, self._query.end - shift),
                )
                found = [_Segment(info, a + shift, b + shift, number) for a, b, number in segments]
                blocks = connection.execute("SELECT data FROM journal ORDER BY id")
                if journal := self._unpack(blocks, info):
                    times = list(map(_time_of, journal))
                    found.append(_Segment(info, min(times), max(times), journal=journal))
        return found

    def _read(self, segment: _Segment, start: int, end: int) -> list[Found]:
        rows = segment.journal if segment.id is None else self._read_blocks(segment)
        mmsis, wants_sender = self._query.mmsis, self._query.wants_sender
        is_certain = segment.file.timebase.is_certain
        return [
            (time, rank, sender, text, is_certain)
            for time, rank, sender, text in rows
            if start <= time < end
            and (not mmsis or mmsi_of(text) in mmsis)
            and (wants_sender is None or wants_sender(sender))
        ]

    def _read_blocks(self, segment: _Segment) -> list[Row]:
        path, mmsis = segment.file.path, self._query.mmsis
        blocks: list[tuple[bytes]] = []
        with self._noting_problems(path), closing(database.connect(path, writable=False)) as file:
            ranges = "SELECT id, first_mmsi, last_mmsi FROM blocks WHERE segment = ?"
            for number, first, last in file.execute(ranges, (segment.id,)).fetchall():
                if not mmsis or any(first <= mmsi <= last for mmsi in mmsis):
                    blocks += file.execute("SELECT data FROM blocks WHERE id = ?", (number,))
        return self._unpack(blocks, segment.file)

    def _unpack(self, blocks: Iterable[tuple[bytes]], info: FileInfo) -> list[Row]:
        rows = []
        for (block,) in blocks:
            try:
                rows += unpack(block, info.timebase.shift)
            except DamagedBlock as error:
                self.problems[info.path] = str(database.Damaged(info.path, error))
        return rows

    @contextmanager
    def _noting_problems(self, path: Path) -> Iterator[None]:
        try:
            with database.reporting_damage(path):
                yield
        except (database.Damaged, database.LaterVersion) as error:
            self.problems[path] = str(error)
        except (OSError, sqlite3.Error) as error:
            if path.exists():  # Otherwise the mixer has just deleted it, as it was the oldest.
                self.problems[path] = f"cannot read {path}: {getattr(error, 'strerror', error)}"
