"""The operations on the running machine that the image needs, most of which require root."""

import os
import pwd
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from aismixer.config import DEFAULT_PATH, SERVICE_USER
from aismixer.system.files import locked_folder
from aismixer.text import printable

JOIN_UNIT, TRIAL_UNIT = "aismixer-join.service", "aismixer-network-trial.service"
MIXER_UNIT, TUNNEL_UNIT = "aismixer.service", "aismixer-tunnel.service"
_LONGEST_QUOTE = 200


class UnitState(NamedTuple):
    """What systemd says of a service. `invocation` differs each time that it is started."""

    state: str
    restarts: int = 0
    invocation: str = ""

    @property
    def is_active(self) -> bool:
        return self.state in ("active", "reloading")

    @property
    def has_failed(self) -> bool:
        return self.state == "failed"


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
        # Several units write to the card, and one must not close it under another.
        with locked_folder(mount_point):
            if not os.statvfs(mount_point).f_flag & os.ST_RDONLY:
                yield
                return
            self.run("mount", "-o", "remount,rw", mount_point)
            try:
                yield
            finally:
                self.run("mount", "-o", "remount,ro", mount_point)

    @contextmanager
    def as_installed(self, config_folder: Path) -> Iterator[Path]:
        """Bind-mount a folder on /etc/aismixer for the duration of the block.

        A config may name its files by absolute path, so it can only be checked in that place.
        """
        self.run("mount", "--bind", config_folder, DEFAULT_PATH.parent)
        try:
            yield DEFAULT_PATH.parent
        finally:
            self.run("umount", DEFAULT_PATH.parent)

    def hash_password(self, password: str) -> str:
        """Return a SHA-512 crypt hash, as /etc/shadow holds it."""
        return self.run("openssl", "passwd", "-6", "-stdin", stdin=f"{password}\n").strip()

    def apply_settings(self, hostname: str) -> None:
        """Set the host name and reload udev's rules, so that new settings need no reboot.

        Only the kernel and udev read their settings before the import. All other services start
        after it.
        """
        socket.sethostname(hostname)
        self.run("udevadm", "control", "--reload")
        self.run(
            "udevadm", "trigger", "--subsystem-match=tty", "--sysname-match=tty[AU]*", "--settle"
        )

    def apply_network(self, files: Mapping[str, str]) -> None:
        """Have the running system take up these changed files, and disturb nothing else."""
        if "hostname" in files:
            socket.sethostname(files["hostname"].strip())
        if files.keys() & {"eth0.conf", "wlan0.conf"}:
            self.run("networkctl", "reload")
        # This is last, so that a fault in Wi-Fi cannot keep an old address from coming back.
        if "wpa_supplicant.conf" in files:
            self.restart("wpa_supplicant@wlan0.service")

    def restart(self, unit: str) -> None:
        """Start a unit afresh, without waiting for it."""
        self.run("systemctl", "--no-block", "restart", unit)

    def reboot(self) -> None:
        """Reboot in a few seconds, which leaves the page time to say so."""
        self.run(
            "systemd-run", "--on-active=3", "--timer-property=AccuracySec=1", "systemctl", "reboot"
        )

    def reboot_now(self) -> None:
        """This works even in a boot that has got stuck, where no timer would run."""
        self.run("systemctl", "--no-block", "reboot")

    def unit_state(self, unit: str) -> UnitState:
        shown = self.run("systemctl", "show", "--property=ActiveState,NRestarts,InvocationID", unit)
        values = dict(line.split("=", 1) for line in shown.splitlines())
        return UnitState(values["ActiveState"], int(values["NRestarts"]), values["InvocationID"])

    def is_any_running(self, units: str) -> bool:
        """`units` is a pattern."""
        states = "--state=activating,active,deactivating"
        return bool(self.run("systemctl", "list-units", "--no-legend", states, units).strip())

    def last_error(self, identifier: str) -> str:
        """The last error that a program has logged in this boot, or else its last line."""
        query = ("journalctl", "--boot", "--quiet", "--lines=1", "--output=cat", "-t", identifier)
        said = self.run(*query, "--priority=err") or self.run(*query)
        return printable(said.strip().rpartition("\n")[2][:_LONGEST_QUOTE])

    def kernel_log(self) -> str:
        return self.run("journalctl", "--dmesg", "--quiet", "--output=cat")

    def addresses_of(self, name: str) -> list[str]:
        """IPv4 comes first, and the order is the same at each call."""
        found = socket.getaddrinfo(name, None, type=socket.SOCK_DGRAM)
        return [address for _, address in sorted({(each[0], str(each[4][0])) for each in found})]

    def run(self, *command: str | Path, stdin: str = "") -> str:
        """Return what a command prints. Raises OSError if it fails."""
        done = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise OSError(f"{command[0]} failed: {done.stderr.strip()}")
        return done.stdout
