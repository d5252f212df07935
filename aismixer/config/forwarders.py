"""The keys of each type of forwarder."""

from dataclasses import dataclass, field, replace
from typing import Annotated

from aismixer.config.document import Node
from aismixer.config.endpoints import Dialling, Endpoint
from aismixer.config.secrets import PublicKey
from aismixer.config.section import DERIVED, choice
from aismixer.config.values import StationName
from aismixer.core.targets import OwnShip
from aismixer.udpsec.timing import Timing


@dataclass(frozen=True, kw_only=True)
class ForwarderSettings(Endpoint):
    role = "forwarder"

    tags: bool = True
    own_ship: OwnShip = "keep"


@dataclass(frozen=True, kw_only=True)
class UdpForwarder(ForwarderSettings, Dialling):
    kind = "udp"


@dataclass(frozen=True, kw_only=True)
class UdpsecForwarder(ForwarderSettings, Dialling):
    kind = "udpsec"

    station_id: StationName
    remote_public_key: PublicKey
    private_key: bytes = field(default=b"", repr=False, metadata=DERIVED)
    timing: Timing = field(default_factory=Timing, metadata=DERIVED)


_TYPES: dict[str, type[ForwarderSettings]] = {
    cls.kind: cls for cls in (UdpForwarder, UdpsecForwarder)
}


def _read(node: Node) -> ForwarderSettings:
    entries = dict(node.entries())
    typed = entries.pop("type", None)
    kind = choice(typed, tuple(_TYPES)) if typed and typed.value else "udp"
    return _TYPES[kind].read(replace(node, value=entries, name=f"this {kind} forwarder"))


AnyForwarder = Annotated[ForwarderSettings, _read]
