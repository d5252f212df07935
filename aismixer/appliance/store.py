"""The data partition. Settings change only by turning one link to a complete new copy of them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

LAYOUT = "1"


@dataclass(frozen=True)
class Store:
    root: Path

    @property
    def current(self) -> Path:
        return self.root / "current"

    @property
    def identity(self) -> Path:
        return self.root / "identity"

    def layout(self) -> str:
        return (self.root / "layout").read_text(errors="replace").strip()

    def sweep(self) -> None:
        """Remove every copy but the one in force."""
        (self.root / "next").unlink(missing_ok=True)
        for copy in self.root.glob("settings.*"):
            if not copy.samefile(self.current):
                shutil.rmtree(copy)

    @contextmanager
    def transaction(self) -> Iterator[Path]:
        """Gives a copy of the settings to change. It comes into force unless the block raises."""
        self.sweep()
        old = self.current.resolve()
        new = old.with_suffix(f".{int(old.suffix[1:]) + 1}")
        try:
            shutil.copytree(old, new, symlinks=True)
            for path in (new, *new.rglob("*")):
                was = (old / path.relative_to(new)).lstat()
                os.lchown(path, was.st_uid, was.st_gid)
            yield new
            for path in (*new.rglob("*"), new, self.root):
                if not path.is_symlink():
                    sync(path)
            (self.root / "next").symlink_to(new.name)
            (self.root / "next").replace(self.current)
            sync(self.root)
        finally:
            self.sweep()


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
