"""The cluster's store: one server, or a master and its replica that three Sentinels watch."""

from collections.abc import Sequence
from typing import Any

from tools.drill.network import Host
from tools.drill.programs import Program
from tools.drill.sandbox import FOLDER
from tools.load.store import NOTHING_ON_DISK, server_program, tell

CLUSTER = "port"
MASTER, REPLICA = Host("master", 8), Host("replica", 9)
PORT, SENTINEL_PORT = 6379, 26379
DOWN_AFTER = 5
"""Seconds of silence after which a Sentinel takes the master for dead."""


class Store:
    def __init__(self, sentinel_hosts: Sequence[Host]) -> None:
        self._sentinel_ips = [host.ip for host in sentinel_hosts]
        self.master = _server(MASTER)
        self.programs = [self.master]
        if sentinel_hosts:
            self.programs.append(_server(REPLICA, "--replicaof", MASTER.ip, str(PORT)))
            self.programs += map(_sentinel, sentinel_hosts)

    def settings(self) -> dict[str, Any]:
        """For a hub's `cluster`."""
        if sentinels := [f"{ip}:{SENTINEL_PORT}" for ip in self._sentinel_ips]:
            return {"name": CLUSTER, "sentinels": sentinels}
        return {"name": CLUSTER, "url": f"redis://{MASTER.ip}:{PORT}"}

    def tell_master(self, *words: str) -> Any:
        """The server that was the master at the start."""
        return tell(MASTER.ip, PORT, *words)

    def tell_sentinel(self, *words: str) -> Any:
        return tell(self._sentinel_ips[0], SENTINEL_PORT, *words)

    def is_ready(self) -> bool:
        """Any Sentinels know each other, and a replica that could take over."""
        return bool(self.tell_master("PING")) and all(map(self._is_watching, self._sentinel_ips))

    def has_failed_over(self) -> bool:
        return self.tell_sentinel("INFO")["master0"]["address"] == f"{REPLICA.ip}:{PORT}"

    def _is_watching(self, ip: str) -> bool:
        watched = (tell(ip, SENTINEL_PORT, "INFO") or {}).get("master0", {})
        link = (tell(REPLICA.ip, PORT, "INFO") or {}).get("master_link_status")
        found = watched.get("sentinels"), watched.get("slaves"), link
        return found == (len(self._sentinel_ips), 1, "up")


def _server(host: Host, *more: str) -> Program:
    """A replica is sent its first copy at once, and each server has a folder of its own for it."""
    (folder := FOLDER / host.name).mkdir()
    options = ["--dir", folder, "--protected-mode", "no", "--repl-diskless-sync-delay", "0"]
    return Program(host.name, host, [server_program(), *options, *NOTHING_ON_DISK, *more])


def _sentinel(host: Host) -> Program:
    name = f"sentinel-{host.name}"
    (config := FOLDER / f"{name}.conf").write_text(
        f"port {SENTINEL_PORT}\n"
        f"dir {FOLDER}\n"
        "protected-mode no\n"
        f"sentinel monitor {CLUSTER} {MASTER.ip} {PORT} 2\n"
        f"sentinel down-after-milliseconds {CLUSTER} {DOWN_AFTER * 1000}\n"
        f"sentinel failover-timeout {CLUSTER} 10000\n"
    )
    return Program(name, host, [server_program(), config, "--sentinel"])
