"""Writes the archive, and keeps it within its limits.

- The archive is a series of files, and only the newest is written to. Space is given back by
  deleting whole files, the oldest first.
- Receptions go to the disk before any upkeep that can wait, so that a power cut loses little.
- The receptions of a call that raises can be given again, and are then stored only once.
"""

import logging
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from aismixer.clock import ClockReading
from aismixer.core.engine import Reception
from aismixer.storage import archive_file, database
from aismixer.storage.archive_file import FileInfo, JournalEntry, OpenFile
from aismixer.storage.archive_folder import ArchiveFolder
from aismixer.storage.blocks import Row
from aismixer.storage.faults import DiskFull, room_to_leave
from aismixer.storage.receipts import Ledger, Receipt, Receipts
from aismixer.storage.timekeeping import Age, AgeCounter, Timebase

log = logging.getLogger(__name__)

LARGEST_FILE = 64 << 20
LONGEST_FILE = 86_400.0
LONGEST_JOURNAL = 3600.0
_FILES = 10
"""A file spans at most a tenth of `keep` and of `max_size`, so deleting one costs little."""
_LEAST_SIZE = 10**6
"""The archive may grow to this size even on a disk that is short of room."""
_AGE_SAVED_EVERY = 60.0
_UNREADABLE_TRIED_EVERY = 600.0

Heard = tuple[float, Sequence[Reception]]
"""Receptions, and when they were heard on the monotonic clock."""


class Relayed(NamedTuple):
    """Receptions that an uplink has brought. Each has its own time, on the monotonic clock."""

    taken: float
    receptions: Sequence[Reception]
    times: Sequence[float]
    receipt: Receipt


class Limits(NamedTuple):
    """How long receptions are kept, in seconds, and how many bytes they may take."""

    keep: float
    max_size: int


class Usage(NamedTuple):
    """The archive's size and state. The last two fields count the files that it cannot use."""

    size: int
    is_short_of_room: bool
    is_time_certain: bool
    set_aside: int
    later_version: int


