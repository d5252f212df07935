"""The keys of the inputs that a feeder's settings can be translated into.

Every other input declares its keys in its own module, which `aismixer/transports.py` names.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.endpoints import InputSettings, ListeningInput
from aismixer.config.section import DERIVED
from aismixer.config.values import Seconds
from aismixer.nmea.lines import MAX_LINE


@dataclass(frozen=True, kw_only=True)
class UdpInputSettings(ListeningInput):
    """An entry of `udp_inputs`."""

    kind = "udp"

    peers: Literal["by_port", "by_address"] = "by_port"


@dataclass(frozen=True, kw_only=True)
class FeederUdpSettings(UdpInputSettings):
    """A feeder's UDP input. Unlike a mixer's, it hears IPv4 too when it listens on "::"."""

    dual_stack = True


def _baud_rate(node: Node) -> int | None:
    if values.text(node).lower() == "auto":
        return None
    return values.integer(50, 4_000_000)(replace(node, name="baudrate, unless it is auto,"))


@dataclass(frozen=True, kw_only=True)
class SerialSettings(InputSettings):
    """A feeder's `input`."""

    kind = "serial"

    id: str | None = field(default=None, metadata=DERIVED)
    type: Literal["serial"] = "serial"
    port: Path | None = None
    baudrate: Annotated[int | None, _baud_rate] = None
    bytesize: Annotated[int, values.integer(5, 8)] = 8
    parity: Literal["N", "E", "O", "M", "S"] = "N"
    stopbits: Literal["1", "1.0", "1.5", "2", "2.0"] = "1"
    read_timeout: Seconds | None = None
    """Accepted for the sake of older files. Reads never block, so it has no effect."""
    reconnect_delay: Seconds = 1.0
    max_line_bytes: Annotated[int, values.integer(16, 1 << 20)] = MAX_LINE

    @property
    def address(self) -> str:
        return str(self.port)
