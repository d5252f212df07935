"""UDP destinations on real sockets, ticked by a scripted clock."""

import asyncio
import logging
import socket
from contextlib import closing, suppress
from itertools import count

import pytest

from aismixer.config.forwarders import UdpForwarder
from aismixer.core.condition import State
from aismixer.egress.udp import UdpDestination
from aismixer.net import resolver
from aismixer.net.datagram_link import PROBATION
from aismixer.net.sockets import numeric
from tests.support.namespace import ip, run_apart
from tests.support.net import PATIENCE, free_port, udp_socket, wait_for

_clock = count()


def destination(host, port, **keys):
    return closing(UdpDestination(UdpForwarder(id="out", host=host, port=port, **keys)))


def second(out):
    """Send a line, let a second pass, and tell whether the destination is down."""
    out.send(b"line")
    out.tick(next(_clock))
    out.refresh()
    return out.status.condition.state is State.DOWN


def test_a_line_is_a_datagram_from_source_ip(sender):
    peer = sender()
    peer.settimeout(PATIENCE)
    with destination(*peer.getsockname(), source_ip="127.0.0.5") as out:
        out.send(b"x" * 70_000)
        out.send(b"line")
        data, (ip, _) = peer.recvfrom(99)
        assert (data, ip) == (b"line", "127.0.0.5")
        assert (out.tally.totals, out.tally.drops) == ({"sent": 1}, {"too_large": 1})
        assert not second(out)


def test_a_refusal_is_counted_and_down_and_back_are_logged_once(sink, caplog):
    caplog.set_level(logging.INFO)
    port = free_port()
    with destination("127.0.0.1", port) as out:
        assert [second(out) for _ in range(20)] == [True] * 20
        assert out.tally.drops == {"refused": 20}
        peer = sink(port)
        assert [second(out) for _ in range(20)].index(False) == PROBATION
    assert peer.wait(20) == [b"line"] * 20
    down, back = caplog.messages
    assert down == f"forwarder udp:out is down: nothing listens at 127.0.0.1:{port}"
    assert back.startswith("forwarder udp:out is back after")


def test_an_old_refusal_does_not_cost_the_next_line(sink):
    port = free_port()
    with destination("127.0.0.1", port) as out:
        out.send(b"lost")
        peer = sink(port)
        out.send(b"kept")
    assert peer.wait(1) == [b"kept"]


def test_a_broken_socket_is_remade(sink):
    peer = sink()
    with destination("127.0.0.1", peer.port) as out:
        out._link.sock.shutdown(socket.SHUT_WR)
        assert second(out)
        assert out.tally.drops == {"unreachable": 1}
        wait_for(lambda: not second(out))
    assert peer.wait(1)[0] == b"line"


def test_a_name_that_fails_then_resolves_then_moves(sink, monkeypatch):
    first = sink(ip="127.0.0.2")
    moved, answer = sink(first.port, "127.0.0.3"), []

    def look_up(remote):
        if not answer:
            raise socket.gaierror(socket.EAI_NONAME, "Unknown name")
        return [numeric(answer[-1], remote.port)]

    monkeypatch.setattr(resolver, "look_up", look_up)
    monkeypatch.setattr(resolver, "REFRESH_INTERVAL", 0.01)

    async def until(condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.01)

    async def scenario(out):
        task = asyncio.create_task(out.run())
        await until(lambda: second(out))
        assert out.status.condition.reason == "cannot resolve feed.test: unknown name"
        assert list(out.tally.drops) == ["unresolved"]
        answer.append("127.0.0.2")
        await until(lambda: not second(out) and first.got)
        answer.append("127.0.0.3")
        await until(lambda: not second(out) and moved.got)
        assert task.cancel()

    with destination("feed.test", first.port) as out:
        asyncio.run(scenario(out))


def plug_in():
    ip("address add 192.0.2.1/24 broadcast + dev lan")
    ip("route add default dev lan")


def reaches(host):
    """The destination starts before the network does, and outlives a change of address."""
    with udp_socket("0.0.0.0") as peer, destination(host, peer.getsockname()[1]) as out:
        peer.setblocking(False)

        def heard_from():
            second(out)
            with suppress(BlockingIOError):
                return peer.recvfrom(99)[1][0]

        assert second(out)
        plug_in()
        if host.startswith("239."):
            group = socket.inet_aton(host) + socket.inet_aton("192.0.2.1")
            peer.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
        wait_for(lambda: heard_from() == "192.0.2.1")
        ip("address flush dev lan")
        ip("address add 192.0.2.2/24 broadcast + dev lan")
        ip("route replace default dev lan")
        wait_for(lambda: heard_from() == "192.0.2.2")
        wait_for(lambda: not second(out))


@pytest.mark.parametrize("host", ["192.0.2.255", "255.255.255.255", "239.192.0.4"])
def test_broadcast_and_multicast_in_a_network_of_their_own(host):
    run_apart(reaches, host)
