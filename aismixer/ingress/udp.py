"""Plain UDP, sent to this machine or to a multicast group."""

import socket

from aismixer.config.inputs import UdpInputSettings
from aismixer.ingress.input import InputContext
from aismixer.ingress.udp_input import UdpInput


def create(settings: UdpInputSettings, context: InputContext, listener: socket.socket) -> UdpInput:
    if settings.listener.joins_group:
        from aismixer.ingress.multicast import MulticastInput

        return MulticastInput(settings, context, listener)
    return UdpInput(settings, context, listener)


read_settings = UdpInputSettings.read
