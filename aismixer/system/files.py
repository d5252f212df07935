"""Writes a file so that a power cut leaves either its old content or its new content."""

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
