"""The `sdr` section, and the config of the feeder that it describes."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.endpoints import InputSettings
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.section import DERIVED

SDR_FEEDER = "rtl-sdr"
"""The name under which the dongle's feeder reports to the mixer."""
_MAX_PPM = 200


def _gain(node: Node) -> float | None:
    if values.text(node).lower() == "auto":
        return None
    return values.number(0, 50)(replace(node, name="gain, unless it is auto,"))


def _ppm(node: Node) -> int:
    what = f"a whole number from -{_MAX_PPM} to {_MAX_PPM}"
    ppm = int(values.matching(r"[-+]?[0-9]{1,9}", what)(node))
    return ppm if abs(ppm) <= _MAX_PPM else node.expected(what)


@dataclass(frozen=True, kw_only=True)
class SdrSettings(InputSettings):
    """The `sdr` section. It is the input of a feeder of its own, and not of the mixer."""

    kind = "sdr"

    id: str | None = field(default=None, metadata=DERIVED)
    paused: bool = field(default=False, metadata=DERIVED)
    use: Literal["always", "if_plugged_in", "never"] = "always"
    gain: Annotated[float | None, _gain] = None
    """In decibels. None leaves it to the tuner."""
    ppm: Annotated[int, _ppm] = 0
    serial: values.Name | None = None
    port: values.Port = 17778

    @property
    def address(self) -> str:
        return self.serial or "dongle"

    @property
    def output(self) -> UdpForwarder:
        """The forwarder by which the dongle's feeder sends to the mixer."""
        return UdpForwarder(host="127.0.0.1", port=self.port)
