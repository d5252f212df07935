"""A silence that means something is shown, and is timed from the last proof of life."""

import asyncio
from itertools import count

import pytest

from aismixer.cli import ctl_views
from aismixer.config.load import load
from aismixer.health.condition import InputStatus
from aismixer.net import tcp
from aismixer.nmea.status_sentence import encode_status
from aismixer.runtime.service import Service
from tests.runtime.bench import Bench, garbled, listening, local
from tests.support.ais import numbered
from tests.support.net import free_port
from tests.support.tcp import listen
from tests.support.udpsec import hub_config, station_config

CUT = 122


@pytest.fixture
def bench(write, sender, clock):
    return Bench(write, sender, clock)


def test_expect_within_makes_a_fault_of_a_longer_silence(bench):
    async def story():
        await bench.relay(numbered(1))
        verdicts = await bench.verdicts(605, lambda s: s % 100 or bench.send(garbled(s)))
        assert (set(verdicts[:598]), verdicts[-1]) == ({"ok"}, "fault")
        row = bench.row("udp:")
        assert (row.code, row.age) == ("silent_too_long", pytest.approx(605, abs=1.1)) and row.fix
        await bench.relay(numbered(2))
        assert bench.report().verdict == "ok"
        assert bench.row("udp:").last_outage.lasted == pytest.approx(605, abs=1.1)

    bench.configure({"expect_within": "10m"}).run(story)


@pytest.mark.parametrize("kind", ["udp", "tcp listens", "tcp dials", "udpsec"])
def test_expect_within_counts_from_the_start_on_any_input(bench, write, cleanup, kind):
    port, limit = free_port(), {"expect_within": 20}
    if kind == "udp":
        bench.configure(limit)
    elif kind == "tcp listens":
        bench.configure(tcp_inputs=[listening(port) | limit])
    elif kind == "tcp dials":
        cleanup.enter_context(listen(port))
        bench.configure(tcp_inputs=[local(port) | limit])
    else:
        bench.path = hub_config(write, port, 9, listen="listen_ip: 127.0.0.1, expect_within: 20")

    async def story():
        assert (await bench.verdicts(21))[18::2] == ["ok", "fault"]
        assert "silent_too_long" in [row.code for row in bench.report().inputs]

    bench.run(story)


@pytest.mark.parametrize(("keys", "patience"), [({}, 60), ({"expect_within": 10}, 10)])
@pytest.mark.parametrize("ending", ["it sends again", "reload"])
def test_a_busy_source_that_stops_is_pointed_out(bench, keys, patience, ending):
    mast, numbers = bench.sender("127.0.0.2"), count()

    def send(*socks):
        return lambda _: [bench.send(numbered(next(numbers)), sock=sock) for sock in socks]

    async def story():
        await bench.verdicts(90, send(None, mast))
        verdicts = await bench.verdicts(patience + 2, send(None))
        assert (verdicts[-5], verdicts[-1]) == ("ok", "check")
        report, row = bench.report(), bench.row("udp:")
        assert (row.state, row.code) == ("receiving", "source_stopped")
        assert row.reason.startswith("udp:127.0.0.2 was sending about 6")
        assert [source.name for source in report.sources if source.stopped] == ["udp:127.0.0.2"]
        assert "    was busy, and has stopped" in ctl_views.stats(report)

        if ending == "reload":
            await bench.service.reload()
        else:
            send(mast)(0)
        assert set(await bench.verdicts(3, send(None))) == {"ok"}

    bench.configure(keys).run(story)


def test_a_reload_does_not_excuse_a_silence_that_has_not_been_shown_yet(bench):
    async def story():
        await bench.relay(b"".join(map(numbered, range(100))), sock=bench.sender("127.0.0.2"))
        await bench.verdicts(100, lambda second: bench.send(numbered(100 + second)))
        await bench.service.reload()
        assert (await bench.verdicts(30, lambda s: bench.send(numbered(200 + s))))[-1] == "check"

    bench.configure({"expect_within": "2m"}).run(story)


def test_ships_that_leave_one_by_one_are_an_empty_sea(bench):
    numbers = count()

    def fewer_each_minute(second):
        bench.send(*(numbered(next(numbers)) for _ in range(second % 5 < 5 - second // 60)))

    assert set(bench.run(lambda: bench.verdicts(500, fewer_each_minute))) == {"ok"}


def test_a_feeders_outage_begins_at_its_last_report(bench):
    report = encode_status(InputStatus("usb", "quiet", ""))

    async def story():
        await bench.relay(report)
        await asyncio.sleep(CUT)
        assert bench.row("feeder:usb").age == pytest.approx(CUT, abs=0.1)
        await bench.relay(report)
        assert bench.row("feeder:usb").last_outage.lasted == pytest.approx(CUT, abs=0.1)

    bench.run(story)


class Cable(asyncio.DatagramProtocol):
    """Carries datagrams between a station and its hub, unless it is cut."""

    def __init__(self, hub):
        self.is_cut, self._hub, self._station = False, hub, None

    def connection_made(self, transport):
        self._transport = transport

    def datagram_received(self, data, address):
        if address != self._hub:
            self._station = address
        if not self.is_cut:
            self._transport.sendto(data, self._station if address == self._hub else self._hub)


def test_both_ends_time_a_cut_udpsec_link_from_their_last_packet(bench, write):
    hub_port, near_end, numbers = free_port(), bench.sender(), count()
    bench.path = hub_config(write, hub_port, bench.out.getsockname()[1])
    path = station_config(
        write,
        f"""
        udp_inputs: [{listening(bench.port)}]
        forwarders:
        - {{type: udpsec, host: 127.0.0.1, port: {near_end.getsockname()[1]}, station_id: pier_4,
            remote_public_key: keys/hub.pem}}
        """,
    )

    def traffic(_):
        bench.send(*(numbered(next(numbers)) for _ in range(10)))

    async def story():
        transport, cable = await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: Cable(("127.0.0.1", hub_port)), sock=near_end
        )
        async with Service(load(path), bench.clock).running() as station:
            for cable.is_cut, seconds in [(False, 20), (True, CUT), (False, 30)]:
                await bench.verdicts(seconds, traffic)
            rows = bench.row("udpsec:pier_4"), station.report().destinations[0]
        transport.close()
        for row in rows:  # The station needs a moment to find that the link is back.
            assert CUT <= row.last_outage.lasted <= CUT + 20

    bench.run(story)


@pytest.mark.parametrize("role", ["input", "forwarder"])
def test_a_tcp_outage_begins_at_the_peers_last_word(bench, cleanup, monkeypatch, role):
    """The kernel keeps real time, so the test says how long the peer has been silent."""
    server = cleanup.enter_context(listen(port := free_port()))
    if role == "input":
        bench.configure(tcp_inputs=[local(port)])
    else:
        bench.configure(forwarders=[{"type": "tcp", **local(port)}])

    async def story():
        await asyncio.sleep(20)
        peer, cut_at = server.accept()[0], bench.clock.monotonic()
        monkeypatch.setattr(tcp, "silent_for", lambda _: bench.clock.monotonic() - cut_at)
        await asyncio.sleep(tcp.DEAD_AFTER)
        tcp.abort(peer)
        await asyncio.sleep(1)
        assert bench.row("tcp:").last_outage.lasted == pytest.approx(tcp.DEAD_AFTER, abs=1)

    bench.run(story)
