"""Manages the settings on the data partition.

The symlink `current` points to the settings in use. They are changed by making a complete new copy
and then switching the link, so a power cut leaves either the old settings or the new.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

LAYOUT = "1"


@dataclass(frozen=True)
class Store:
    """The data partition, mounted at `root`."""

    root: Path

    @property
    def current(self) -> Path:
        return self.root / "current"

    @property
    def identity(self) -> Path:
        """The folder that holds the SSH host key."""
        return self.root / "identity"

    @property
    def updates(self) -> Path:
        """The folder that holds the record of updates, and a bundle that has been uploaded."""
        return self.root / "updates"

    def layout(self) -> str:
        """Return the version of the partition's layout. This code understands only `LAYOUT`."""
        return (self.root / "layout").read_text(errors="replace").strip()

    def remove_unused_copies(self) -> None:
        """Remove every copy of the settings except the current one."""
        (self.root / "next").unlink(missing_ok=True)
        for copy in self.root.glob("settings.*"):
            if not copy.samefile(self.current):
                shutil.rmtree(copy)

    def remove_half_written_files(self) -> None:
        """Remove what a power cut has left of our own writes. It may hold a password or a code."""
        for path in (*self.current.glob(".*.*"), *self.current.glob("system/.*.*")):
            path.unlink()

    @contextmanager
    def transaction(self) -> Iterator[Path]:
        """Yield a copy of the settings to change. It becomes current unless the block raises."""
        self.remove_unused_copies()
        old = self.current.resolve()
        new = old.with_suffix(f".{int(old.suffix[1:]) + 1}")
        try:
            shutil.copytree(old, new, symlinks=True)
            for path in (new, *new.rglob("*")):
                original = (old / path.relative_to(new)).lstat()
                os.lchown(path, original.st_uid, original.st_gid)
            yield new
            for path in (*new.rglob("*"), new, self.root):
                if not path.is_symlink():
                    sync(path)
            (self.root / "next").symlink_to(new.name)
            (self.root / "next").replace(self.current)
            sync(self.root)
        finally:
            self.remove_unused_copies()


STORE = Store(Path("/data"))


def sync(path: Path) -> None:
    """Flush a file or a folder to the card."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
