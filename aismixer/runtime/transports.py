"""Which class serves which settings. One that needs a library is imported only when configured."""

import socket
from typing import Any

from aismixer.config.endpoints import Endpoint
from aismixer.config.feeder import SerialSettings
from aismixer.config.forwarders import (
    MqttForwarder,
    TcpForwarder,
    TcpServerForwarder,
    UdpForwarder,
    UdpsecForwarder,
)
from aismixer.config.inputs import (
    TcpDialSettings,
    TcpListenSettings,
    UdpInputSettings,
    UdpsecInputSettings,
)
from aismixer.egress.tcp import TcpDestination
from aismixer.egress.tcp_server import TcpServerDestination
from aismixer.egress.udp import UdpDestination
from aismixer.ingress.input import Intake
from aismixer.ingress.tcp import TcpDialInput, TcpListenInput
from aismixer.ingress.udp import UdpInput
from aismixer.net.part import Part


def make_part(settings: Endpoint, intake: Intake, listener: socket.socket | None) -> Part[Any]:
    match settings:
        case UdpInputSettings() if listener:
            return UdpInput(settings, intake, listener)
        case UdpForwarder():
            return UdpDestination(settings)
        case TcpDialSettings():
            return TcpDialInput(settings, intake)
        case TcpListenSettings() if listener:
            return TcpListenInput(settings, intake, listener)
        case TcpForwarder():
            return TcpDestination(settings)
        case TcpServerForwarder() if listener:
            return TcpServerDestination(settings, listener)
        case MqttForwarder():
            from aismixer.egress.mqtt import MqttDestination

            return MqttDestination(settings)
        case UdpsecInputSettings() if listener:
            from aismixer.ingress.udpsec import UdpsecInput

            return UdpsecInput(settings, intake, listener)
        case UdpsecForwarder():
            from aismixer.egress.udpsec import UdpsecDestination

            return UdpsecDestination(settings)
        case SerialSettings():
            from aismixer.ingress.serial_port import SerialInput

            return SerialInput(settings, intake)
    raise TypeError(f"no transport for {settings.name}")
