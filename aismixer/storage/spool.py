"""One uplink's spool: its lock, its bounds, and what is done when its disk fails.

Each method blocks, may be called from any thread, and raises only `StorageFault`. After a fault the
next call starts afresh, so whatever was wrong with the disk heals by itself once it is put right.
"""

import errno
import shutil
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from aismixer.storage import database, spool_rescue
from aismixer.storage.faults import ERRORS, explaining_errors, room_to_leave
from aismixer.storage.spool_file import SpoolFile
from aismixer.storage.state_dir import StateDir
from aismixer.uplink.data_use import DataUse
from aismixer.uplink.records import Batch
from aismixer.uplink.send_buffer import Changes
from aismixer.uplink.spans import Spans
from aismixer.uplink.wall_clock import WallClock

_SHARED_MEMORY_SIZE = 32 << 10
_DROPPED_AT_ONCE = 8 << 10
"""How many bytes a full spool frees at a time. Freeing a few at each write wears the card more."""
_RESCUED_AT_ONCE = 64
"""How many chunks are copied out of a damaged spool in one transaction."""

T = TypeVar("T")


class Written(NamedTuple):
    """The outcome of a write. `dropped` and `unreadable` count messages since the last one."""

    held: int
    data_use: DataUse
    had_room: bool
    """False if the disk was full. No batch was added then, but the rest of the write was done."""
    dropped: int
    unreadable: int


class Spool:
    """Stores a station's unacknowledged messages. Its file is opened at the first call."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._state_dir = path.parent.parent
        self._file_lock = StateDir(path.parent, lock_name=f"{path.stem}.lock")
        self._file: SpoolFile | None = None
        self._lock, self._is_closed = threading.Lock(), False
        self._held: int | None = None
        """How many messages the file holds, or None until the first write."""
        self._unreadable, self._data_use = 0, DataUse()
        self._to_rescue: Path | None = None

    def write(self, changes: Changes, used: DataUse, clock: WallClock, max_size: int) -> Written:
        """Apply the changes, and add `used` to the stored count of bytes.

        If this raises, pass the same again.
        """

        def write(file: SpoolFile) -> Written:
            has_room = self._has_room()
            with file.connection:
                for span in changes.acknowledged:
                    file.forget(span)
                for batch in changes.batches if has_room else ():
                    file.add(batch, clock)
                file.remove_empty_streams()
                dropped = _shrink(file, max_size - database.LOG_SIZE - _SHARED_MEMORY_SIZE)
                file.correct_times(clock)
                # After the first write we trust our own count, as the file may since have been
                # replaced by a new one or by a backup.
                stored = file.data_use() if self._held is None else self._data_use
                total = stored.after(used, clock.is_certain)
                file.save_data_use(total)
                held = file.held()
            unreadable = self._unreadable + file.unreadable
            self._held, self._data_use, self._unreadable, file.unreadable = held, total, 0, 0
            return Written(held, total, has_room, dropped, unreadable)

        return self._with_file(write)

    def oldest(self, skip: Spans, limit: int, clock: WallClock) -> Batch | None:
        """Up to `limit` consecutive messages that are not in `skip`, with times of this boot."""

        def read(file: SpoolFile) -> Batch | None:
            with file.connection:
                batch = file.oldest(skip, limit, clock)
            self._note_lost(file.unreadable)
            file.unreadable = 0
            return batch

        return self._with_file(read)

    def close(self) -> None:
        """Close the spool for good, so that no later call takes the lock from our successor."""
        with self._lock:
            self._is_closed = True
            self._close_file()
            self._file_lock.release()

    def _with_file(self, use: Callable[[SpoolFile], T]) -> T:
        with self._lock, explaining_errors(self._state_dir):
            try:
                return self._try(use)
            except database.Damaged:
                return self._try(use)  # The damaged file has made way for a new one.

    def _try(self, use: Callable[[SpoolFile], T]) -> T:
        try:
            with database.reporting_damage(self.path):
                return use(self._opened())
        except ERRORS as error:
            self._close_file()
            if isinstance(error, database.Damaged):
                self._to_rescue = database.set_aside(error)
            raise

    def _opened(self) -> SpoolFile:
        if self._is_closed:
            raise OSError(errno.EBADF, "the spool has been closed")
        if self._file and self._file.has_vanished():
            self._close_file()
        if not self._file_lock.is_held():
            self._state_dir.mkdir(0o750, exist_ok=True)
            self._file_lock.hold()
        if self._file is None:
            is_new = not self.path.exists()
            self._file = SpoolFile(self.path)
            if damaged := self._to_rescue:
                self._to_rescue = None
                self._rescue(damaged, self._file)
            elif is_new:
                self._note_lost(self._held or 0)
        return self._file

    def _rescue(self, damaged: Path, file: SpoolFile) -> None:
        """Copy what can be read of a damaged spool into `file`, and count the rest as lost.

        If we cannot tell how many it held, we count one, so that the loss still shows.
        """
        streams = spool_rescue.streams_in(damaged)
        had = 1 if self._held is None else self._held
        had = had if streams is None else sum(stream.held for stream in streams)
        rescued = 0
        try:
            for stream in streams or ():
                with closing(spool_rescue.batches_in(damaged, stream)) as batches:
                    while self._has_room() and (some := list(islice(batches, _RESCUED_AT_ONCE))):
                        with file.connection:
                            for batch in some:
                                file.add(batch, stream.clock)
                        rescued += sum(batch.span.size for batch in some)
        finally:
            self._note_lost(max(0, had - rescued))

    def _note_lost(self, count: int) -> None:
        self._unreadable += count
        if self._held:
            self._held = max(0, self._held - count)

    def _has_room(self) -> bool:
        """A spool holds the only copy of its messages, so it may fill more of the disk."""
        disk = shutil.disk_usage(self.path.parent)
        return disk.free >= room_to_leave(disk.total) // 4

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(*ERRORS):
                file.connection.close()


def _shrink(file: SpoolFile, size: int) -> int:
    """Drop the oldest messages if the file is over this size, and tell how many went."""
    dropped = 0
    if file.size() > size:
        while file.size() > size - _DROPPED_AT_ONCE and (count := file.drop_oldest()):
            dropped += count
    return dropped
