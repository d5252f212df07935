"""Reads receptions back from an archive, in order of time and in bounded memory.

It holds a file open only for a moment at a time, so a slow reader never holds up the mixer. That is
safe because a segment never changes once it is written.
"""

import os
import shutil
import sqlite3
import weakref
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from pathlib import Path
from tempfile import mkdtemp

from aismixer.core.engine import Sender
from aismixer.storage import archive_file, database
from aismixer.storage.archive_file import FileInfo, by_time
from aismixer.storage.blocks import DamagedBlock, Row, mmsi_of, unpack

MAX_HELD = 200_000
"""The most receptions to hold in memory. If more overlap in time, it takes several passes."""

Found = tuple[int, int, Sender, str, bool]
"""The four fields of a `Row`, followed by whether its time is certain."""
_time_of = itemgetter(0)
_NEEDS_WRITING = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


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
    count: int = 0
    journal: Sequence[Row] = ()


class ArchiveReader:
    """One query on one archive. What cannot be read is skipped, and noted in `problems`."""

    def __init__(self, folder: Path, query: Query) -> None:
        self.problems: dict[Path, str] = {}
        self._query = query
        self._copies: dict[Path, Path] = {}
        for path in archive_file.files_set_aside(folder):
            self.problems[path] = f"{path} was set aside as damaged, and is not read"
        segments = [each for path in archive_file.files_in(folder) for each in self._index(path)]
        self._segments = sorted(segments, key=attrgetter("first_time"))

    def __iter__(self) -> Iterator[Found]:
        start = self._query.start
        while start < self._query.end:
            held: list[Found] = []
            unsorted: list[Found] = []
            end = self._query.end
            for segment in self._segments:
                if segment.first_time >= end:
                    break
                if segment.last_time < start:
                    continue
                if not unsorted:
                    ready = bisect_left(held, segment.first_time, key=_time_of)
                    yield from held[:ready]
                    del held[:ready]
                unsorted += self._read(segment, start, end)
                if len(unsorted) < len(held) // 4:
                    continue  # A backfill leaves many small segments, and a sort for each is slow.
                held, unsorted = sorted(held + unsorted, key=by_time), []
                if len(held) > MAX_HELD:
                    # Leave the later half for another pass.
                    end = max(held[MAX_HELD // 2][0], held[0][0] + 1)
                    del held[bisect_left(held, end, key=_time_of) :]
            yield from sorted(held + unsorted, key=by_time)
            start = end

    def _index(self, path: Path) -> list[_Segment]:
        found = []
        with self._noting_problems(path):
            database.check_format(path, archive_file.FORMAT)
            with closing(self._connect(path)) as file:
                info = FileInfo.read(path, file)
                shift = info.timebase.shift
                with self._noting_problems(path):
                    rows = file.execute(
                        "SELECT first_time, last_time, id, count FROM segments"
                        " WHERE last_time >= ? AND first_time < ?",
                        (self._query.start - shift, self._query.end - shift),
                    )
                    for first, last, *rest in database.checked(path, rows, int, int, int, int):
                        found.append(_Segment(info, first + shift, last + shift, *rest))
                blocks = file.execute("SELECT data FROM journal ORDER BY id")
                if journal := self._unpack(blocks, info):
                    times = list(map(_time_of, journal))
                    found.append(_Segment(info, min(times), max(times), journal=journal))
        return found

    def _connect(self, path: Path) -> sqlite3.Connection:
        """Open a file in one transaction, so that all reads see the same moment."""
        try:
            return database.snapshot(self._copies.get(path, path))
        except sqlite3.OperationalError as error:
            may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
            if may_write or database.error_code(error) not in _NEEDS_WRITING:
                raise
        # A file that was not closed must be recovered, which takes writing. So we read a copy.
        scratch = Path(mkdtemp(prefix="aismixer-"))
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        self._copies[path] = database.copy(path, scratch)
        return database.snapshot(self._copies[path])

    def _read(self, segment: _Segment, start: int, end: int) -> list[Found]:
        rows = segment.journal if segment.id is None else self._read_blocks(segment)
        # Only in a damaged file do rows lie outside their segment. They would come out of order.
        start, end = max(start, segment.first_time), min(end, segment.last_time + 1)
        mmsis, wants_sender = self._query.mmsis, self._query.wants_sender
        is_certain = segment.file.timebase.is_certain
        return [
            (time, rank, sender, text, is_certain and not sender.is_time_uncertain)
            for time, rank, sender, text in rows
            if start <= time < end
            and (not mmsis or mmsi_of(text) in mmsis)
            and (wants_sender is None or wants_sender(sender))
        ]

    def _read_blocks(self, segment: _Segment) -> list[Row]:
        info, mmsis = segment.file, self._query.mmsis
        blocks: list[tuple[bytes]] = []
        is_read = False
        with self._noting_problems(info.path), closing(self._connect(info.path)) as file:
            # Since we indexed it, the segment may have been deleted, and its file's name reused.
            first = file.execute("SELECT first_time FROM segments WHERE id = ?", (segment.id,))
            if first.fetchone() != (segment.first_time - info.timebase.shift,):
                return []
            ranges = file.execute(
                "SELECT id, first_mmsi, last_mmsi FROM blocks WHERE segment = ?", (segment.id,)
            )
            for number, lowest, highest in database.checked(info.path, ranges, int, int, int):
                if not mmsis or any(lowest <= mmsi <= highest for mmsi in mmsis):
                    with self._noting_problems(info.path):
                        blocks += file.execute("SELECT data FROM blocks WHERE id = ?", (number,))
            is_read = True
        rows = self._unpack(blocks, info)
        if is_read and not mmsis:
            self._check_whole(segment, rows)
        return rows

    def _check_whole(self, segment: _Segment, rows: Sequence[Row]) -> None:
        """SQLite has no checksums, so damage to an index could otherwise go unnoticed."""
        times = list(map(_time_of, rows))
        found = len(times), min(times, default=None), max(times, default=None)
        if found != (segment.count, segment.first_time, segment.last_time):
            damage = database.Damaged(segment.file.path, "a segment does not match its index")
            self.problems.setdefault(damage.path, str(damage))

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
