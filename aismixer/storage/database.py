"""What all our SQLite files share: a format with a version, and what is done about damage."""

import os
import sqlite3
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from aismixer.storage.blocks import DamagedBlock

BUSY_TIMEOUT = 2.0
# A commit rewrites whole pages, so small pages spare an SD card.
_PAGE_SIZE = 1024
_MAGIC = b"SQLite format 3\0"
_HEADER = struct.Struct(">16s44xI4x4s")
_SIDE_FILES = ("-wal", "-shm", "-journal")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Format(NamedTuple):
    """One kind of file. Its header holds the four bytes of `application_id`, and its version."""

    application_id: bytes
    version: int
    schema: str


class LaterVersion(Exception):
    """A file was written by a later version of aismixer. It has not been opened."""

    def __init__(self, path: Path, version: int, known: int) -> None:
        super().__init__(
            f"{path} has format {version}, and this aismixer knows only format {known}; "
            "upgrade aismixer to use it"
        )


class Damaged(Exception):
    """A file cannot be read as what it should be."""

    def __init__(self, path: Path, why: object) -> None:
        super().__init__(f"{path} is damaged: {why}")
        self.path = path


def create(path: Path, form: Format, first_row: tuple[str, Sequence[object]] | None = None) -> None:
    """Make an empty file. It is named only once it is whole, so no crash leaves half of one."""
    draft = path.with_name(f"{path.name}.new")
    remove(draft)
    with closing(sqlite3.connect(draft)) as database:
        database.executescript(
            f"PRAGMA page_size = {_PAGE_SIZE}; PRAGMA auto_vacuum = FULL; BEGIN;"
            f"PRAGMA application_id = {int.from_bytes(form.application_id)};"
            f"PRAGMA user_version = {form.version}; {form.schema}"
        )
        if first_row:
            database.execute(*first_row)
        database.commit()
    remove(path)  # A journal that an earlier file of this name has left would corrupt this one.
    draft.rename(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def check_format(path: Path, form: Format) -> None:
    """Raises LaterVersion or Damaged. SQLite may write to a file that it opens, so it is not asked.

    Closing any descriptor of a file drops this process's locks on it, so never call this for a file
    that the process has open.
    """
    with path.open("rb") as file:
        header = file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
    magic, version, application_id = _HEADER.unpack(header)
    if (magic, application_id) != (_MAGIC, form.application_id):
        raise Damaged(path, "it does not start as our files do")
    if version > form.version:
        raise LaterVersion(path, version, form.version)


def connect(path: Path, *, writable: bool) -> sqlite3.Connection:
    """Open a file that exists. The connection may pass from thread to thread, one at a time."""
    # Even a reader asks to write if it may, since only then can it recover a file after a crash.
    mode = "rw" if writable or os.access(path, os.W_OK) else "ro"
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    database = sqlite3.connect(uri, BUSY_TIMEOUT, uri=True, check_same_thread=False)
    try:
        database.execute("PRAGMA synchronous = FULL" if writable else "PRAGMA query_only = ON")
    except sqlite3.Error:
        database.close()
        raise
    return database


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn the errors that say that this file is broken, and not the disk, into Damaged."""
    try:
        yield
    except DamagedBlock as error:
        raise Damaged(path, error) from error
    except sqlite3.DatabaseError as error:
        if error_code(error) in _DAMAGE:
            raise Damaged(path, error) from error
        raise


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a file for one transaction, and close it again. Raises Damaged."""
    with reporting_damage(path), closing(connect(path, writable=True)) as database, database:
        yield database


def error_code(error: sqlite3.Error) -> int:
    """SQLite's primary result code. Text that cannot be decoded has none, and counts as corrupt."""
    return int(getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)) & 0xFF


def size_of(path: Path) -> int:
    return sum(each.stat().st_size for each in _with_side_files(path) if each.exists())


def remove(path: Path) -> None:
    for each in _with_side_files(path):
        each.unlink(missing_ok=True)


def set_aside(path: Path) -> Path:
    """Rename a damaged file, so that it is never used or deleted. Gives its new path."""
    names = (path.with_name(f"{path.name}{n or ''}.damaged") for n in count())
    aside = next(name for name in names if not name.exists())
    for old, new in zip(_with_side_files(path), _with_side_files(aside), strict=True):
        if old.exists():
            old.rename(new)
    return aside


def _with_side_files(path: Path) -> list[Path]:
    return [path, *(path.with_name(path.name + suffix) for suffix in _SIDE_FILES)]
