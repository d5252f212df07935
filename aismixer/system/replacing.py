"""Replaces several files together, in folders where another user may have put links.

A link is never followed: whatever has a file's name is replaced. Nothing is renamed until every
new file is safely on the disk, so a disk that is full or read-only changes none of them.
"""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple


class NewFile(NamedTuple):
    """The content and permissions of a file to write. `owner` is a user id and a group id."""

    data: bytes
    mode: int
    owner: tuple[int, int] | None


def replace_together(files: Mapping[Path, NewFile | None]) -> None:
    """Write each file, or remove it if its value is None.

    The files change in the order given, even across a power cut.
    """
    with ExitStack() as leftovers:
        staged = {path: _stage(path, new, leftovers) for path, new in files.items() if new}
        for path in files:
            if path in staged:
                staged[path].replace(path)
            else:
                path.unlink(missing_ok=True)
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _stage(path: Path, new: NewFile, leftovers: ExitStack) -> Path:
    descriptor, temporary = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    leftovers.callback(Path(temporary).unlink, missing_ok=True)
    with os.fdopen(descriptor, "wb") as file:
        file.write(new.data)
        file.flush()
        if new.owner:
            os.fchown(descriptor, *new.owner)
        os.fchmod(descriptor, new.mode)
        os.fsync(descriptor)
    return Path(temporary)
