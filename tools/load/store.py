"""The server in which a cluster keeps its claims: Redis, or else Valkey."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.net import free_port
from tools.load.relay import LOOPBACK, Relay

NOTHING_ON_DISK = ["--save", "", "--appendonly", "no"]


def server_program():
    """It is a Sentinel too, when it is given `--sentinel`."""
    return shutil.which("redis-server") or shutil.which("valkey-server")


def tell(ip, port, *words):
    """The server's answer to one command, or None if it gives none."""
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    once = Retry(NoBackoff(), 0)
    with redis.Redis(ip, port, socket_timeout=5, retry=once, decode_responses=True) as client:
        try:
            return client.execute_command(*words)
        except (redis.ConnectionError, redis.TimeoutError):
            return None


def cluster_row(report):
    """A hub's own account of its place in the cluster. It is empty if the report is."""
    return next((row for row in report.get("services", ()) if row["name"] == "cluster"), {})


class Store(Relay):
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://{LOOPBACK}:{self.port}"
        place = ["--bind", LOOPBACK, "--port", str(self.port), "--dir", folder]
        super().__init__([server_program(), *place, *NOTHING_ON_DISK], folder)

    def tell(self, *words):
        return tell(LOOPBACK, self.port, *words)


@contextmanager
def running_store():
    if not server_program():
        raise SystemExit("install redis-server or valkey-server")
    with tempfile.TemporaryDirectory() as name:
        store = Store(Path(name))
        try:
            store.wait_for_log("Ready to accept connections")
            yield store
        finally:
            store.kill()
            store.wait()
