"""Changes files safely: against a power cut, and against our other processes."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aismixer.system.replacing import NewFile, replace_together


def write_atomically(
    path: Path, data: bytes, mode: int, owner: tuple[int, int] | None = None
) -> None:
    """Write `data` to a temporary file, flush it to disk and rename it to `path`.

    `owner` is a user id and a group id. No other user can read the file until it is complete. If
    `path` is a symlink, its target is replaced.
    """
    replace_together({path.resolve(): NewFile(data, mode, owner)})


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Wait for the folder's lock and hold it. The folder may be read-only."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def sudo_hint(error: OSError) -> str:
    """Return advice to append to the message of an error that root would not have met."""
    return "; use sudo" if isinstance(error, PermissionError) else ""
