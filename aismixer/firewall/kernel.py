"""Loads our table with nft, and keeps a record of it for those who may not ask the kernel."""

import json
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from aismixer.config.endpoints import Listener
from aismixer.files import write_atomically
from aismixer.firewall import rules
from aismixer.firewall.ssh import ssh_ports
from aismixer.net.sockets import describe

FOLDER = Path("/run/aismixer-firewall")
"""Also named in systemd/nftables.conf, which loads the script again after a `flush ruleset`."""
_NFT = "/usr/sbin/nft"
_TIMEOUT = 60


class FirewallError(Exception):
    pass


class Record(NamedTuple):
    guards: list[str]
    default_deny: bool
    listing: str
    """The table as the kernel gave it back, without its counts."""

    def suits(self, listeners: Iterable[Listener]) -> bool:
        return self.guards == rules.guards(listeners)


def apply(listeners: list[Listener], default_deny: bool) -> None:
    script = rules.script(listeners, default_deny, ssh_ports())
    _nft("--file", "-", script=script)
    record = Record(rules.guards(listeners), default_deny, listing() or "")
    FOLDER.mkdir(exist_ok=True)
    FOLDER.chmod(0o755)
    write_atomically(FOLDER / "rules.nft", script.encode(), 0o644)
    write_atomically(FOLDER / "record.json", json.dumps(record).encode(), 0o644)


def remove() -> None:
    if FOLDER.exists():
        _nft("--file", "-", script=rules.REMOVAL)
        shutil.rmtree(FOLDER)


def recorded() -> Record | None:
    """What we last loaded, if anything, since the machine started."""
    try:
        return Record(*json.loads((FOLDER / "record.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def listing() -> str | None:
    """The table that is in force, if there is one."""
    if f"table {rules.TABLE}" not in _nft("list", "tables").splitlines():
        return None
    return _nft("--stateless", "list", "table", *rules.TABLE.split())


def drops() -> dict[str, int]:
    """Packets dropped since the table was loaded, by what they were sent to."""
    found = json.loads(_nft("--json", "list", "table", *rules.TABLE.split()))["nftables"]
    return {
        rule["comment"]: step["counter"]["packets"]
        for rule in (item["rule"] for item in found if "comment" in item.get("rule", ()))
        for step in rule["expr"]
        if "counter" in step
    }


def _nft(*words: str, script: str = "") -> str:
    try:
        done = subprocess.run(
            [_NFT, *words], input=script, capture_output=True, text=True, timeout=_TIMEOUT
        )
    except OSError as error:
        raise FirewallError(f"cannot run {_NFT}: {describe(error)}") from None
    except subprocess.TimeoutExpired:
        raise FirewallError("nft does not answer") from None
    if done.returncode:
        first_line = done.stderr.strip().partition("\n")[0]
        raise FirewallError(f"nft says: {first_line}")
    return done.stdout
