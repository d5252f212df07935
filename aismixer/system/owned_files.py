"""Writes files among the settings, so that they have the right owner even if root writes them."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aismixer.config import service_account
from aismixer.system.files import locked_folder, write_atomically


def owner_for(path: Path) -> tuple[int, int] | None:
    """Return the user and group that should own a new file, or None if we are not root.

    The installed service's files belong to its account. Any other file gets its folder's owner.
    """
    if os.geteuid() != 0:
        return None
    if service := service_account(path):
        return service.pw_uid, service.pw_gid
    folder = next(parent for parent in path.absolute().parents if parent.exists()).stat()
    return folder.st_uid, folder.st_gid


def make_folder_of(path: Path) -> None:
    if not path.parent.exists():
        owner = owner_for(path)
        path.parent.parent.mkdir(parents=True, exist_ok=True)
        path.parent.mkdir(0o750, exist_ok=True)
        if owner:
            os.chown(path.parent, *owner)


@contextmanager
def locked_folder_of(path: Path) -> Iterator[None]:
    """Create the file's folder if need be, and lock it against our other commands."""
    make_folder_of(path)
    with locked_folder(path.parent):
        yield


def rewrite(path: Path, data: bytes, mode_if_new: int) -> None:
    """Write a file atomically. One that exists keeps its owner and its mode."""
    mode, owner = mode_if_new, owner_for(path)
    with suppress(FileNotFoundError):
        status = path.stat()
        mode, owner = stat.S_IMODE(status.st_mode), owner and (status.st_uid, status.st_gid)
    make_folder_of(path)
    write_atomically(path, data, mode, owner)
