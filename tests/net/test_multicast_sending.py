"""Which interface a multicast destination's datagrams leave by."""

from contextlib import closing

import pytest

from aismixer.config.forwarders import UdpForwarder
from aismixer.health.counters import Counters
from aismixer.net.datagram_link import DatagramLink
from tests.support.cable import FarEnd, add_addresses, add_second_cable
from tests.support.clock import FakeClock
from tests.support.namespace import ip, replace_the_adapter, run_apart
from tests.support.net import wait_for


def leaves_by_its_source(group, source_ip):
    add_second_cable()
    add_addresses("lan2", 2)
    ip("route add default dev lan2")
    ip("route add multicast ff00::/8 dev lan2 table local metric 1")
    clock = FakeClock()
    settings = UdpForwarder(host=group, port=60002, source_ip=source_ip)

    def arrives_at(name):
        ends = {each: FarEnd(each) for each in ("far", "far2")}

        def arrived():
            clock.advance(1)
            link.tick(clock.now)
            link.send(b"a sentence")
            return [each for each, end in ends.items() if b"a sentence" in b"".join(end.frames())]

        assert wait_for(arrived, lambda: link.problem) == [name]

    with closing(DatagramLink(settings, clock, Counters())) as link:
        link.open()
        assert link.problem.code == "cannot_send"
        add_addresses()
        arrives_at("far")
        replace_the_adapter()
        add_addresses()
        arrives_at("far")
        ip("address flush dev lan scope global")
        add_addresses("lan2")
        arrives_at("far2")


@pytest.mark.parametrize(
    ("group", "source_ip"),
    [("239.192.0.2", "192.0.2.1"), ("ff15::2", "2001:db8::1"), ("ff02::1:9", "2001:db8::1")],
)
def test_it_leaves_by_the_interface_that_has_source_ip_whatever_the_routes_say(group, source_ip):
    run_apart(leaves_by_its_source, group, source_ip)
