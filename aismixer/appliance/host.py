"""What the import needs from the running machine, and only root can do."""

import os
import pwd
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aismixer.config import DEFAULT_PATH, SERVICE_USER


class Host:
    root = Path("/")

    def service_account(self) -> tuple[int, int]:
        account = pwd.getpwnam(SERVICE_USER)
        return account.pw_uid, account.pw_gid

    def is_lasting(self, path: Path) -> bool:
        """False for a file system in RAM, which has no device."""
        return os.major(path.stat().st_dev) != 0

    @contextmanager
    def writable(self, mount_point: Path) -> Iterator[None]:
        if not os.statvfs(mount_point).f_flag & os.ST_RDONLY:
            yield
            return
        _run("mount", "-o", "remount,rw", mount_point)
        try:
            yield
        finally:
            _run("mount", "-o", "remount,ro", mount_point)

    @contextmanager
    def as_installed(self, config_folder: Path) -> Iterator[Path]:
        """Shows a folder as /etc/aismixer, since a config may name its files by their full path."""
        _run("mount", "--bind", config_folder, DEFAULT_PATH.parent)
        try:
            yield DEFAULT_PATH.parent
        finally:
            _run("umount", DEFAULT_PATH.parent)

    def hash_password(self, password: str) -> str:
        return _run("openssl", "passwd", "-6", "-stdin", typed=f"{password}\n").strip()

    def follow(self, hostname: str) -> None:
        """The kernel and udev read their settings before the import. All else starts after it."""
        socket.sethostname(hostname)
        _run("udevadm", "control", "--reload")
        _run("udevadm", "trigger", "--subsystem-match=tty", "--sysname-match=tty[AU]*", "--settle")


def _run(*words: str | Path, typed: str = "") -> str:
    done = subprocess.run(words, input=typed, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise OSError(f"{words[0]} failed: {done.stderr.strip()}")
    return done.stdout
