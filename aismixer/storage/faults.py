"""Turns whatever can go wrong with a disk, or with what is on it, into one kind of error."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aismixer.health import storage_reasons
from aismixer.health.condition import Reason
from aismixer.storage import database
from aismixer.storage.state_dir import InUse


class DiskFull(Exception):
    """So little room is left on the disk that we leave the rest of it to others."""


class StorageFault(Exception):
    """The disk, or what is on it, is in the way."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.text)
        self.reason = reason


ERRORS = (OSError, sqlite3.Error, InUse, DiskFull, database.Damaged, database.LaterVersion)


def room_to_leave(disk_size: int) -> int:
    """A twentieth of the disk, between 16 MiB and 1 GiB, but never more than a quarter of it."""
    return min(max(disk_size // 20, 16 << 20), 1 << 30, disk_size // 4)


@contextmanager
def explaining_errors(state_dir: Path) -> Iterator[None]:
    try:
        yield
    except ERRORS as error:
        raise StorageFault(_reason_for(error, str(state_dir))) from error


def _reason_for(error: Exception, folder: str) -> Reason:
    os_code = error.errno if isinstance(error, OSError) else None
    sqlite_code = database.error_code(error) if isinstance(error, sqlite3.Error) else None
    if isinstance(error, InUse):
        return storage_reasons.state_dir_in_use(folder)
    if isinstance(error, database.LaterVersion):
        return storage_reasons.later_format(str(error))
    is_full = os_code in (errno.ENOSPC, errno.EDQUOT) or sqlite_code == sqlite3.SQLITE_FULL
    if is_full or isinstance(error, DiskFull):
        return storage_reasons.disk_full(folder)
    if (
        os_code in (errno.EROFS, errno.EACCES, errno.EPERM)
        or sqlite_code == sqlite3.SQLITE_READONLY
        or (sqlite_code == sqlite3.SQLITE_CANTOPEN and _is_read_only(folder))
    ):
        return storage_reasons.disk_read_only(folder)
    if isinstance(error, FileNotFoundError):
        return storage_reasons.disk_missing(folder)
    return storage_reasons.disk_error(folder, getattr(error, "strerror", None) or str(error))


def _is_read_only(folder: str) -> bool:
    return os.access(folder, os.F_OK) and not os.access(folder, os.W_OK)
