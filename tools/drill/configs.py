"""What the configs of all the drill's mixers share."""

import sys
from typing import Any

from aismixer.udpsec import keys
from tools.drill.sandbox import FOLDER


def command(verb: str, config: str) -> list[str]:
    return [sys.executable, "-m", "aismixer", verb, "--config", f"{FOLDER}/{config}.yaml"]


def anywhere(port: int) -> dict[str, Any]:
    return {"listen_ip": "0.0.0.0", "listen_port": port, "allow_from": ["198.18.0.0/15"]}


def as_packaged(name: str) -> dict[str, Any]:
    return {
        "station_id": None,
        "verify_checksums": True,
        "assembly": "guarded",
        "dedup": {"key": "payload"},
        "private_key_file": f"{name}.pem",
        "control": {"unix": {"enabled": True, "socket_path": f"{name}.sock"}},
    }


def new_key(name: str) -> str:
    key, path = keys.generate(), FOLDER / f"{name}.pem"
    path.touch(0o600)
    path.write_bytes(keys.private_pem(key))
    return keys.as_text(keys.public_point(key))


def authorise(stations: dict[str, str]) -> None:
    """It needs each station's public key, by name."""
    entries = "".join(f"  - name: {name}\n    pubkey: {key}\n" for name, key in stations.items())
    (FOLDER / "authorized_keys.yaml").write_text(f"authorized_clients:\n{entries}")
