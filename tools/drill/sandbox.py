"""Runs one trial in network, mount and PID namespaces of its own.

Its files live in a private tmpfs. When the trial's process ends, or the drill's, however that
comes about, the kernel ends every process inside and frees the rest.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.drill.result import Result

FOLDER = Path("/run/drill")
_ROOT = Path(__file__).parents[2]
_UNSHARE = "setpriv --pdeathsig KILL unshare --net --mount --pid --fork --kill-child --mount-proc"
_PACKAGES = {
    "ip": "iproute2",
    "nft": "nftables",
    "mosquitto": "mosquitto",
    "faketime": "faketime",
    "unshare": "util-linux",
}


def what_is_lacking() -> str | None:
    if os.geteuid():
        return "making namespaces needs root"
    if missing := [package for name, package in _PACKAGES.items() if not shutil.which(name)]:
        return f"install {' '.join(missing)}"
    return None


def run(name: str, quick: bool, logs: Path | None) -> Result:
    order = json.dumps({"name": name, "quick": quick, "logs": logs and str(logs.resolve())})
    argv = [*_UNSHARE.split(), sys.executable, "-m", "tools.drill.trial"]
    done = subprocess.run(argv, input=order, stdout=subprocess.PIPE, text=True, cwd=_ROOT)
    if done.returncode:
        return Result(name, misses=["the trial itself failed"])
    return Result(**json.loads(done.stdout))


def furnish(name_server: str) -> None:
    """From inside. A new /run also hides the sockets of the machine's own resolvers."""
    if os.getpid() != 1:
        sys.exit("a trial runs only inside the sandbox that fault-drill makes")
    subprocess.run(["mount", "-t", "tmpfs", "drill", "/run"], check=True)
    FOLDER.mkdir()
    _overlay(Path("/etc/resolv.conf"), f"nameserver {name_server}\n")
    _overlay(Path("/etc/nsswitch.conf"), "passwd: files\ngroup: files\nhosts: dns\n")


def _overlay(path: Path, text: str) -> None:
    target, ours = path.resolve(), FOLDER / path.name
    if target.is_relative_to("/run"):  # A link, as systemd-resolved makes.
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
    ours.write_text(text)
    subprocess.run(["mount", "--bind", ours, target], check=True)
