"""The keys that all forwarders share, and those of the two types that a feeder can send by.

Every other forwarder declares its keys in its own module, which `aismixer/transports.py` names.
"""

from dataclasses import dataclass, field
from typing import Literal

from aismixer.config.endpoints import Dialling, Endpoint
from aismixer.config.filters import Filter
from aismixer.config.secrets import PublicKey
from aismixer.config.section import DERIVED
from aismixer.config.values import StationName
from aismixer.core.encoder import Form
from aismixer.udpsec.timing import Timing


@dataclass(frozen=True, kw_only=True)
class ForwarderSettings(Endpoint):
    """The keys that every type of forwarder has."""

    role = "forwarder"

    tags: bool = True
    own_ship: Literal["keep", "drop", "as_vdm"] = "keep"
    filter: Filter | None = None

    @property
    def form(self) -> Form:
        return Form(self.tags, self.own_ship == "as_vdm")


@dataclass(frozen=True, kw_only=True)
class UdpForwarder(ForwarderSettings, Dialling):
    """A forwarder with `type: udp`, which is the default."""

    kind = "udp"


@dataclass(frozen=True, kw_only=True)
class UdpsecForwarder(ForwarderSettings, Dialling):
    """A forwarder with `type: udpsec`. The loader fills in `private_key`."""

    kind = "udpsec"

    station_id: StationName
    remote_public_key: PublicKey
    private_key: bytes = field(default=b"", repr=False, metadata=DERIVED)
    timing: Timing = field(default_factory=Timing, metadata=DERIVED)
