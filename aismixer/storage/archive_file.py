"""One file of the archive, and how receptions get into it.

Receptions are first appended to a journal, a few seconds' worth at a time, so that a power cut
loses little. Blocks so small compress badly. So the journal is later compacted into a segment:
its receptions are sorted by vessel and cut into blocks, which are indexed by their range of MMSIs.
"""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from aismixer.storage import database
from aismixer.storage.blocks import TIME_LIMIT, Row, mmsi_of, pack, unpack
from aismixer.storage.receipts import Ledger, Receipt
from aismixer.storage.timekeeping import Age, Timebase

FORMAT = database.Format(
    b"AISa",
    1,
    """
    CREATE TABLE info (boot_id, offset, shift, is_certain, began, age, unix, seen_age, seen_unix);
    CREATE TABLE journal (id INTEGER PRIMARY KEY, data);
    CREATE TABLE segments (id INTEGER PRIMARY KEY, first_time, last_time, count);
    CREATE TABLE blocks (id INTEGER PRIMARY KEY, segment, first_mmsi, last_mmsi, data);
    CREATE INDEX blocks_by_vessel ON blocks (segment, last_mmsi, first_mmsi);
    """,
)
FOLDER = "archive"
SEGMENT_ROWS = 32_768
BLOCK_ROWS = 1024
_SEGMENT_GAP = 600_000
"""Milliseconds. Receptions further apart, such as late and live ones, get separate segments."""
MOST_CUTS = 255
"""The most cuts in one compaction, or a sparse backlog would get a segment for each message."""
_JOURNAL_LEVEL, _SEGMENT_LEVEL = 1, 4
_NAME = re.compile(r"([0-9]{8,})\.sqlite")
_CHANGING = "shift, is_certain, age, unix, seen_age, seen_unix"

by_time = itemgetter(0, 1)


@dataclass
class FileInfo:
    """What a file says about itself."""

    path: Path
    timebase: Timebase
    began: float
    """The archive's age, as `timekeeping.Age` counts it, when the file was made."""
    last_write: Age
    last_seen: Age
    """The age when this was last saved. It lets the count go on after a restart with no traffic."""

    @classmethod
    def read(cls, path: Path, connection: sqlite3.Connection) -> "FileInfo":
        rows = connection.execute(f"SELECT boot_id, offset, began, {_CHANGING} FROM info")
        found = database.checked(path, rows, str, int, float, int, int, *[float] * 4)
        if len(found) != 1:
            raise database.Damaged(path, "its table `info` does not have one row")
        boot_id, offset, began, shift, is_certain, *ages = found[0]
        if max(map(abs, (offset, began, shift, *ages))) > TIME_LIMIT:
            raise database.Damaged(path, "a time is out of range")
        timebase = Timebase(boot_id, offset, shift, bool(is_certain))
        return cls(path, timebase, began, Age(*ages[:2]), Age(*ages[2:]))

    def save(self, connection: sqlite3.Connection) -> None:
        ages = map(float, (*self.last_write, *self.last_seen))
        connection.execute(
            f"UPDATE info SET ({_CHANGING}) = (?, ?, ?, ?, ?, ?)",
            (self.timebase.shift, self.timebase.is_certain, *ages),
        )


class JournalEntry(NamedTuple):
    """One write's receptions, as a row of one file's journal."""

    path: Path
    id: int
    block: bytes


def files_in(folder: Path) -> list[Path]:
    """The archive's files, oldest first."""
    return sorted((path for path in folder.iterdir() if _NAME.fullmatch(path.name)), key=_number_of)


