"""The keys that all forwarders share, and those of UDP and UDPSEC, which a feeder can send by.

Every other forwarder declares its keys in its own module, which `aismixer/transports.py` names.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from aismixer.config.endpoints import Dialling, Endpoint
from aismixer.config.faults import Fault, Faults
from aismixer.config.filters import Filter
from aismixer.config.secrets import PublicKey
from aismixer.config.section import DERIVED
from aismixer.config.values import Seconds, SentenceName, StationName
from aismixer.core.encoder import Form
from aismixer.core.message import Message
from aismixer.udpsec.timing import Timing


@dataclass(frozen=True, kw_only=True)
class ForwarderSettings(Endpoint):
    """The keys that every type of forwarder has."""

    role = "forwarder"

    paused: bool = False
    tags: bool = True
    own_ship: Literal["keep", "drop", "as_vdm"] = "keep"
    filter: Filter | None = None
    format: Literal["nmea", "json"] = "nmea"
    pass_through: tuple[SentenceName, ...] = ()
    max_age: Seconds | None = 10.0

    def check(self, faults: Faults) -> None:
        super().check(faults)
        if self.pass_through and self.format == "json":
            message = "only AIS can go out as JSON; remove pass_through, or 'format: json'"
            faults.add(self.place("pass_through"), message)

    def warnings(self) -> Iterator[Fault]:
        """Yield a warning for each setting that is valid, but probably not what was meant."""
        yield from ()

    @property
    def spool_file(self) -> Path | None:
        """Where it keeps what it has not delivered, if it keeps that on disk."""
        return None

    @property
    def is_shared(self) -> bool:
        """Whether the hubs of a cluster share this destination, and send each message once.

        A destination that listens is never shared, since each hub has its own clients.
        """
        return self.id is not None and self.listener is None

    def with_state_dir(self, state_dir: Path) -> Self:
        return self

    def expiry_of(self, message: Message) -> float:
        """When, on the monotonic clock, the message becomes too old to be sent."""
        if not self.max_age:
            return math.inf
        # A message whose time is uncertain may be of any age.
        is_ageless = message.is_late and message.is_time_uncertain
        return -math.inf if is_ageless else message.heard.monotonic + self.max_age

    @property
    def form(self) -> Form:
        is_json = self.format == "json"
        return Form(self.tags and not is_json, self.own_ship == "as_vdm", is_json)


@dataclass(frozen=True, kw_only=True)
class UdpForwarder(ForwarderSettings, Dialling):
    """A forwarder with `type: udp`, which is the default."""

    kind = "udp"


@dataclass(frozen=True, kw_only=True)
class HubForwarder(ForwarderSettings):
    """A forwarder by which a station sends to its hub. The loader fills in `private_key`."""

    uses_key = True

    station_id: StationName
    private_key: bytes = field(default=b"", repr=False, metadata=DERIVED)

    def check(self, faults: Faults) -> None:
        super().check(faults)
        if self.format == "json":
            faults.add(self.place("format"), "a hub takes only NMEA; remove this line")


@dataclass(frozen=True, kw_only=True)
class UdpsecForwarder(HubForwarder, Dialling):
    """A forwarder with `type: udpsec`."""

    kind = "udpsec"

    remote_public_key: PublicKey
    timing: Timing = field(default_factory=Timing, metadata=DERIVED)
