"""Which class serves which settings. One that needs a library is imported only when configured."""

import socket
from typing import Any

from aismixer.config.endpoints import Endpoint
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.inputs import UdpInputSettings
from aismixer.egress.udp import UdpDestination
from aismixer.ingress.input import Intake
from aismixer.ingress.udp import UdpInput
from aismixer.net.part import Part


def make_part(settings: Endpoint, intake: Intake, listener: socket.socket | None) -> Part[Any]:
    match settings:
        case UdpInputSettings() if listener:
            return UdpInput(settings, intake, listener)
        case UdpForwarder():
            return UdpDestination(settings)
    raise TypeError(f"no transport for {settings.name}")
