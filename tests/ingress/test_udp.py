"""A UDP input on a real socket. The test stands in for the event loop."""

import asyncio
import socket
import time
from contextlib import closing
from ipaddress import ip_network

import pytest

from aismixer.config.inputs import UdpInputSettings
from aismixer.core.stitcher import TAIL_TTL
from aismixer.ingress import datagram, fan_in, udp
from aismixer.ingress.input import Intake
from aismixer.net.sockets import bind, kernel_queue
from tests.support.ais import number_of, numbered
from tests.support.net import wait_for


class Rig:
    def __init__(self, **keys):
        self.frames = []
        self.loop = asyncio.new_event_loop()
        settings = UdpInputSettings(listen_ip="127.0.0.1", listen_port=0, **keys)
        self.loop.run_until_complete(self._start(settings))
        self.address = self.input.listener.getsockname()
        self.totals, self.drops = self.input.tally.totals, self.input.tally.drops

    async def _start(self, settings):
        queues = fan_in.FanIn(lambda frames, _: self.frames.extend(frames))
        intake = Intake(queues, {"127.0.0.2": "mast"})
        self.input = udp.UdpInput(settings, intake, bind(settings.listener))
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
        self.run_until(lambda: self.input.intake.fan_in.is_empty)
        return [frame.payload for frame in self.frames]

    def close(self):
        self._task.cancel()
        self.run_until(self._task.done)
        self.input.close()
        self.loop.close()


@pytest.fixture
def rig(cleanup):
    return lambda **keys: cleanup.enter_context(closing(Rig(**keys)))


@pytest.fixture
def patient(monkeypatch):
    """Tails outlast any stall of the test."""
    monkeypatch.setattr("aismixer.core.stitcher.TAIL_TTL", 600)


@pytest.mark.parametrize(
    ("name", "ip", "source", "alias"),
    [
        ("roof", "127.0.0.2", "udp:roof", "roof"),
        (None, "127.0.0.2", "udp:mast", "mast"),
        (None, "127.0.0.3", "udp:127.0.0.3", None),
    ],
)
def test_a_source_is_named_by_id_then_alias_then_address(rig, sender, name, ip, source, alias):
    rig, sock = rig(id=name), sender(ip)
    rig.hear(sock, numbered(1))
    key = f"{ip}:{sock.getsockname()[1]}>{rig.input.settings.address}"
    assert rig.frames == [(numbered(1), source, key, ip, alias)]


def test_a_sender_outside_allow_from_is_counted_and_named(rig, sender):
    rig = rig(allow_from=(ip_network("127.0.0.2"),))
    rig.hear(sender("127.0.0.3"), numbered(1), numbered(2))
    assert rig.hear(sender("127.0.0.2"), numbered(3)) == [numbered(3)]
    assert rig.drops == {"denied": 2}
    assert rig.input.assess(0).reason == "127.0.0.3 sends, but is not in allow_from"


def test_the_largest_datagram_is_read_whole(rig, sender):
    data = numbered(1).rjust(65507)
    assert rig().hear(sender(), b"", data) == [data]


def test_a_sentence_without_a_line_end_does_not_wait(rig, sender):
    assert rig().hear(sender(), numbered(1).strip()) == [numbered(1).strip()]


def test_halves_are_joined_for_each_peer_apart(rig, sender, patient):
    rig, one, two = rig(), sender(), sender()
    rig.hear(one, numbered(1)[:45])
    rig.hear(two, numbered(2)[:45])
    rig.hear(one, numbered(1)[45:])
    assert rig.hear(two, numbered(2)[45:]) == [numbered(1), numbered(2)]


def test_a_tail_that_nothing_follows_is_counted(rig, sender):
    rig = rig()
    rig.hear(sender(), numbered(1)[:20])
    rig.input.tick(time.monotonic() + TAIL_TTL)
    assert rig.drops == {"unfinished": 1}


def test_the_tables_of_peers_and_tails_are_bounded(rig, sender, monkeypatch, patient):
    monkeypatch.setattr(datagram, "MAX_PEERS", 2)
    monkeypatch.setattr(udp, "MAX_TAILS", 2)
    rig = rig()
    for _ in range(5):
        rig.hear(sender(), numbered(1)[:20])
    assert rig.drops == {"unfinished": 3}
    assert len(rig.input._peers) == 2


def test_a_full_lane_stops_the_reading_and_loses_nothing(rig, sender, monkeypatch):
    monkeypatch.setattr(fan_in, "LANE_BATCHES", 2)
    monkeypatch.setattr(datagram, "BATCH_FRAMES", 3)
    rig, sock, depths = rig(), sender(), []
    for number in range(100):
        sock.sendto(numbered(number), rig.address)

    def done():
        depths.append(rig.input.intake.fan_in.depth(rig.input.tally))
        return len(rig.frames) == 100

    rig.run_until(done)
    assert 0 < max(depths) <= 2 * 3
    assert [number_of(frame.payload) for frame in rig.frames] == list(range(100))


def test_what_the_kernel_drops_is_counted_once(rig, sender):
    rig, sock = rig(), sender()
    rig.input.listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    for number in range(200):
        sock.sendto(numbered(number), rig.address)
    if kernel_queue(rig.input.listener) == (0, 0):
        pytest.skip("this kernel does not tell")

    def accounted_for():
        rig.input.finish()
        rig.input.tick(0)
        return len(rig.frames) + rig.drops["kernel"] == 200

    wait_for(accounted_for)
    assert accounted_for()
    assert rig.drops["kernel"] > 100
