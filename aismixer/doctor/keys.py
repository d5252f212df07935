"""Checks that the service can read the key files, and that other users cannot misuse them."""

import os
import pwd
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from aismixer.config import SERVICE_USER, service_account
from aismixer.config.load import Setup
from aismixer.doctor.finding import Finding, fault, ok
from aismixer.text import counted


def check_keys(setup: Setup) -> Iterator[Finding]:
    config = setup.config
    private = {each.config.private_key_file for each in setup.with_feeders if each.private_key}
    for path in sorted(private):
        what = f"the private key {path}"
        yield fault_unless_private(path, what) or ok(f"{what} is sound and private")
    if setup.stations:
        path = config.authorized_keys_file
        if path.stat().st_mode & stat.S_IWOTH:
            yield fault(
                f"anyone can add a station to {path}", f"sudo chmod 640 {_shell_quoted(path)}"
            )
        else:
            yield _fault_if_service_cannot_read(path) or ok(
                f"{counted(len(setup.stations), 'station')} authorised"
            )


def fault_unless_private(path: Path, what: str) -> Finding | None:
    """Check a file of secrets: the service must be able to read it, and no other user may."""
    if path.stat().st_mode & 0o077:
        return fault(f"others can use {what}", f"sudo chmod 600 {_shell_quoted(path)}")
    return _fault_if_service_cannot_read(path)


def _shell_quoted(path: Path) -> str:
    return shlex.quote(str(path))


def _fault_if_service_cannot_read(path: Path) -> Finding | None:
    """Check the permissions of the file and its folder for the service's account.

    Opening the file would prove nothing: a key copied in with sudo is readable by this command, run
    as root, but not by the service.
    """
    account = service_account(path)
    if account is None:
        return None
    for checked, needed_bit in ((path.parent, stat.S_IXOTH), (path, stat.S_IROTH)):
        if not _permissions(account, checked.stat()) & needed_bit:
            fix = f"sudo chown {SERVICE_USER}: {_shell_quoted(checked)}"
            return fault(f"the service cannot read {checked}", fix)
    return None


def _permissions(account: pwd.struct_passwd, status: os.stat_result) -> int:
    """Return the file's mode, shifted so that its lowest three bits are those for `account`."""
    if status.st_uid == account.pw_uid:
        return status.st_mode >> 6
    in_group = status.st_gid in os.getgrouplist(account.pw_name, account.pw_gid)
    return status.st_mode >> 3 if in_group else status.st_mode
