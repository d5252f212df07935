"""The keys of the inputs that a feeder's settings can be translated into.

Every other input declares its keys in its own module, which `aismixer/transports.py` names.
"""

from dataclasses import dataclass, field, replace
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal

from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.endpoints import (
    InputSettings,
    Listener,
    ListeningInput,
    host_and_port,
    is_multicast,
)
from aismixer.config.faults import Faults
from aismixer.config.interfaces import InterfaceName
from aismixer.config.section import DERIVED
from aismixer.config.values import Id, Seconds
from aismixer.nmea.lines import MAX_LINE


@dataclass(frozen=True, kw_only=True)
class UdpInputSettings(ListeningInput):
    """An entry of `udp_inputs`."""

    kind = "udp"

    peers: Literal["by_port", "by_address"] = "by_port"
    interface: InterfaceName | None = None
    shared: bool = False

    @property
    def address(self) -> str:
        """Two inputs may differ in nothing but their interface, so it is part of the address."""
        if self.interface and "%" not in self.listen_ip:
            return host_and_port(f"{self.listen_ip}%{self.interface}", self.listen_port)
        return super().address

    @property
    def listener(self) -> Listener:
        port = super().listener
        if not is_multicast(self.listen_ip):
            return port._replace(shared=self.shared)
        group, _, zone = self.listen_ip.partition("%")
        interface = self.interface or zone or None
        return port._replace(ip=group, shared=True, joins_group=True, interface=interface)

    def check(self, faults: Faults) -> None:
        super().check(faults)
        if is_multicast(self.listen_ip):
            self._check_group(faults)
        elif self.interface:
            fix = "remove it, and set listen_ip to that interface's address if you need to"
            message = f"interface goes only with a multicast group as listen_ip; {fix}"
            faults.add(self.place("interface"), message)

    def _check_group(self, faults: Faults) -> None:
        group, _, zone = self.listen_ip.partition("%")
        if zone and self.interface and zone != self.interface:
            message = f"listen_ip names another interface; write it as {group}"
            faults.add(self.place("interface"), message)
        if _is_link_local_group(group) and not (zone or self.interface):
            message = f"{group} is a group of one link only; add a key such as 'interface: eth0'"
            faults.add(self.place("listen_ip"), message)
        if self.gives("shared") and not self.shared:
            message = "the port of a multicast group is always shared; remove 'shared'"
            faults.add(self.place("shared"), message)


def _is_link_local_group(group: str) -> bool:
    """The fourth digit of an IPv6 group is its scope: 1 is one interface, and 2 is one link."""
    return ":" in group and ip_address(group).packed[1] & 0xF in (1, 2)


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


@dataclass(frozen=True, kw_only=True)
class MixerSerialSettings(SerialSettings):
    """An entry of `serial_inputs`. Unlike a feeder's, it has an `id` and must name its port."""

    id: Id | None = None
    port: Path = field()  # A bare annotation would inherit the default.
