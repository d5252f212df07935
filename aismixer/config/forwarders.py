"""The keys of each type of forwarder."""

from dataclasses import dataclass, replace
from typing import Annotated

from aismixer.config.document import Node
from aismixer.config.endpoints import Dialling, Endpoint
from aismixer.config.section import choice
from aismixer.core.targets import OwnShip


@dataclass(frozen=True, kw_only=True)
class ForwarderSettings(Endpoint):
    role = "forwarder"

    tags: bool = True
    own_ship: OwnShip = "keep"


@dataclass(frozen=True, kw_only=True)
class UdpForwarder(ForwarderSettings, Dialling):
    kind = "udp"


_TYPES: dict[str, type[ForwarderSettings]] = {cls.kind: cls for cls in (UdpForwarder,)}


def _read(node: Node) -> ForwarderSettings:
    entries = dict(node.entries())
    typed = entries.pop("type", None)
    kind = choice(typed, tuple(_TYPES)) if typed and typed.value else "udp"
    return _TYPES[kind].read(replace(node, value=entries, name=f"this {kind} forwarder"))


AnyForwarder = Annotated[ForwarderSettings, _read]
