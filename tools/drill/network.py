"""Hosts around a router. The router is the sandbox's own namespace, which has no way out."""

import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.load import namespaces


@dataclass(frozen=True)
class Host:
    name: str
    subnet: int

    def address(self, number: int) -> str:
        return f"198.18.{self.subnet}.{number}"

    @property
    def ip(self) -> str:
        return self.address(2)

    def configure(self, *commands: str) -> None:
        _ip(commands, "-netns", self.name)

    def connect(self, number: int = 2) -> None:
        self.configure(
            "link set eth0 up",
            f"address replace {self.address(number)}/24 dev eth0",
            f"route replace default via {self.address(1)}",
        )

    def disconnect(self) -> None:
        self.configure("address flush dev eth0", "link set eth0 down")

    def entered(self) -> AbstractContextManager[None]:
        """Sockets, threads and processes that are made meanwhile stay on this host."""
        return namespaces.entered(Path("/run/netns", self.name))


STATION, HUB, SHORE, CROWD = Host("station", 1), Host("hub", 2), Host("shore", 3), Host("crowd", 4)
CROWD_NETWORK = "198.19.0.0/16"


def build() -> None:
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    for host in (STATION, HUB, SHORE, CROWD):
        add(host)
    CROWD.configure(f"route add local {CROWD_NETWORK} dev lo")
    configure_router(f"route add {CROWD_NETWORK} via {CROWD.ip}")


def add(host: Host) -> None:
    configure_router(
        f"netns add {host.name}",
        f"link add name to-{host.name} type veth peer name eth0 netns {host.name}",
        f"address add {host.address(1)}/24 dev to-{host.name}",
        f"link set to-{host.name} up",
    )
    host.configure("link set lo up")
    host.connect()


def configure_router(*commands: str) -> None:
    _ip(commands)


def set_router_rules(*rules: str, table: str = "drill") -> None:
    """nftables rules for every packet that reaches the router. They replace those in `table`."""
    chain = "\n".join(["type filter hook prerouting priority raw", *rules])
    name = f"table ip {table}"
    _nft(f"add {name}\ndelete {name}\n{name} {{\nchain faults {{\n{chain}\n}}\n}}")


@contextmanager
def router_rules(*rules: str, table: str = "drill") -> Iterator[None]:
    set_router_rules(*rules, table=table)
    yield
    set_router_rules(table=table)


def _nft(script: str) -> None:
    subprocess.run(["nft", "-f", "-"], input=script + "\n", text=True, check=True)


def _ip(commands: tuple[str, ...], *options: str) -> None:
    script = "\n".join(commands) + "\n"
    subprocess.run(["ip", *options, "-batch", "-"], input=script, text=True, check=True)
