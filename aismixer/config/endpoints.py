"""What the settings of every input and forwarder have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Annotated, ClassVar, Literal, NamedTuple

from aismixer.config.faults import Faults, Place
from aismixer.config.section import Section
from aismixer.config.values import Host, Id, IpAddress, Network, Port, duration

AllowList = tuple[IPv4Network | IPv6Network, ...] | None
"""None allows everyone, and an empty list no one."""

# A reload applies these keys to the running component, which keeps its socket, session and history.
_LIVE_KEYS = {
    "node",
    "id",
    "allow_from",
    "tags",
    "own_ship",
    "filter",
    "expect_within",
    "peers",
    "format",
    "pass_through",
    "keep",
    "max_size",
    "batch",
    "spool",
    "tiles",
}


class Listener(NamedTuple):
    """A port that the config opens."""

    owner: str
    protocol: Literal["udp", "tcp"]
    ip: str
    port: int
    allow_from: AllowList
    place: Place
    dual_stack: bool = False
    shared: bool = False
    """Whether other programs may open the port too."""
    joins_group: bool = False
    """Whether `ip` is a multicast group that its owner joins."""
    interface: str | None = None
    """The only interface on which the group is heard."""

    def overlaps(self, other: "Listener") -> bool:
        if (self.protocol, self.port) != (other.protocol, other.port):
            return False
        if self.interface and other.interface and self.interface != other.interface:
            return False
        return self.hears(other.ip) or other.hears(self.ip)

    def hears(self, ip: str) -> bool:
        """Whether what is sent to this local address arrives at this listener."""
        everywhere = "::" if ":" in ip or (self.dual_stack and self.ip == "::") else "0.0.0.0"
        return self.ip in (ip, everywhere)


def is_multicast(host: str) -> bool:
    """Whether `host` is the address of a multicast group. A host name never is."""
    try:
        return ip_address(host).is_multicast
    except ValueError:
        return False


def host_and_port(host: str, port: int | str) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True, kw_only=True)
class Endpoint(Section):
    """The settings of one input or forwarder, or of the status page or the archive."""

    kind: ClassVar[str]
    role: ClassVar[str]
    uses_key: ClassVar[bool] = False
    """Whether it authenticates with this machine's private key."""

    id: Id | None = None

    @property
    def address(self) -> str:
        raise NotImplementedError

    @property
    def listener(self) -> Listener | None:
        return None

    @property
    def remotes(self) -> "Sequence[Dialling]":
        """The hosts that it sends to, or connects to."""
        return ()

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.id or self.address}"

    @property
    def identity(self) -> tuple[object, ...]:
        """If two settings have the same identity, a reload keeps the running component."""
        lasting = (getattr(self, f.name) for f in fields(self) if f.name not in _LIVE_KEYS)
        return type(self), *lasting


@dataclass(frozen=True, kw_only=True)
class InputSettings(Endpoint):
    """The keys that every kind of input has."""

    role = "input"

    paused: bool = False
    expect_within: Annotated[float, duration(2, 31_536_000)] | None = None


@dataclass(frozen=True, kw_only=True)
class Listening(Endpoint):
    """An endpoint that opens a port."""

    protocol: ClassVar[Literal["udp", "tcp"]] = "udp"
    dual_stack: ClassVar[bool] = False

    listen_ip: IpAddress
    listen_port: Port
    allow_from: tuple[Network, ...] | None = None

    @property
    def address(self) -> str:
        return host_and_port(self.listen_ip, self.listen_port)

    @property
    def listener(self) -> Listener:
        return Listener(
            f"{self.role} {self.name}",
            self.protocol,
            self.listen_ip,
            self.listen_port,
            self.allow_from,
            self.place("listen_port"),
            self.dual_stack,
        )


@dataclass(frozen=True, kw_only=True)
class Dialling(Endpoint):
    """An endpoint that sends to, or connects to, another host."""

    protocol: ClassVar[Literal["udp", "tcp"]] = "udp"

    host: Host
    port: Port
    source_ip: IpAddress | None = None

    @property
    def address(self) -> str:
        return host_and_port(self.host, self.port)

    @property
    def remotes(self) -> "Sequence[Dialling]":
        return (self,)

    @property
    def is_named(self) -> bool:
        """Whether the host is a name, and not an address."""
        return ":" not in self.host and not self.host.replace(".", "").isdigit()

    def check(self, faults: Faults) -> None:
        super().check(faults)
        if self.source_ip and not self.is_named and (":" in self.source_ip) != (":" in self.host):
            message = "source_ip and host must both be IPv4 or both be IPv6; change one"
            faults.add(self.place("source_ip"), message)


@dataclass(frozen=True, kw_only=True)
class ListeningInput(InputSettings, Listening):
    """An input that opens a port."""
