"""Counters that only a failing kernel or a confused peer moves."""

import asyncio
import errno
from unittest.mock import Mock

from aismixer.config.forwarders import UdpForwarder
from aismixer.config.inputs import UdpsecInputSettings
from aismixer.config.load import Setup
from aismixer.config.mixer import Config
from aismixer.core.tally import Tally
from aismixer.net.datagram_link import DatagramLink
from aismixer.runtime.mixer import Mixer
from aismixer.udpsec import keys
from aismixer.udpsec.station import Station
from aismixer.udpsec.timing import Timing


def test_a_full_send_buffer_is_a_drop_and_no_fault():
    link = DatagramLink(UdpForwarder(host="127.0.0.1", port=9), Tally())
    full = BlockingIOError(errno.EAGAIN, "full")
    link.sock = Mock(**{"send.side_effect": full, "recv.side_effect": full})
    assert (link.send(b"x"), link.problem) == ("send_buffer_full", None)


def test_a_reply_that_cannot_be_sent_is_counted():
    async def scenario():
        config = Config(sec_inputs=(UdpsecInputSettings(listen_ip="127.0.0.1", listen_port=0),))
        async with Mixer(
            Setup(config, private_key=keys.private_pem(keys.generate()))
        ).running() as m:
            (hub,) = m.roster.inputs
            hub.accept(b"NMEA-D" + bytes(40), hub.new_peer(("127.0.0.1", 0), "127.0.0.1"))
            return hub.tally.drops

    assert asyncio.run(scenario()) == {"no_session": 1, "reply_failed": 1}  # There is no port 0.


def test_a_station_counts_what_it_ignores():
    tally, key = Tally(), keys.generate()
    Station("pier", key, keys.point_of(key), Timing(), tally).receive(b"noise", 0, 0)
    assert tally.totals["ignored_replies"] == 1
