"""Loads our nftables table into the kernel, using nft.

Only root can read the kernel's rules, so a record of what was loaded is saved for other users.
"""

import json
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from aismixer.config.endpoints import Listener
from aismixer.net.sockets import describe
from aismixer.system.files import write_atomically
from aismixer.system.firewall import rules
from aismixer.system.firewall.ssh import ssh_ports

FOLDER = Path("/run/aismixer-firewall")
"""systemd/nftables.conf names this folder too, to load our rules again after a `flush ruleset`."""
_NFT = "/usr/sbin/nft"
_TIMEOUT = 60


class FirewallError(Exception):
    """The nft command could not be run, timed out or reported an error."""


class Record(NamedTuple):
    """What was last loaded into the kernel. `guards` holds the rules for the listeners."""

    guards: list[str]
    default_deny: bool
    listing: str
    """This is the table as nft listed it just after loading, without the counters' values."""

    def matches(self, listeners: Iterable[Listener]) -> bool:
        """Return whether the recorded rules are the ones that these listeners need."""
        return self.guards == rules.guards(listeners)


def apply(listeners: list[Listener], default_deny: bool) -> None:
    """Replace our table in the kernel, and save the script and a record of it in `FOLDER`."""
    script = rules.script(listeners, default_deny, ssh_ports())
    _nft("--file", "-", script=script)
    record = Record(rules.guards(listeners), default_deny, listing() or "")
    FOLDER.mkdir(exist_ok=True)
    FOLDER.chmod(0o755)
    write_atomically(FOLDER / "rules.nft", script.encode(), 0o644)
    write_atomically(FOLDER / "record.json", json.dumps(record).encode(), 0o644)


def remove() -> None:
    """Delete our table and its record, if we have loaded one."""
    if FOLDER.exists():
        _nft("--file", "-", script=rules.REMOVAL)
        shutil.rmtree(FOLDER)


def last_loaded() -> Record | None:
    """Return what we last loaded, or None if we have loaded nothing since boot."""
    try:
        return Record(*json.loads((FOLDER / "record.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def listing() -> str | None:
    """Return our table as the kernel has it now, or None if it is not loaded."""
    if f"table {rules.TABLE}" not in _nft("list", "tables").splitlines():
        return None
    return _nft("--stateless", "list", "table", *rules.TABLE.split())


def drops() -> dict[str, int]:
    """Return the number of packets dropped since the table was loaded, by their destination."""
    found = json.loads(_nft("--json", "list", "table", *rules.TABLE.split()))["nftables"]
    return {
        rule["comment"]: step["counter"]["packets"]
        for rule in (item["rule"] for item in found if "comment" in item.get("rule", ()))
        for step in rule["expr"]
        if "counter" in step
    }


def _nft(*arguments: str, script: str = "") -> str:
    try:
        result = subprocess.run(
            [_NFT, *arguments], input=script, capture_output=True, text=True, timeout=_TIMEOUT
        )
    except OSError as error:
        raise FirewallError(f"cannot run {_NFT}: {describe(error)}") from None
    except subprocess.TimeoutExpired:
        raise FirewallError("nft does not answer") from None
    if result.returncode:
        first_line = result.stderr.strip().partition("\n")[0]
        raise FirewallError(f"nft says: {first_line}")
    return result.stdout