class ArchiveWriter:
    """The archive in one folder. After an error, the next write reads the folder afresh."""

    def __init__(self, folder: Path, clock: ClockReading) -> None:
        self._folder = ArchiveFolder(folder)
        self._scanned_at: float | None = None
        self._open: OpenFile | None = None
        self._ages = AgeCounter(None, clock)
        self._size_when_short: int | None = None
        self._last_stamp = (0, 0)
        self._in_doubt: JournalEntry | None = None
        """The entry of a commit that failed. If only the fsync failed, it may be in the file."""
        self._ledger = Ledger()
        self._has_read_ledger = self._has_appended = False

    @property
    def receipts(self) -> Receipts | None:
        """The receipts, or None until they have been read. Any thread may ask for them."""
        return self._ledger.receipts if self._has_read_ledger else None

    def write(
        self, batches: Sequence[Heard | Relayed], clock: ClockReading, limits: Limits
    ) -> Usage:
        """Store the receptions, of which there may be none, and do any upkeep that is due."""
        with self._abandoning_on_error():
            now = self._prepare(clock, limits)
            usage = self._usage(clock)
            if not self._has_room():
                self._do_upkeep(now, limits)
                if not self._has_room():
                    if self._folder.unreadable:  # A full disk may be why, so look again next time.
                        self.abandon()
                    raise DiskFull
            self._append(batches, now, clock)
        try:
            with self._abandoning_on_error():
                self._do_upkeep(now, limits)
                return self._usage(clock)
        except (OSError, sqlite3.Error, database.Damaged) as error:
            # The receptions are stored. The next write starts with the upkeep, and raises if the
            # fault lasts.
            log.warning("the archive's upkeep failed: %s", error)
            return usage

    def close(self) -> None:
        if file := self._open:
            with database.reporting_damage(file.info.path):
                if file.has_vanished():
                    raise FileNotFoundError(f"{file.info.path} has gone")
                file.close()
            self._open = None
            self._folder.note_closed(file.info)

    def abandon(self) -> None:
        """Let go of the open file without adding to it."""
        file, self._open, self._scanned_at = self._open, None, None
        if file:
            file.abandon()

    @contextmanager
    def _abandoning_on_error(self) -> Iterator[None]:
        try:
            yield
        except DiskFull:
            raise  # No write has failed, so all is as we know it.
        except BaseException as error:
            self.abandon()
            if isinstance(error, database.Damaged):
                database.set_aside(error)
            raise

    def _prepare(self, clock: ClockReading, limits: Limits) -> Age:
        """Do what cannot wait until the receptions are stored. Gives the archive's age."""
        if self._is_scan_due(clock):
            now = self._start_afresh(clock, limits)
        else:
            now = self._ages.advance(clock, limits.keep)
            self._correct_times(now, clock)
        if file := self._open:
            # Upkeep closes a file in time, unless it has been a long while since the last write.
            is_overdue = now.seconds - file.info.began >= 2 * _longest_file(limits)
            if is_overdue or not file.info.timebase.fits(clock):
                self.close()
        return now

    def _is_scan_due(self, clock: ClockReading) -> bool:
        if self._scanned_at is None or (self._open and self._open.has_vanished()):
            return True
        waited = clock.monotonic - self._scanned_at
        return bool(self._folder.unreadable) and waited >= _UNREADABLE_TRIED_EVERY

    def _start_afresh(self, clock: ClockReading, limits: Limits) -> Age:
        self.abandon()
        folder, known = self._folder, self._folder.newest
        folder.scan()
        if self._in_doubt and self._in_doubt.path in folder.unreadable:
            raise folder.unreadable[self._in_doubt.path]
        if not self._has_appended:
            self._ledger = Ledger.read([info.path for info in folder.files])
            self._has_read_ledger = True
        newest = folder.newest
        if not (known and newest and (known.path, known.began) == (newest.path, newest.began)):
            self._ages = AgeCounter(folder.last_seen(), clock)
        now = self._ages.advance(clock, limits.keep)
        self._delete_what_must_go(now, limits)  # On a full disk, nothing else may be possible.
        if folder.newest:
            # We carry on in the newest file, so that a service that keeps restarting makes no more.
            self._open_file(folder.newest)
        self._in_doubt = None
        self._correct_times(now, clock)
        self._do_upkeep(now, limits)
        self._scanned_at = clock.monotonic
        return now

    def _append(self, batches: Sequence[Heard | Relayed], now: Age, clock: ClockReading) -> None:
        # Before a reload, the previous recorder may have stored a batch without learning that it
        # had.
        has = self._ledger.has
        batches = [b for b in batches if not (isinstance(b, Relayed) and has(b.receipt))]
        added = [batch.receipt for batch in batches if isinstance(batch, Relayed)]
        if not any(batch[1] for batch in batches):
            # These are not worth a write, but without them a stream's receipts would have holes.
            self._ledger = self._ledger.plus(added)
            return
        file = self._open or self._begin_file(now, clock)
        rows, ledger = self._rows(batches, file.info.timebase), self._ledger.plus(added)
        ledger.note_written(added, now.seconds)
        self._in_doubt, self._has_appended = file.next_entry(rows), True
        with database.reporting_damage(file.info.path):
            file.append(self._in_doubt, rows, now, ledger, added)
        self._in_doubt, self._ledger = None, ledger

    def _begin_file(self, now: Age, clock: ClockReading) -> OpenFile:
        """Start a new file. It inherits the receipts of whatever may still be in the archive."""
        info = self._folder.add_file(self._timebase(clock), now)
        self._ledger = self._ledger.since(min(each.began for each in self._folder.files))
        return self._open_file(info)

    def _open_file(self, info: FileInfo) -> OpenFile:
        with database.reporting_damage(info.path):
            self._open = OpenFile(info, self._in_doubt, self._ledger)
        self._folder.note_open(info)
        return self._open

    def _timebase(self, clock: ClockReading) -> Timebase:
        newest = self._folder.newest
        return Timebase.of(clock, newest.timebase if newest else None)

    def _correct_times(self, now: Age, clock: ClockReading) -> None:
        for info in self._folder.files:
            better = info.timebase.corrected_by(clock)
            if better != info.timebase:
                moved = (better.shift - info.timebase.shift) / 1000
                info.timebase = better
                info.last_write = info.last_write._replace(unix=info.last_write.unix + moved)
                self._save_info(info, now)

    def _save_info(self, info: FileInfo, now: Age) -> None:
        info.last_seen = now
        if self._open and self._open.info is info:
            with database.reporting_damage(info.path):
                self._open.save_info()
        else:
            archive_file.save_info(info)

    def _do_upkeep(self, now: Age, limits: Limits) -> None:
        if file := self._open:
            with database.reporting_damage(file.info.path):
                file.compact_if_due(now, LONGEST_JOURNAL)
            is_old = now.seconds - file.info.began >= _longest_file(limits)
            if is_old or file.info.path.stat().st_size >= self._largest_file(limits):
                self.close()
        self._delete_what_must_go(now, limits)
        newest, interval = self._folder.newest, min(_AGE_SAVED_EVERY, _longest_file(limits))
        if newest and now.seconds - newest.last_seen.seconds >= interval:
            self._save_info(newest, now)

    def _largest_file(self, limits: Limits) -> int:
        """The size at which a file is closed. It is smaller if the disk cannot hold `max_size`."""
        disk = shutil.disk_usage(self._folder.path)
        room = self._folder.size() + max(0, disk.free - room_to_leave(disk.total))
        return min(limits.max_size // _FILES, max(room, _LEAST_SIZE) // _FILES, LARGEST_FILE)

    def _delete_what_must_go(self, now: Age, limits: Limits) -> None:
        self._folder.delete_older_than(limits.keep, now)
        largest = min(limits.max_size // _FILES, LARGEST_FILE)
        # The margin is for what the next write adds.
        self._folder.shrink_to(limits.max_size - largest, cut_files_above=3 * largest)
        disk = shutil.disk_usage(self._folder.path)
        if disk.free >= room_to_leave(disk.total):
            self._size_when_short = None
            return
        # If something else fills the disk, we stop growing, but do not give up what we have.
        if self._size_when_short is None:
            self._size_when_short = max(self._folder.size(), _LEAST_SIZE)
        self._folder.shrink_to(self._size_when_short)

    def _has_room(self) -> bool:
        disk = shutil.disk_usage(self._folder.path)
        return disk.free >= room_to_leave(disk.total) // 2

    def _usage(self, clock: ClockReading) -> Usage:
        return Usage(
            self._folder.size(),
            self._size_when_short is not None,
            self._timebase(clock).is_certain,
            len(archive_file.files_set_aside(self._folder.path)),
            len(self._folder.later_version),
        )

    def _rows(self, batches: Sequence[Heard | Relayed], timebase: Timebase) -> list[Row]:
        rows: list[Row] = []
        last_time, next_rank = self._last_stamp
        for heard, receptions in _by_time_heard(batches):
            time = round(1000 * heard) + timebase.offset
            first = next_rank if time == last_time else 0
            ranked = enumerate(receptions, first)
            rows += [(time, rank, sender, "\n".join(texts)) for rank, (texts, sender) in ranked]
            last_time, next_rank = time, first + len(receptions)
        self._last_stamp = last_time, next_rank
        return rows


def _by_time_heard(batches: Sequence[Heard | Relayed]) -> Iterator[Heard]:
    for batch in batches:
        if isinstance(batch, Relayed):
            yield from zip(batch.times, zip(batch.receptions), strict=True)
        else:
            yield batch


def _longest_file(limits: Limits) -> float:
    return min(limits.keep / _FILES, LONGEST_FILE)
