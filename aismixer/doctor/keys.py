"""Key files: readable by the service, and by no one else."""

import os
import pwd
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from aismixer.config import SERVICE_USER, service_account
from aismixer.config.load import Setup
from aismixer.core.text import counted
from aismixer.doctor.finding import Finding, fault, ok


def check_keys(setup: Setup) -> Iterator[Finding]:
    config = setup.config
    private = {config.private_key_file} if setup.private_key else set()
    private |= {feeder.private_key_file for feeder in setup.feeders if feeder.private_key_file}
    for path in sorted(private):
        if path.stat().st_mode & 0o077:
            yield fault(f"others can use the private key {path}", f"sudo chmod 600 {_word(path)}")
        else:
            yield _unreadable(path) or ok(f"the private key {path} is sound and private")
    if setup.stations:
        path = config.authorized_keys_file
        if path.stat().st_mode & stat.S_IWOTH:
            yield fault(f"anyone can add a station to {path}", f"sudo chmod 640 {_word(path)}")
        else:
            yield _unreadable(path) or ok(f"{counted(len(setup.stations), 'station')} authorised")


def _word(path: Path) -> str:
    return shlex.quote(str(path))


def _unreadable(path: Path) -> Finding | None:
    """Root reads anything, so a key copied in with sudo works for us but not for the service."""
    account = service_account(path)
    if account is None:
        return None
    for step, need in ((path.parent, stat.S_IXOTH), (path, stat.S_IROTH)):
        if not _permissions(account, step.stat()) & need:
            mend = f"sudo chown {SERVICE_USER}: {_word(step)}"
            return fault(f"the service cannot read {step}", mend)
    return None


def _permissions(account: pwd.struct_passwd, found: os.stat_result) -> int:
    if found.st_uid == account.pw_uid:
        return found.st_mode >> 6
    in_group = found.st_gid in os.getgrouplist(account.pw_name, account.pw_gid)
    return found.st_mode >> 3 if in_group else found.st_mode
