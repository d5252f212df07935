"""Runs one trial in network, mount and PID namespaces of its own.

Its files live in a private tmpfs. When the trial's process ends, or the drill's, however that
comes about, the kernel ends every process inside and frees the rest.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tools.drill.network import SHORE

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


def run(module: str, **order: object) -> dict[str, Any]:
    """Have a trial's module carry out this order, and give the fields of its result."""
    argv, text = [*_UNSHARE.split(), sys.executable, "-m", module], json.dumps(order, default=str)
    done = subprocess.run(argv, input=text, stdout=subprocess.PIPE, text=True, cwd=_ROOT)
    if done.returncode:
        return {"name": order["name"], "misses": ["the trial itself failed"]}
    return json.loads(done.stdout)


def conduct(name: str, trial: Callable[[], Any], logs: str | None) -> None:
    """From inside. Logs that are not kept are shown in part, if the trial fails."""
    _furnish(name_server=SHORE.ip)
    result = None
    try:
        result = trial()
        print(json.dumps(asdict(result)))
    finally:
        for log in FOLDER.glob("*.log"):
            if logs:
                Path(logs, name).mkdir(parents=True, exist_ok=True)
                shutil.copy(log, Path(logs, name))
            elif result is None or result.misses:
                for line in log.read_text().splitlines()[-15:]:
                    print(f"{name}: {log.stem}: {line}", file=sys.stderr)


def _furnish(name_server: str) -> None:
    """A new /run also hides the sockets of the machine's own resolvers."""
    if os.getpid() != 1:
        sys.exit("a trial runs only inside the sandbox that fault-drill makes")
    subprocess.run(["mount", "-t", "tmpfs", "drill", "/run"], check=True)
    # faketime names a semaphore after its process id, which other sandboxes use too.
    subprocess.run(["mount", "-t", "tmpfs", "drill", "/dev/shm"], check=True)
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
