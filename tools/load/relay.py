"""A relay under load, and what /proc says of it."""

import json
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from aismixer.control.client import ask
from aismixer.control.protocol import Request
from aismixer.udpsec import keys
from tests.support.process import Process, command

LOOPBACK = "127.0.0.1"


def listen_on(port, **more):
    return {"listen_ip": LOOPBACK, "listen_port": port, **more}


def send_to(port, **more):
    return {"host": LOOPBACK, "port": port, **more}


class Relay(Process):
    def __init__(self, argv, folder):
        super().__init__(argv, folder / "log")
        self.folder = folder
        self._proc = Path(f"/proc/{self.pid}")

    def cpu_seconds(self):
        """By Linux's clock for the process, which includes the threads that have ended."""
        return time.clock_gettime(~self.pid << 3 | 2)

    def megabytes(self, field="VmRSS"):
        return int((self._proc / "status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    def descriptors(self):
        return len(list((self._proc / "fd").iterdir()))

    def ask(self, method="mixer.stats"):
        return ask(self.folder / "control", Request("load", method, {}))["result"]


def save_config(folder, config):
    control = {"unix": {"enabled": True, "socket_path": "control"}}
    (folder / "config.yaml").write_text(json.dumps({"control": control, **config}))


@contextmanager
def mixer(config, stations=None, argv=None, key=None):
    """A running mixer, or else `argv`. `stations` gives private keys by name, and `key` its own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "keys").mkdir()
        own_key = keys.private_pem(key or keys.generate())
        (folder / "keys/aismixer_private.pem").write_bytes(own_key)
        clients = [
            {"name": station, "pubkey": keys.as_text(keys.public_point(its_key))}
            for station, its_key in (stations or {}).items()
        ]
        (folder / "authorized_keys.yaml").write_text(json.dumps({"authorized_clients": clients}))
        save_config(folder, config)
        relay = Relay(argv or command("run", "--config", folder / "config.yaml"), folder)
        try:
            relay.wait_for_log("is running")
            yield relay
        finally:
            relay.kill()
            relay.wait()
