"""A UDP input on a real socket. The test runs the event loop, and the clock stands still."""

import asyncio
import socket
from contextlib import closing
from ipaddress import ip_network

import pytest

from aismixer.config.inputs import UdpInputSettings
from aismixer.ingress import datagram, fan_in, udp_input
from aismixer.ingress.input import InputContext
from aismixer.native.sockets import Receiver
from aismixer.net.sockets import bind, kernel_queue
from aismixer.nmea.joiner import TAIL_TTL
from tests.support.ais import number_of, numbered
from tests.support.clock import FakeClock
from tests.support.net import wait_for
from tests.support.twins import ENGINES


class RunningInput:
    def __init__(self, receiver, **keys):
        self._receiver = receiver
        self.frames, self.clock = [], FakeClock()
        self.loop = asyncio.new_event_loop()
        settings = UdpInputSettings(listen_ip="127.0.0.1", listen_port=0, **keys)
        self.loop.run_until_complete(self._start(settings))
        self.address = self.input.listener.getsockname()
        self.totals, self.drops = self.input.counters.totals, self.input.counters.drops

    async def _start(self, settings):
        queues = fan_in.FanIn(lambda batch, _: self.frames.extend(batch.frames), self.clock)
        context = InputContext(self.clock, queues, {"127.0.0.2": "mast"}, receiver=self._receiver)
        self.input = udp_input.UdpInput(settings, context, bind(settings.listener))
        self._task = asyncio.create_task(self.input.run())

    def run_until(self, condition):
        async def spin():
            async with asyncio.timeout(30):
                while not condition():
                    await asyncio.sleep(0)

        self.loop.run_until_complete(spin())

    def hear(self, sock, *datagrams):
        count = self.totals["datagrams"] + len(datagrams)
        for data in datagrams:
            sock.sendto(data, self.address)
        self.run_until(lambda: self.totals["datagrams"] == count)
        self.run_until(lambda: self.input.context.fan_in.is_empty)
        return [frame.payload for frame in self.frames]

    def close(self):
        self._task.cancel()
        self.run_until(self._task.done)
        self.input.close()
        self.loop.close()


@pytest.fixture(params=ENGINES)
def listen(request, cleanup, monkeypatch):
    def start(batch_frames=fan_in.BATCH_FRAMES, **keys):
        for module in (datagram, udp_input):
            monkeypatch.setattr(module, "BATCH_FRAMES", batch_frames)
        receiver = Receiver(batch_frames) if request.param == "native" else None
        return cleanup.enter_context(closing(RunningInput(receiver, **keys)))

    return start


@pytest.mark.parametrize(
    ("name", "ip", "source", "alias"),
    [
        ("roof", "127.0.0.2", "udp:roof", "roof"),
        (None, "127.0.0.2", "udp:mast", "mast"),
        (None, "127.0.0.3", "udp:127.0.0.3", None),
    ],
)
def test_a_source_is_named_by_id_then_alias_then_address(listen, sender, name, ip, source, alias):
    running, sock = listen(id=name), sender(ip)
    running.hear(sock, numbered(1))
    key = f"{ip}:{sock.getsockname()[1]}>{running.input.settings.address}"
    assert running.frames == [(numbered(1), source, key, ip, alias)]


def test_a_sender_outside_allow_from_is_counted_and_named(listen, sender):
    running = listen(allow_from=(ip_network("127.0.0.2"),))
    running.hear(sender("127.0.0.3"), numbered(1), numbered(2))
    assert running.hear(sender("127.0.0.2"), numbered(3)) == [numbered(3)]
    assert running.drops == {"denied": 2}
    running.input.refresh()
    assert running.input.status.condition.shown.text == "127.0.0.3 sends, but is not in allow_from"


def test_the_largest_datagram_is_read_whole(listen, sender):
    data = numbered(1).rjust(65507)
    assert listen().hear(sender(), b"", data) == [data]


def test_a_sentence_without_a_line_end_does_not_wait(listen, sender):
    assert listen().hear(sender(), numbered(1).strip()) == [numbered(1).strip()]


def test_halves_are_joined_for_each_peer_apart(listen, sender):
    running, one, two = listen(), sender(), sender()
    running.hear(one, numbered(1)[:45])
    running.hear(two, numbered(2)[:45])
    running.hear(one, numbered(1)[45:])
    assert running.hear(two, numbered(2)[45:]) == [numbered(1), numbered(2)]


def test_a_tail_that_nothing_follows_is_counted(listen, sender):
    running = listen()
    running.hear(sender(), numbered(1)[:20])
    running.input.tick(running.clock.monotonic() + TAIL_TTL)
    assert running.drops == {"unfinished": 1}


def test_the_tables_of_peers_and_tails_are_bounded(listen, sender, monkeypatch):
    monkeypatch.setattr(datagram, "MAX_PEERS", 2)
    monkeypatch.setattr(udp_input, "MAX_TAILS", 2)
    running = listen()
    for _ in range(5):
        running.hear(sender(), numbered(1)[:20])
    assert running.drops == {"unfinished": 3}
    assert len(running.input.peers) == 2


def test_a_full_queue_stops_the_reading_and_loses_nothing(listen, sender, monkeypatch):
    monkeypatch.setattr(fan_in, "QUEUE_BATCHES", 2)
    running, sock, depths = listen(batch_frames=3), sender(), []
    for number in range(100):
        sock.sendto(numbered(number), running.address)

    def done():
        depths.append(running.input.context.fan_in.depth(running.input.counters))
        return len(running.frames) == 100

    running.run_until(done)
    assert 0 < max(depths) <= 2 * 3
    assert [number_of(frame.payload) for frame in running.frames] == list(range(100))


def test_what_the_kernel_drops_is_counted_once(listen, sender):
    running, sock = listen(), sender()
    running.input.listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    for number in range(200):
        sock.sendto(numbered(number), running.address)
    if kernel_queue(running.input.listener) == (0, 0):
        pytest.skip("this kernel does not tell")

    def accounted_for():
        running.input.read_remaining()
        running.input.context.fan_in.drain()
        running.input.tick(0)
        return len(running.frames) + running.drops["kernel"] == 200

    wait_for(accounted_for)
    assert accounted_for()
    assert running.drops["kernel"] > 100
