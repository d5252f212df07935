"""Counters that only a failing kernel or a confused peer moves."""

import asyncio
import errno
from unittest.mock import Mock

from aismixer.config.forwarders import UdpForwarder
from aismixer.config.load import Setup
from aismixer.config.mixer import Config
from aismixer.health.counters import Counters
from aismixer.ingress.udpsec import UdpsecInputSettings
from aismixer.net.datagram_link import DatagramLink
from aismixer.runtime.service import Service
from aismixer.udpsec import keys
from aismixer.udpsec.station import Station
from aismixer.udpsec.timing import Timing


def test_a_full_send_buffer_is_a_drop_and_no_fault(clock):
    link = DatagramLink(UdpForwarder(host="127.0.0.1", port=9), clock, Counters())
    full = BlockingIOError(errno.EAGAIN, "full")
    link.sock = Mock(**{"send.side_effect": full, "recv.side_effect": full})
    assert (link.send(b"x"), link.problem) == ("send_buffer_full", None)


def test_a_reply_that_cannot_be_sent_is_counted(clock):
    async def scenario():
        config = Config(inputs=(UdpsecInputSettings(listen_ip="127.0.0.1", listen_port=0),))
        setup = Setup(config, private_key=keys.private_pem(keys.generate()))
        async with Service(setup, clock).running() as service:
            (hub,) = service.components.inputs
            hub.accept(b"NMEA-D" + bytes(40), hub.new_peer(("127.0.0.1", 0), "127.0.0.1"))
            return hub.counters.drops

    assert asyncio.run(scenario()) == {"no_session": 1, "reply_failed": 1}  # There is no port 0.


def test_a_station_counts_what_it_ignores():
    counters, key = Counters(), keys.generate()
    Station("pier", key, keys.public_point(key), Timing(), counters).receive(b"noise", 0, 0)
    assert counters.totals["ignored_replies"] == 1
