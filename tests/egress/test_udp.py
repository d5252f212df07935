"""UDP destinations on real sockets, ticked by a fake clock."""

import asyncio
import logging
import socket
from contextlib import closing, suppress

import pytest

from aismixer.config.forwarders import UdpForwarder
from aismixer.egress.udp import UdpDestination
from aismixer.health.condition import State
from aismixer.native import sockets as native_sockets
from aismixer.net import resolver
from aismixer.net.datagram_link import PROBATION
from aismixer.net.sockets import numeric
from tests.support.ais import numbered, sentence
from tests.support.clock import FakeClock, run_in_fake_time, until
from tests.support.messages import message
from tests.support.namespace import ip, run_apart
from tests.support.net import PATIENCE, free_port, received, udp_socket, wait_for
from tests.support.twins import ENGINES

LINE = numbered(1)
SO_NO_CHECK = 11


def destination(host, port, **keys):
    settings = UdpForwarder(id="out", host=host, port=port, tags=False, **keys)
    return closing(UdpDestination(settings, FakeClock()))


def is_down_after_a_line(out):
    out.send(message(LINE))
    out.tick(out.clock.monotonic())
    out.refresh()
    return out.status.condition.state is State.DOWN


def second(out):
    """Let a second pass, send a line, and tell whether the destination is down."""
    out.clock.advance(1)
    return is_down_after_a_line(out)


def test_a_line_is_a_datagram_from_source_ip(sender):
    peer = sender()
    peer.settimeout(PATIENCE)
    with destination(*peer.getsockname(), source_ip="127.0.0.5") as out:
        out.send(message(sentence(f"1,1,,A,{'0' * 70_000},0")))
        out.send(message(LINE))
        data, (ip, _) = peer.recvfrom(99)
        assert (data, ip) == (LINE, "127.0.0.5")
        assert (out.counters.totals, out.counters.drops) == ({"sent": 1}, {"too_large": 1})
        assert not second(out)


def test_each_line_of_a_message_is_a_datagram_of_its_own(sink):
    peer, lines = sink(), [sentence(f"2,{n},1,A,5{n},0") + b"\r\n" for n in (1, 2)]
    with destination("127.0.0.1", peer.port) as out:
        out.send(message(*lines))
    assert (peer.wait(2), out.counters.totals) == (lines, {"sent": 2})


def test_a_route_that_refuses_runs_gets_single_datagrams(sink):
    peer, lines = sink(), [numbered(number) for number in range(6)]
    with destination("127.0.0.1", peer.port) as out:
        out._link.sock.setsockopt(socket.SOL_SOCKET, SO_NO_CHECK, 1)  # A run needs checksums.
        out.send_lines(b"".join(lines[:3]))
        out.send_all([message(line) for line in lines[3:]])
        assert (out.counters.totals, out.counters.drops) == ({"sent": 6}, {})
        assert out._link._longest_run == 1 and not second(out)
    assert peer.wait(6)[:6] == lines


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("batches", [[5], [5, 5, 5], [100], [1, 3]])
def test_every_line_of_a_refused_run_is_counted(engine, batches):
    with destination("127.0.0.1", free_port()) as out:
        if engine == "native":
            out.send_runs = native_sockets.send_runs
        for number, size in enumerate(batches):
            out.send_lines(b"".join(numbered(1000 * number + n) for n in range(size)))
        out.tick(out.clock.monotonic())
        assert out.assess(0).state is State.DOWN
        assert out.counters.drops == {"refused": sum(batches)}


def test_a_refusal_is_counted_and_down_and_back_are_logged_once(sink, caplog):
    caplog.set_level(logging.INFO)
    port = free_port()
    with destination("127.0.0.1", port) as out:
        assert [second(out) for _ in range(20)] == [True] * 20
        assert out.counters.drops == {"refused": 20}
        peer = sink(port)
        assert [second(out) for _ in range(20)].index(False) == PROBATION
    assert peer.wait(20) == [LINE] * 20
    down, back = caplog.messages
    assert down == f"forwarder udp:out is down: nothing listens at 127.0.0.1:{port}"
    assert back.startswith("forwarder udp:out is back after")


def test_an_old_refusal_does_not_cost_the_next_line(sink):
    port = free_port()
    with destination("127.0.0.1", port) as out:
        out.send(message(numbered(0)))
        peer = sink(port)
        out.send(message(LINE))
    assert peer.wait(1) == [LINE]


def test_a_broken_socket_is_remade(sink):
    peer = sink()
    with destination("127.0.0.1", peer.port) as out:
        out._link.sock.shutdown(socket.SHUT_WR)
        assert second(out)
        assert out.counters.drops == {"unreachable": 1}
        wait_for(lambda: not second(out))
    assert peer.wait(1)[0] == LINE


def test_a_name_that_fails_then_resolves_then_moves(sender, monkeypatch):
    port, answer = free_port(), []
    first, moved = sender("127.0.0.2", port), sender("127.0.0.3", port)

    def look_up(remote):
        if not answer:
            raise socket.gaierror(socket.EAI_NONAME, "Unknown name")
        return [numeric(answer[-1], remote.port)]

    monkeypatch.setattr(resolver, "look_up", look_up)

    async def scenario(out):
        def is_heard_at(peer):
            return not is_down_after_a_line(out) and received(peer)

        task = asyncio.create_task(out.run())
        await until(lambda: is_down_after_a_line(out))
        assert out.status.condition.reason.text == "cannot resolve feed.test: unknown name"
        assert list(out.counters.drops) == ["unresolved"]
        answer.append("127.0.0.2")
        await until(lambda: is_heard_at(first))
        answer.append("127.0.0.3")
        await until(lambda: is_heard_at(moved), resolver.REFRESH_INTERVAL + 2, every=1)
        assert task.cancel()

    with destination("feed.test", port) as out:
        run_in_fake_time(scenario(out), out.clock)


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


def counts_every_line_for_a_host_that_is_off():
    plug_in()
    with destination("192.0.2.9", 9) as out:
        for batch in range(5):
            out.send_lines(b"".join(numbered(10 * batch + n) for n in range(10)))
        wait_for(lambda: out.tick(0) or out.counters.drops)
        assert out.counters.drops == {"unreachable": 50}


def test_runs_that_wait_for_a_host_that_is_off_are_counted_line_by_line():
    run_apart(counts_every_line_for_a_host_that_is_off)
