"""The keys of each kind of input."""

from dataclasses import dataclass
from typing import Annotated

from aismixer.config.document import Node
from aismixer.config.endpoints import Dialling, Endpoint, Listening


@dataclass(frozen=True, kw_only=True)
class UdpInputSettings(Listening):
    kind = "udp"
    role = "input"


@dataclass(frozen=True, kw_only=True)
class FeederUdpSettings(UdpInputSettings):
    dual_stack = True


@dataclass(frozen=True, kw_only=True)
class UdpsecInputSettings(Listening):
    kind = "udpsec"
    role = "input"


@dataclass(frozen=True, kw_only=True)
class TcpDialSettings(Dialling):
    kind = "tcp"
    role = "input"
    protocol = "tcp"


@dataclass(frozen=True, kw_only=True)
class TcpListenSettings(Listening):
    kind = "tcp"
    role = "input"
    protocol = "tcp"


def _read_tcp(node: Node) -> Endpoint:
    dials, listens = (
        node.entries().keys() & keys for keys in ({"host", "port"}, {"listen_ip", "listen_port"})
    )
    if dials and listens:
        node.refuse(
            "a TCP input cannot both dial and listen; keep host and port, or the listen keys"
        )
    return TcpListenSettings.read(node) if listens else TcpDialSettings.read(node)


AnyTcpInput = Annotated[Endpoint, _read_tcp]
