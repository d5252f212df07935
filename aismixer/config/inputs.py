"""The keys of each kind of input."""

from dataclasses import dataclass

from aismixer.config.endpoints import Listening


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
