"""One uplink's spool: its lock, its bounds, and what is done when its disk fails.

Each method blocks, may be called from any thread, and raises only `StorageFault`. After a fault the
next call starts afresh, so whatever was wrong with the disk heals by itself once it is put right.
"""

import errno
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from aismixer.storage import database
from aismixer.storage.faults import ERRORS, explaining_errors, room_to_leave
from aismixer.storage.spool_file import LOG_SIZE, SpoolFile
from aismixer.storage.state_dir import StateDir
from aismixer.uplink.data_use import DataUse
from aismixer.uplink.holding import Changes
from aismixer.uplink.records import Batch
from aismixer.uplink.spans import Spans
from aismixer.uplink.wall_clock import WallClock

_SHARED_MEMORY_SIZE = 32 << 10


class Written(NamedTuple):
    """The outcome of a write. `dropped` and `unreadable` count messages since the last one."""

    held: int
    data_use: DataUse
    had_room: bool
    """If the disk had none, no batch was added, though the rest of the write was done."""
    dropped: int
    unreadable: int


class Spool:
    """The file is opened at the first write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._state_dir = path.parent.parent
        self._hold = StateDir(path.parent, lock_name=f"{path.stem}.lock")
        self._file: SpoolFile | None = None
        self._lock, self._is_closed = threading.Lock(), False
        self._held = self._unreadable = 0

    def write(self, changes: Changes, used: DataUse, clock: WallClock, max_size: int) -> Written:
        """`used` is added to the stored count of bytes. If this raises, give it all again."""
        with self._using_file() as file:
            disk = shutil.disk_usage(self.path.parent)
            # What is here is nowhere else, so a spool may use room that the archive must leave.
            has_room, dropped = disk.free >= room_to_leave(disk.total) // 4, 0
            with file.connection:
                for span in changes.acknowledged:
                    file.forget(span)
                for batch in changes.batches if has_room else ():
                    file.add(batch, clock)
                while file.size() > max_size - LOG_SIZE - _SHARED_MEMORY_SIZE:
                    if not (count := file.drop_oldest()):
                        break
                    dropped += count
                file.remove_empty_streams()
                file.correct_times(clock)
                total = file.data_use().after(used, clock.is_certain)
                file.save_data_use(total)
                held = file.held()
            unreadable = self._unreadable + file.unreadable
            self._held, self._unreadable, file.unreadable = held, 0, 0
            return Written(held, total, has_room, dropped, unreadable)

    def oldest(self, skip: Spans, limit: int, clock: WallClock) -> Batch | None:
        """Up to `limit` consecutive messages that are not in `skip`, with times of this boot."""
        with self._using_file() as file, file.connection:
            return file.oldest(skip, limit, clock)

    def close(self) -> None:
        """A call that comes after this cannot take the lock back from our successor."""
        with self._lock:
            self._is_closed = True
            self._let_go()
            self._hold.release()

    @contextmanager
    def _using_file(self) -> Iterator[SpoolFile]:
        with self._lock, explaining_errors(self._state_dir):
            try:
                with database.reporting_damage(self.path):
                    yield self._opened()
            except database.Damaged as error:
                self._let_go()
                database.set_aside(error)
                self._note_all_lost()
                raise
            except ERRORS:
                self._let_go()
                raise

    def _opened(self) -> SpoolFile:
        if self._is_closed:
            raise OSError(errno.EBADF, "the spool has been closed")
        if self._file and self._file.has_vanished():
            self._let_go()
        if not self._hold.is_held():
            self._state_dir.mkdir(0o750, exist_ok=True)
            self._hold.hold()
        if self._file is None:
            is_new = not self.path.exists()
            self._file = SpoolFile(self.path)
            if is_new:
                self._note_all_lost()
        return self._file

    def _note_all_lost(self) -> None:
        self._unreadable, self._held = self._unreadable + self._held, 0

    def _let_go(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(*ERRORS):
                file.connection.close()
