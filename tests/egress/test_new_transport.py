"""This module is a transport of its own: a forwarder that sends each message with a prefix."""

import socket
from dataclasses import dataclass

from aismixer.config.endpoints import Dialling
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.values import Name
from aismixer.egress.destination import Destination
from aismixer.health import reasons
from aismixer.transports import TRANSPORTS, Transport
from tests.support.ais import numbered
from tests.support.clock import run_in_fake_time, until
from tests.support.net import received


@dataclass(frozen=True, kw_only=True)
class PrefixedForwarder(ForwarderSettings, Dialling):
    kind = "prefixed"

    prefix: Name


class PrefixedDestination(Destination):
    def send(self, message):
        settings = self.settings
        data = settings.prefix.encode() + self.as_bytes(message)
        with socket.socket(type=socket.SOCK_DGRAM) as sock:
            sock.sendto(data, (settings.host, settings.port))
        self.counters.totals["sent"] += 1

    def assess(self, now):
        return self.working(now, reasons.WORKING)


read_settings = PrefixedForwarder.read
create = PrefixedDestination


def test_one_line_in_the_registry_takes_it_from_config_to_socket(mixer, sender, clock, cleanup):
    TRANSPORTS.append(Transport("forwarder", "prefixed", __name__))
    cleanup.callback(TRANSPORTS.pop)
    peer = sender()
    mixer.configure(f"""
        forwarders:
          - {{id: out, type: prefixed, prefix: ahoy, tags: false,
              host: 127.0.0.1, port: {peer.getsockname()[1]}}}
        routing:
          zones: {{z: {{include: [udp:roof]}}}}
          routes: [{{name: r, from_zone: z, to: [prefixed:out]}}]
    """)

    async def scene():
        async with mixer.in_process(clock).running() as service:
            mixer.send(numbered(1))
            assert await until(lambda: received(peer)) == [b"ahoy" + numbered(1)]
            return service.report().destinations

    (row,) = run_in_fake_time(scene(), clock)
    assert (row.name, row.state, row.total) == ("prefixed:out", "sending", 1)
