"""Writes the archive, and keeps it within its limits.

- The archive is a series of files, and only the newest is written to. Space is given back by
  deleting whole files, the oldest first.
- A damaged file is set aside, and a later version's is left alone. Neither is ever deleted.
- A call that raises has stored none of its receptions, so they can be given again.
"""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from aismixer.core.engine import Reception
from aismixer.storage import archive_file, database
from aismixer.storage.archive_file import FileInfo, OpenFile
from aismixer.storage.blocks import Row
from aismixer.storage.timekeeping import Age, AgeCounter, ClockReading, Timebase

log = logging.getLogger(__name__)

LARGEST_FILE = 64 << 20
LONGEST_FILE = 86_400.0
LONGEST_JOURNAL = 3600.0
_FILES = 10
"""A file spans at most a tenth of `keep` and of `max_size`, so deleting one costs little."""

Heard = tuple[float, Sequence[Reception]]
"""Receptions, and when they were heard on the monotonic clock."""


class Limits(NamedTuple):
    """How long receptions are kept, in seconds, and how many bytes they may take."""

    keep: float
    max_size: int


class DiskFull(Exception):
    """So little room is left on the disk that we leave the rest of it to others."""


class Usage(NamedTuple):
    """How the archive stands."""

    size: int
    is_short_of_room: bool
    is_time_certain: bool
    set_aside: int
    later_version: int


def room_to_leave(disk_size: int) -> int:
    """A twentieth of the disk, but no less than 16 MiB and no more than 1 GiB."""
    return min(max(disk_size // 20, 16 << 20), 1 << 30)


class ArchiveWriter:
    """The archive in one folder. Make a new one after any error."""

    def __init__(self, folder: Path, clock: ClockReading) -> None:
        self._folder = folder
        self._open: OpenFile | None = None
        self._files: list[FileInfo] = []
        self._closed_sizes: dict[Path, int] = {}
        self._later_version = 0
        self._size_when_short: int | None = None
        self._last_stamp = (0, 0)
        folder.mkdir(exist_ok=True)
        for path in archive_file.files_in(folder):
            self._take_in(path)
        self._ages = AgeCounter(self._files[-1].last_write if self._files else None, clock)
        self._has_resumed = False

    def write(self, batches: Sequence[Heard], clock: ClockReading, limits: Limits) -> Usage:
        """Do any upkeep that is due, and then store the receptions, of which there may be none."""
        now = self._ages.advance(clock, limits.keep)
        with self._setting_damage_aside():
            self._delete_what_must_go(now, limits)
            self._resume()
            self._correct_times(clock)
            self._close_if_done(now, clock, limits)
            if batches:
                file = self._open or self._begin_file(now, clock)
                with database.reporting_damage(file.info.path):
                    file.append(self._rows(batches, file.info.timebase), now)
        latest = self._files[-1].timebase if self._files else None
        return Usage(
            self._size(),
            self._size_when_short is not None,
            Timebase.of(clock, latest).is_certain,
            sum(1 for _ in self._folder.glob("*.damaged")),
            self._later_version,
        )

    def close(self) -> None:
        if file := self._open:
            with database.reporting_damage(file.info.path):
                file.close()
            self._open = None
            self._closed_sizes[file.info.path] = database.size_of(file.info.path)

    def abandon(self) -> None:
        """Let go of the open file without writing to it."""
        if self._open:
            self._open.abandon()
            self._open = None

    def _take_in(self, path: Path) -> None:
        try:
            self._files.append(archive_file.read_info(path))
            self._closed_sizes[path] = database.size_of(path)
        except database.LaterVersion as error:
            self._later_version += 1
            log.warning("%s", error)
        except database.Damaged as error:
            log.error("%s; it is now %s", error, database.set_aside(path).name)

    @contextmanager
    def _setting_damage_aside(self) -> Iterator[None]:
        try:
            yield
        except database.Damaged as error:
            self.abandon()
            log.error("%s; it is now %s", error, database.set_aside(error.path).name)
            raise

    def _resume(self) -> None:
        """Carry on in the newest file, so that a service that keeps restarting makes no more."""
        if self._files and not self._has_resumed:
            self._open_file(self._files[-1])
        self._has_resumed = True

    def _begin_file(self, now: Age, clock: ClockReading) -> OpenFile:
        timebase = Timebase.of(clock, self._files[-1].timebase if self._files else None)
        self._files.append(archive_file.create_file(self._folder, timebase, now))
        return self._open_file(self._files[-1])

    def _open_file(self, info: FileInfo) -> OpenFile:
        with database.reporting_damage(info.path):
            self._open = OpenFile(info)
        self._closed_sizes.pop(info.path, None)
        return self._open

    def _close_if_done(self, now: Age, clock: ClockReading, limits: Limits) -> None:
        if (file := self._open) is None:
            return
        if file.has_vanished():
            raise FileNotFoundError(f"{file.info.path} has gone")
        with database.reporting_damage(file.info.path):
            file.compact_if_due(now, LONGEST_JOURNAL)
        is_old = now.seconds - file.info.began >= min(limits.keep / _FILES, LONGEST_FILE)
        is_large = file.info.path.stat().st_size >= min(limits.max_size // _FILES, LARGEST_FILE)
        if is_old or is_large or not file.info.timebase.fits(clock):
            self.close()

    def _correct_times(self, clock: ClockReading) -> None:
        for info in self._files:
            better = info.timebase.corrected_by(clock)
            if better == info.timebase:
                continue
            moved = (better.shift - info.timebase.shift) / 1000
            info.timebase = better
            info.last_write = info.last_write._replace(unix=info.last_write.unix + moved)
            if self._open and self._open.info is info:
                self._open.save_info()
            else:
                archive_file.save_info(info)

    def _delete_what_must_go(self, now: Age, limits: Limits) -> None:
        for info in [each for each in self._files if each.path in self._closed_sizes]:
            if info.last_write.is_older_than(limits.keep, now):
                self._delete(info)
        # Room is kept for the open file to grow to its full size.
        most = limits.max_size - min(limits.max_size // _FILES, LARGEST_FILE)
        disk = shutil.disk_usage(self._folder)
        wanted = room_to_leave(disk.total)
        # If something else fills the disk, we stop growing, but do not give up what we have.
        if disk.free >= wanted:
            self._size_when_short = None
        elif self._size_when_short is None:
            self._size_when_short = self._size()
        while self._closed_sizes and self._size() > min(most, self._size_when_short or most):
            self._delete(self._files[0])
        if shutil.disk_usage(self._folder).free < wanted // 2:
            raise DiskFull

    def _delete(self, info: FileInfo) -> None:
        database.remove(info.path)
        self._files.remove(info)
        del self._closed_sizes[info.path]

    def _size(self) -> int:
        open_size = database.size_of(self._open.info.path) if self._open else 0
        return open_size + sum(self._closed_sizes.values())

    def _rows(self, batches: Sequence[Heard], timebase: Timebase) -> list[Row]:
        rows: list[Row] = []
        last_time, next_rank = self._last_stamp
        for heard, receptions in batches:
            time = round(1000 * heard) + timebase.offset
            first = next_rank if time == last_time else 0
            ranked = enumerate(receptions, first)
            rows += [(time, rank, sender, "\n".join(texts)) for rank, (texts, sender) in ranked]
            last_time, next_rank = time, first + len(receptions)
        self._last_stamp = last_time, next_rank
        return rows
