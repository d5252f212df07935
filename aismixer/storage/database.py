"""What all our SQLite files share: a format with a version, and what is done about damage."""

import logging
import math
import os
import shutil
import sqlite3
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple

from aismixer.storage.blocks import DamagedBlock

log = logging.getLogger(__name__)

BUSY_TIMEOUT = 2.0
# A commit rewrites whole pages, so small pages spare an SD card.
_PAGE_SIZE = 1024
_CHECKPOINT_PAGES = 128
LOG_SIZE = 2 * _CHECKPOINT_PAGES * _PAGE_SIZE
"""The most disk space that a write-ahead log keeps between two writes."""
_WRITE_VERSION_AT = 18
_SIDE_FILES = ("-wal", "-shm", "-journal")
_DAMAGE = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    # Our statements give these only if a file's tables are not the ones that we made.
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
    sqlite3.SQLITE_TOOBIG,
)
DRAFT_SUFFIX = ".new"
DAMAGED_SUFFIX = ".damaged"


class Format(NamedTuple):
    """One kind of file. Its header holds the four bytes of `application_id`, and its version."""

    application_id: bytes
    version: int
    schema: str


class LaterVersion(Exception):
    """A file was written by a later version of aismixer. It has not been changed."""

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
    draft = path.with_name(path.name + DRAFT_SUFFIX)
    remove(draft)
    draft.touch(0o644)  # If this fails it says why, which SQLite would not.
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
    """Raises LaterVersion or Damaged, and changes neither the file nor its journal."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise Damaged(path, "it is not a regular file")
    # SQLite reads the header for us, since closing a descriptor of our own would drop every lock
    # that this process has on the file.
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    with reporting_damage(path), closing(sqlite3.connect(uri, uri=True)) as file:
        # This lets it read a file that is shorter than its header says, as one is in mid-write.
        file.execute("PRAGMA writable_schema = ON")
        (application_id,) = file.execute("PRAGMA application_id").fetchone()
        (version,) = file.execute("PRAGMA user_version").fetchone()
    if application_id != int.from_bytes(form.application_id) or version < 1:
        raise Damaged(path, "it does not start as our files do")
    if version > form.version:
        raise LaterVersion(path, version, form.version)


def connect(path: Path, *, writable: bool) -> sqlite3.Connection:
    """Open a file that exists. The connection may pass from thread to thread, one at a time."""
    # Even a reader asks to write if it may, since only then can it recover a file after a crash.
    mode = "rw" if writable or os.access(path, os.W_OK) else "ro"
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    database = sqlite3.connect(uri, timeout=BUSY_TIMEOUT, uri=True, check_same_thread=False)
    try:
        database.execute("PRAGMA synchronous = FULL" if writable else "PRAGMA query_only = ON")
    except BaseException:
        database.close()
        raise
    return database


def use_write_ahead_log(database: sqlite3.Connection) -> None:
    """Put a file that is written often in WAL mode, with a log of at most `LOG_SIZE` bytes."""
    database.execute("PRAGMA journal_mode = WAL")
    database.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
    database.execute(f"PRAGMA journal_size_limit = {LOG_SIZE}")


def has_vanished(path: Path, inode: int) -> bool:
    """Whether an open file has been deleted or replaced. Writes to it would still seem to work."""
    return not path.exists() or path.stat().st_ino != inode


def snapshot(path: Path) -> sqlite3.Connection:
    """Open a file for reading. It is seen as it is now, for as long as the connection is open."""
    database = connect(path, writable=False)
    try:
        database.execute("BEGIN")
        database.execute("PRAGMA schema_version")
    except BaseException:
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
    except UnicodeDecodeError as error:  # SQLite's message quotes the broken bytes.
        raise Damaged(path, "its tables cannot be read") from error
    except sqlite3.DatabaseError as error:
        if error_code(error) in _DAMAGE:
            raise Damaged(path, error) from error
        if error_code(error) == sqlite3.SQLITE_READONLY and _forbids_writing(path):
            raise Damaged(path, "its header is wrong") from error
        raise


def checked(path: Path, rows: Iterable[Any], *types: type | UnionType) -> list[Any]:
    """The rows, if their values have these types and are finite. Otherwise raises Damaged."""
    found = list(rows)
    for row in found:
        is_right = len(row) == len(types) and all(map(isinstance, row, types))
        if not is_right or math.inf in row or -math.inf in row:
            raise Damaged(path, "a table holds a value of the wrong kind")
    return found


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


def copy(path: Path, folder: Path) -> Path:
    """Copy a file and its journal into a folder. Gives the path of the copy."""
    for each in _with_side_files(path):
        if each.exists():
            shutil.copyfile(each, folder / each.name)
    return folder / path.name


def set_aside(damage: Damaged) -> Path:
    """Rename a damaged file, so that it is never written to or deleted. Gives its new path."""
    path = damage.path
    numbers = (f".{number}" if number > 1 else "" for number in count(1))
    names = (path.with_name(path.name + number + DAMAGED_SUFFIX) for number in numbers)
    aside = next(name for name in names if not name.exists())
    for old, new in zip(_with_side_files(path), _with_side_files(aside), strict=True):
        if old.exists():
            old.rename(new)
    log.error("%s; it is now %s", damage, aside.name)
    return aside


def _forbids_writing(path: Path) -> bool:
    """One wrong byte in the header makes SQLite treat a file as it does a read-only disk."""
    with path.open("rb") as file:
        file.seek(_WRITE_VERSION_AT)
        return file.read(1) not in (b"\1", b"\2")


def _with_side_files(path: Path) -> list[Path]:
    return [path, *(path.with_name(path.name + suffix) for suffix in _SIDE_FILES)]