def files_set_aside(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*{database.DAMAGED_SUFFIX}"))


def remove_drafts(folder: Path) -> None:
    """Clear up after a crash in `create_file`. A draft holds no receptions."""
    for path in folder.glob(f"*.sqlite{database.DRAFT_SUFFIX}"):
        with suppress(OSError):
            database.remove(path)


def create_file(folder: Path, timebase: Timebase, now: Age) -> FileInfo:
    """Make the next file. Its number follows that of every other, set aside or not."""
    numbers = (_number_of(path) for path in folder.iterdir() if _NAME.match(path.name))
    path = folder / f"{max(numbers, default=0) + 1:08}.sqlite"
    values = (*timebase, *map(float, (now.seconds, *now, *now)))
    database.create(path, FORMAT, ("INSERT INTO info VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values))
    return FileInfo(path, timebase, now.seconds, now, now)


def read_info(path: Path) -> FileInfo:
    """Raises LaterVersion or Damaged."""
    database.check_format(path, FORMAT)
    with database.reporting_damage(path), closing(database.connect(path, writable=False)) as file:
        return FileInfo.read(path, file)


def save_info(info: FileInfo) -> None:
    """Save the info of a file that is not open for writing."""
    with database.transaction(info.path) as file:
        info.save(file)


def drop_oldest_segments(path: Path, excess: int) -> bool:
    """Make a file that is not open `excess` bytes smaller, unless that would take every segment."""
    with database.transaction(path) as file:
        sizes = file.execute("SELECT segment, sum(length(data)) FROM blocks GROUP BY 1 ORDER BY 1")
        for segment, size in database.checked(path, sizes, int, int)[:-1]:
            excess -= size
            if excess <= 0:
                file.execute("DELETE FROM blocks WHERE segment <= ?", (segment,))
                file.execute("DELETE FROM segments WHERE id <= ?", (segment,))
                return True
    return False


class OpenFile:
    """The file that is being written. After any error, `abandon` it and open it again."""

    def __init__(self, info: FileInfo, unwanted: JournalEntry | None, ledger: Ledger) -> None:
        """Open the file, and read its journal.

        `unwanted` is an entry whose commit seemed to fail. If it is there after all, it is deleted,
        and the file's receipts are replaced by `ledger`, which does not include it.
        """
        self.info = info
        self._has_all_receipts = False
        self._inode = info.path.stat().st_ino
        self._connection = database.connect(info.path, writable=True)
        try:
            database.use_write_ahead_log(self._connection)
            if unwanted and unwanted.path == info.path:
                with self._connection:
                    self._connection.execute(
                        "DELETE FROM journal WHERE id = ? AND data = ?",
                        (unwanted.id, unwanted.block),
                    )
                    ledger.write_all(self._connection)
            rows = self._connection.execute("SELECT id, data FROM journal ORDER BY id")
            entries = database.checked(info.path, rows, int, bytes)
            if [number for number, _ in entries] != list(range(1, len(entries) + 1)):
                raise database.Damaged(info.path, "its journal has a gap")
            self._journal = [row for _, block in entries for row in unpack(block)]
        except BaseException:
            self._connection.close()
            raise
        self._entries = len(entries)
        self._mmsis = [mmsi_of(row[3]) for row in self._journal]
        self._journal_began = info.last_write.seconds

    def has_vanished(self) -> bool:
        return database.has_vanished(self.info.path, self._inode)

    def next_entry(self, rows: Sequence[Row]) -> JournalEntry:
        return JournalEntry(self.info.path, self._entries + 1, pack(rows, _JOURNAL_LEVEL))

    def append(
        self,
        entry: JournalEntry,
        rows: Sequence[Row],
        now: Age,
        ledger: Ledger,
        added: Sequence[Receipt],
    ) -> None:
        """Commit a journal entry, which was made from `rows`, to the disk.

        The `ledger` is committed with it. `added` are the receipts in it that are for this entry.
        """
        with self._connection:
            self._connection.execute("INSERT INTO journal VALUES (?, ?)", (entry.id, entry.block))
            if ledger.receipts and not self._has_all_receipts:
                ledger.write_all(self._connection)
            elif added:
                ledger.write_changed(self._connection, added)
        self.info.last_write, self._has_all_receipts = now, bool(ledger.receipts)
        self._entries += 1
        if not self._journal:
            self._journal_began = now.seconds
        self._journal += rows
        self._mmsis += [mmsi_of(row[3]) for row in rows]

    def save_info(self) -> None:
        with self._connection:
            self.info.save(self._connection)

    def compact_if_due(self, now: Age, longest: float) -> None:
        """Compact a journal that is large enough, or that is `longest` seconds old."""
        is_old = self._journal and now.seconds - self._journal_began >= longest
        if is_old or len(self._journal) >= SEGMENT_ROWS:
            self._compact()

    def close(self) -> None:
        """Leave one compact file, which can be read even from a read-only copy."""
        self._compact()
        with suppress(sqlite3.OperationalError):  # An export has it open. It is valid as it is.
            self._connection.execute("PRAGMA journal_mode = DELETE")
        self._connection.close()

    def abandon(self) -> None:
        self._connection.close()

    def _compact(self) -> None:
        with self._connection:
            self._connection.execute("DELETE FROM journal")
            for indexes in self._runs():
                self._write_segment(indexes)
            self.info.save(self._connection)
        self._entries, self._journal, self._mmsis = 0, [], []

    def _runs(self) -> Iterator[list[int]]:
        """The journal's indexes in order of time, cut at the longest of the long gaps."""
        times = [row[0] for row in self._journal]
        order = sorted(range(len(times)), key=times.__getitem__)
        cuts = []
        if order and times[order[-1]] - times[order[0]] > _SEGMENT_GAP:
            pairs = enumerate(pairwise(order), 1)
            gaps = nlargest(MOST_CUTS, ((times[b] - times[a], at) for at, (a, b) in pairs))
            cuts = sorted(at for gap, at in gaps if gap > _SEGMENT_GAP)
        return (order[start:end] for start, end in pairwise([0, *cuts, len(order)]) if order)

    def _write_segment(self, indexes: list[int]) -> None:
        rows, mmsis = self._journal, self._mmsis
        segment = self._connection.execute(
            "INSERT INTO segments (first_time, last_time, count) VALUES (?, ?, ?)",
            (rows[indexes[0]][0], rows[indexes[-1]][0], len(indexes)),
        ).lastrowid
        indexes.sort(key=mmsis.__getitem__)
        for start in range(0, len(indexes), BLOCK_ROWS):
            chosen = indexes[start : start + BLOCK_ROWS]
            block = pack([rows[index] for index in chosen], _SEGMENT_LEVEL)
            self._connection.execute(
                "INSERT INTO blocks (segment, first_mmsi, last_mmsi, data) VALUES (?, ?, ?, ?)",
                (segment, mmsis[chosen[0]], mmsis[chosen[-1]], block),
            )


def _number_of(path: Path) -> int:
    return int(path.name.partition(".")[0])
