"""The folder that holds what a mixer stores, and the lock that keeps a second mixer out of it."""

import fcntl
import os
import threading
from pathlib import Path
from typing import IO


class InUse(Exception):
    """Another mixer has the folder."""


class StateDir:
    """One process's hold on its `state_dir`, or on one spool in it."""

    def __init__(self, path: Path, lock_name: str = "lock") -> None:
        self.path = path
        self._lock_path = path / lock_name
        self._lock: IO[bytes] | None = None
        self._acquiring = threading.Lock()
        self.times_acquired = 0

    def hold(self) -> None:
        """Take the lock, unless we have it. Raises InUse or OSError."""
        with self._acquiring:
            if not self.is_held():
                self._acquire()

    def is_held(self) -> bool:
        """Whether we have the lock, and the folder has not been removed or replaced since."""
        try:
            found = self._lock_path.stat()
        except FileNotFoundError:
            return False
        return self._lock is not None and os.path.samestat(found, os.fstat(self._lock.fileno()))

    def release(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def _acquire(self) -> None:
        """The folder is made, but not its parents. If they are missing, a disk is not mounted."""
        self.release()
        self.path.mkdir(0o750, exist_ok=True)
        lock = self._lock_path.open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            lock.close()
            raise InUse if isinstance(error, BlockingIOError) else error from None
        self._lock = lock
        self.times_acquired += 1
