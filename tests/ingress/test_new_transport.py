"""This module is a transport of its own: an input that takes a prefix off each datagram."""

from dataclasses import dataclass

from aismixer.config.endpoints import ListeningInput
from aismixer.config.values import Name
from aismixer.core.frames import IngressFrame
from aismixer.ingress.datagram import DatagramInput
from aismixer.transports import TRANSPORTS, Transport
from tests.support.ais import numbered
from tests.support.clock import run_in_fake_time, until
from tests.support.net import free_port, received


@dataclass(frozen=True, kw_only=True)
class PrefixedSettings(ListeningInput):
    kind = "prefixed"

    prefix: Name


class PrefixedInput(DatagramInput):
    def new_peer(self, sockaddr, ip):
        return ip

    def accept(self, data, peer):
        _, _, line = data.partition(self.settings.prefix.encode())
        return IngressFrame(line, self.settings.name, peer, peer) if line else None


read_settings = PrefixedSettings.read
create = PrefixedInput


def test_one_line_in_the_registry_takes_it_from_config_to_socket(mixer, sender, clock, cleanup):
    TRANSPORTS.append(Transport("input", "prefixed", __name__, "prefixed_inputs"))
    cleanup.callback(TRANSPORTS.pop)
    port, peer = free_port(), sender()
    mixer.configure(f"""
        prefixed_inputs: [{{id: mast, prefix: ahoy, listen_ip: 127.0.0.1, listen_port: {port}}}]
        forwarders: [{{id: out, host: 127.0.0.1, port: {peer.getsockname()[1]}, tags: false}}]
        routing:
          zones: {{z: {{include: ["prefixed:*"]}}}}
          routes: [{{name: r, from_zone: z, to: [udp:out]}}]
    """)

    async def scene():
        async with mixer.in_process(clock).running() as service:
            for data in (numbered(1), b"ahoy" + numbered(2)):
                mixer.sender.sendto(data, ("127.0.0.1", port))
            assert await until(lambda: received(peer)) == [numbered(2)]
            return service.report().inputs

    _, row = run_in_fake_time(scene(), clock)
    assert (row.name, row.state, row.total) == ("prefixed:mast", "receiving", 1)
