"""Everything that a mixer stores, behind one lock on its `state_dir`.

Each method blocks, may be called from any thread, and raises only `StorageFault`. After a fault the
next call starts afresh, so whatever was wrong with the disk heals by itself once it is put right.
"""

import errno
import logging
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

log = logging.getLogger(__name__)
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
        self._archive: ArchiveWriter | None = None
        self._archive_lock, self._history_lock = threading.Lock(), threading.Lock()

    def write(self, batches: Sequence[Heard], clock: ClockReading, limits: Limits) -> Usage:
        """If this raises, none of the receptions has been stored."""
        with self._archive_lock, self._explaining_errors():
            if not self._state_dir.is_held():
                self._abandon_archive()
                self._state_dir.acquire()
            try:
                folder = self._state_dir.path / archive_file.FOLDER
                self._archive = self._archive or ArchiveWriter(folder, clock)
                return self._archive.write(batches, clock, limits)
            except (OSError, sqlite3.Error, database.Damaged):
                self._abandon_archive()
                raise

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
        with self._archive_lock:
            with suppress(*_ERRORS):
                if self._archive:
                    self._archive.close()
            self._abandon_archive()
            self._state_dir.release()

    def _abandon_archive(self) -> None:
        archive, self._archive = self._archive, None
        if archive:
            archive.abandon()

    @contextmanager
    def _using_history(self) -> Iterator[None]:
        with self._history_lock, self._explaining_errors():
            if not self._state_dir.is_held():
                raise (
                    InUse if self._state_dir.path.exists() else FileNotFoundError(errno.ENOENT, "")
                )
            try:
                yield
            except database.Damaged as error:
                log.error("%s; it is now %s", error, database.set_aside(error.path).name)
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
    ):
        return reasons.disk_read_only(folder)
    if isinstance(error, FileNotFoundError):
        return reasons.disk_missing(folder)
    return reasons.disk_error(folder, getattr(error, "strerror", None) or str(error))
