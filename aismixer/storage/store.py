"""Everything that a mixer stores, behind one lock on its `state_dir`.

Each method blocks, may be called from any thread, and raises only `StorageFault`. After a fault the
next call starts afresh, so whatever was wrong with the disk heals by itself once it is put right.
"""

import errno
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from aismixer.clock import ClockReading
from aismixer.health.history import History, HourlyCount, StoredOutage
from aismixer.storage import archive_file, database
from aismixer.storage.archive_writer import ArchiveWriter, Heard, Limits, Relayed, Usage
from aismixer.storage.faults import ERRORS, explaining_errors
from aismixer.storage.history_file import HistoryFile
from aismixer.storage.receipts import Receipts
from aismixer.storage.state_dir import StateDir


class Store:
    """The archive and the history. Neither waits for the other."""

    def __init__(self, path: Path) -> None:
        self._state_dir, self._history = StateDir(path), HistoryFile(path)
        self._folder = path / archive_file.FOLDER
        self._archive: ArchiveWriter | None = None
        self._writes_under = 0
        """The lock's `times_acquired` at the last write. A change means it was lost meanwhile."""
        self._archive_lock, self._history_lock = threading.Lock(), threading.Lock()
        self._is_closed = False

    @property
    def receipts(self) -> Receipts | None:
        """What the archive has of each uplink, once a write has found out. This never blocks."""
        return self._archive.receipts if self._archive else None

    def write(
        self, batches: Sequence[Heard | Relayed], clock: ClockReading, limits: Limits
    ) -> Usage:
        """If this raises, give the receptions again. They are then stored once, and not twice."""
        with self._archive_lock, explaining_errors(self._state_dir.path):
            archive = self._archive = self._archive or ArchiveWriter(self._folder, clock)
            try:
                self._refuse_if_closed()
                self._state_dir.hold()
            except ERRORS:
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
                with suppress(*ERRORS):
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
        with self._history_lock, explaining_errors(self._state_dir.path):
            self._refuse_if_closed()
            self._state_dir.hold()
            try:
                yield
            except database.Damaged as error:
                database.set_aside(error)
                raise
