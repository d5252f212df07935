"""The operations on the running machine that the image needs, most of which require root."""

import os
import pwd
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from aismixer.config import DEFAULT_PATH, SERVICE_USER

JOIN_UNIT, TRIAL_UNIT = "aismixer-join.service", "aismixer-network-trial.service"


class Host:
    """The real machine. Tests replace it with a subclass that needs no privileges."""

    root = Path("/")

    def service_account(self) -> tuple[int, int]:
        """Return the user id and group id that the mixer runs as."""
        account = pwd.getpwnam(SERVICE_USER)
        return account.pw_uid, account.pw_gid

    def is_persistent(self, path: Path) -> bool:
        """Return whether `path` survives a reboot. A file system in RAM has major device 0."""
        return os.major(path.stat().st_dev) != 0

    @contextmanager
    def writable(self, mount_point: Path) -> Iterator[None]:
        """Remount a read-only file system as writable for the duration of the block."""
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
        """Bind-mount a folder on /etc/aismixer for the duration of the block.

        A config may name its files by absolute path, so it can only be checked in that place.
        """
        _run("mount", "--bind", config_folder, DEFAULT_PATH.parent)
        try:
            yield DEFAULT_PATH.parent
        finally:
            _run("umount", DEFAULT_PATH.parent)

    def hash_password(self, password: str) -> str:
        """Return a SHA-512 crypt hash, as /etc/shadow holds it."""
        return _run("openssl", "passwd", "-6", "-stdin", stdin=f"{password}\n").strip()

    def apply_settings(self, hostname: str) -> None:
        """Set the host name and reload udev's rules, so that new settings need no reboot.

        Only the kernel and udev read their settings before the import. All other services start
        after it.
        """
        socket.sethostname(hostname)
        _run("udevadm", "control", "--reload")
        _run("udevadm", "trigger", "--subsystem-match=tty", "--sysname-match=tty[AU]*", "--settle")

    def apply_network(self, files: Mapping[str, str]) -> None:
        """Have the running system take up these changed files, and disturb nothing else."""
        if "hostname" in files:
            socket.sethostname(files["hostname"].strip())
        if files.keys() & {"eth0.conf", "wlan0.conf"}:
            _run("networkctl", "reload")
        # This is last, so that a fault in Wi-Fi cannot keep an old address from coming back.
        if "wpa_supplicant.conf" in files:
            self.restart("wpa_supplicant@wlan0.service")

    def restart(self, unit: str) -> None:
        """Start a unit afresh, without waiting for it."""
        _run("systemctl", "--no-block", "restart", unit)

    def reboot(self) -> None:
        """Reboot in a few seconds, which leaves the page time to say so."""
        _run(
            "systemd-run", "--on-active=3", "--timer-property=AccuracySec=1", "systemctl", "reboot"
        )


def _run(*command: str | Path, stdin: str = "") -> str:
    result = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    if result.returncode:
        raise OSError(f"{command[0]} failed: {result.stderr.strip()}")
    return result.stdout
