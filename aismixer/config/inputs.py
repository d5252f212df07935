"""The keys of each kind of input."""

from dataclasses import dataclass

from aismixer.config.endpoints import Listening


@dataclass(frozen=True, kw_only=True)
class UdpInputSettings(Listening):
    kind = "udp"
    role = "input"
