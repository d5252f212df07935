"""Everything that a mixer stores, behind one lock on its `state_dir`.

Each method blocks, may be called from any thread, and raises only `StorageFault`. After a fault the
next call starts afresh, so whatever was wrong with the disk heals by itself once it is put right.
"""

import errno
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from aismixer.health import reasons
from aismixer.health.condition import Reason
from aismixer.health.history import History, HourlyCount, StoredOutage
from aismixer.storage import archive_file, database
from aismixer.storage.archive_writer import ArchiveWriter, DiskFull, Heard, Limits, Usage
from aismixer.storage.history_file import HistoryFile
from aismixer.storage.state_dir import InUse, StateDir
from aismixer.storage.timekeeping import ClockReading

_ERRORS = (OSError, sqlite3.Error, InUse, DiskFull, database.Damaged, database.LaterVersion)


class StorageFault(Exception):
    """The disk, or what is on it, is in the way."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.text)
        self.reason = reason


class Store:
    """The archive and the history. Neither waits for the other."""

    def __init__(self, path: Path) -> None:
        self._state_dir, self._history = StateDir(path), HistoryFile(path)
        self._folder = path / archive_file.FOLDER
        self._archive: ArchiveWriter | None = None
        self._writes_under = 0
        """Which acquisition of the lock the archive was last written under."""
        self._archive_lock, self._history_lock = threading.Lock(), threading.Lock()
        self._is_closed = False

    def write(self, batches: Sequence[Heard], clock: ClockReading, limits: Limits) -> Usage:
        """If this raises, give the receptions again. They are then stored once, and not twice."""
        with self._archive_lock, self._explaining_errors():
            archive = self._archive = self._archive or ArchiveWriter(self._folder, clock)
            try:
                self._refuse_if_closed()
                self._state_dir.hold()
            except _ERRORS:
                archive.abandon()
                raise
            if self._writes_under != self._state_dir.times_acquired:
                self._writes_under = self._state_dir.times_acquired
                archive.abandon()  # This may be another folder than the one that it knows.
            return archive.write(batches, clock, limits)

    def add_history(
        self, counts: Sequence[HourlyCount], outages: Sequence[StoredOutage], now: float
    ) -> None:
        with self._using_history():
            self._history.add(counts, outages, now)

    def read_history(self, now: float, name: str | None) -> History:
        with self._using_history():
            return self._history.read(now, name)

    def close(self) -> None:
        """Compact what was written last. If that fails, the journal is still there to be read."""
        with self._archive_lock, self._history_lock:
            self._is_closed = True
            if self._archive:
                with suppress(*_ERRORS):
                    if self._state_dir.is_held():
                        self._archive.close()
                self._archive.abandon()
            self._state_dir.release()

    def _refuse_if_closed(self) -> None:
        """A call that comes late must not take the lock back from our successor."""
        if self._is_closed:
            raise OSError(errno.EBADF, "the archive has been closed")

    @contextmanager
    def _using_history(self) -> Iterator[None]:
        with self._history_lock, self._explaining_errors():
            self._refuse_if_closed()
            self._state_dir.hold()
            try:
                yield
            except database.Damaged as error:
                database.set_aside(error)
                raise

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except _ERRORS as error:
            raise StorageFault(_reason_for(error, str(self._state_dir.path))) from error


def _reason_for(error: Exception, folder: str) -> Reason:
    os_code = error.errno if isinstance(error, OSError) else None
    sqlite_code = database.error_code(error) if isinstance(error, sqlite3.Error) else None
    if isinstance(error, InUse):
        return reasons.state_dir_in_use(folder)
    if isinstance(error, database.LaterVersion):
        return reasons.later_format(str(error))
    is_full = os_code in (errno.ENOSPC, errno.EDQUOT) or sqlite_code == sqlite3.SQLITE_FULL
    if is_full or isinstance(error, DiskFull):
        return reasons.disk_full(folder)
    if (
        os_code in (errno.EROFS, errno.EACCES, errno.EPERM)
        or sqlite_code == sqlite3.SQLITE_READONLY
        or (sqlite_code == sqlite3.SQLITE_CANTOPEN and _is_read_only(folder))
    ):
        return reasons.disk_read_only(folder)
    if isinstance(error, FileNotFoundError):
        return reasons.disk_missing(folder)
    return reasons.disk_error(folder, getattr(error, "strerror", None) or str(error))


def _is_read_only(folder: str) -> bool:
    return os.access(folder, os.F_OK) and not os.access(folder, os.W_OK)
