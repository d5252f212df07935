"""A loss anywhere on the way shows in the verdict, and what is no loss does not."""

import asyncio
import select
import socket
from itertools import count
from random import Random

import pytest

from aismixer.config.feeder import FeederSection
from aismixer.config.load import load, load_feeder
from aismixer.health.condition import InputStatus
from aismixer.net import tcp
from aismixer.net.clients import MAX_CLIENTS
from aismixer.nmea.sentence import with_checksum
from aismixer.nmea.status_sentence import encode_status
from aismixer.runtime.feeder import Feeder
from aismixer.runtime.service import Service
from tests.core.test_guarded_assembler import message
from tests.runtime.bench import Bench, garbled, listening, local
from tests.support.ais import number_of, numbered
from tests.support.clock import until
from tests.support.net import PATIENCE, free_port
from tests.support.process import ROOT
from tests.support.tcp import dial, listen
from tests.support.udpsec import Pty, hub_config, station_config

CAPTURES = ROOT / "../shared/data"
GPS = f"${with_checksum('GPZDA,120000.00,01,01,2027,00,00')}\r\n".encode()


@pytest.fixture
def bench(write, sender, clock):
    return Bench(write, sender, clock)


def mostly_garbled(second):
    """Twenty sentences, of which one is sound."""
    return [numbered(second), *map(garbled, range(19))]


def assert_loss(report, row, code):
    assert (report.verdict, report.ok, row.code) == ("check", True, code)
    assert row.fix and report.losses


@pytest.mark.parametrize("bytes_read", [500, 0], ids=["slow", "stopped"])
def test_a_tcp_reader_that_falls_behind(bench, cleanup, monkeypatch, bytes_read):
    monkeypatch.setattr(tcp, "DEAD_AFTER", 3600)  # The kernel counts this in real time.
    server = cleanup.enter_context(listen(port := free_port()))
    server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)

    async def story():
        reader = cleanup.enter_context(server.accept()[0])
        for first in range(0, 40_000, 500):
            await bench.relay(b"".join(map(numbered, range(first, first + 500))))
            if bytes_read:
                reader.recv(bytes_read)
        row = bench.row("tcp:far")
        assert_loss(bench.report(), row, "buffer_full")
        assert f"lost {row.drops['buffer_full']:,} in the last minute" in row.reason
        assert row.total + row.queued + row.drops["buffer_full"] == 40_000

    bench.configure(forwarders=[{"id": "far", "type": "tcp", **local(port)}]).run(story)


@pytest.mark.parametrize("reads_all", [True, False])
def test_a_client_that_leaves_a_tcp_server_is_no_loss(bench, reads_all):
    port = free_port()

    async def story():
        with dial(port) as phone:
            await bench.relay()
            await bench.relay(numbered(0))
            phone.recv(1000 if reads_all else 1)
        verdicts = await bench.verdicts(5, lambda second: bench.send(numbered(1 + second)))
        assert set(verdicts) == {"ok"}
        assert bench.row("tcp_server:").drops == {"no_client": 5}

    bench.configure(forwarders=[{"type": "tcp_server", **listening(port)}]).run(story)


def test_bad_checksums_show_within_5_s_and_clear_after_a_minute(bench):
    async def story():
        await bench.verdicts(70, lambda second: bench.send(numbered(1000 + second)))
        assert set(await bench.verdicts(5, lambda s: bench.send(*mostly_garbled(s)))) == {"check"}
        row = bench.row("udp:")
        assert_loss(bench.report(), row, "damaged_input")
        assert "95 arrived damaged" in row.reason
        verdicts = await bench.verdicts(62, lambda second: bench.send(numbered(2000 + second)))
        assert (verdicts[55], verdicts[-1]) == ("check", "ok")

    bench.run(story)


def test_one_bad_source_is_not_hidden_by_many_good_ones(bench):
    good = [bench.sender(f"127.0.0.{n}") for n in range(2, 12)]
    numbers = count(1000)

    def each_second(second):
        for sock in good:
            bench.send(b"".join(numbered(next(numbers)) for _ in range(50)), sock=sock)
        bench.send(*mostly_garbled(second))

    async def story():
        await bench.verdicts(5, each_second)
        row = bench.row("udp:")
        assert_loss(bench.report(), row, "damaged_input")
        assert row.reason.startswith("from udp:127.0.0.1, 95 arrived damaged")

    bench.run(story)


def test_bad_checksums_behind_a_feeder(bench, tmp_path, cleanup):
    pty = Pty(tmp_path / "tty").plug()
    cleanup.callback(pty.unplug)
    setup = load_feeder(FeederSection(), "usb", pty.path, ("127.0.0.1", bench.port))

    async def story():
        async with Feeder("usb", setup, bench.clock, lambda: setup).running() as feeder:
            (serial,) = feeder.components.inputs
            await until(lambda: serial.status.condition.state != "starting")
            pty.say(b"".join(mostly_garbled(0)))
            # A terminal takes real time to deliver, which fake time would not wait for.
            assert select.select([pty.slave], [], [], PATIENCE)[0]
            await asyncio.sleep(2)
            assert_loss(bench.report(), bench.row("udp:"), "damaged_input")

    bench.run(story)


def test_what_a_feeder_loses_shows_at_its_mixer(bench):
    async def story():
        await bench.relay(encode_status(InputStatus("usb", "receiving", "", "lost 7")))
        assert_loss(bench.report(), bench.row("feeder:usb"), "feeder_losing")
        assert bench.report().losses == ["feeder:usb: lost 7"]
        await bench.relay(encode_status(InputStatus("usb", "receiving", "")))
        assert bench.report().verdict == "ok"

    bench.run(story)


@pytest.mark.parametrize(
    ("verifier", "code"), [("station", "station_losing"), ("hub", "damaged_input")]
)
def test_bad_checksums_behind_a_station_show_at_its_hub(bench, write, verifier, code):
    hub_port = free_port()
    bench.path = hub_config(write, hub_port, bench.out.getsockname()[1], "verify_checksums: true")
    station = station_config(
        write,
        f"""
        verify_checksums: {verifier == "station"}
        udp_inputs: [{listening(bench.port)}]
        forwarders:
        - {{type: udpsec, host: 127.0.0.1, port: {hub_port}, station_id: pier_4,
            remote_public_key: keys/hub.pem}}
        """,
    )

    async def story():
        async with Service(load(station), bench.clock).running():
            await bench.verdicts(40)
            await bench.verdicts(5, lambda second: bench.send(*mostly_garbled(second)))
            assert_loss(bench.report(), bench.row("udpsec:pier_4"), code)
            verdicts = await bench.verdicts(70, lambda s: bench.send(numbered(1000 + s)))
            assert verdicts[-1] == "ok"

    bench.run(story)


class TestAFullTcpInput:
    @pytest.fixture
    def connect(self, bench, cleanup):
        port = free_port()
        bench.configure(tcp_inputs=[listening(port)])

        async def connect(*numbers):
            sock = cleanup.enter_context(dial(port))
            sock.sendall(b"".join(map(numbered, numbers)))
            await asyncio.sleep(0.01)
            return sock

        return connect

    def test_idle_connections_give_way_and_the_sender_stays(self, bench, connect):
        async def story():
            sender = await connect(1)
            idle = [await connect() for _ in range(MAX_CLIENTS - 1)]
            await connect(2)
            sender.sendall(numbered(3))
            assert list(map(number_of, await bench.relay())) == [1, 2, 3]
            assert (idle[0].recv(1), bench.report().verdict) == (b"", "ok")

        bench.run(story)

    def test_among_senders_a_newcomer_is_a_loss_until_one_falls_silent(self, bench, connect):
        async def story():
            senders = [await connect(number) for number in range(MAX_CLIENTS)]
            assert (await connect()).recv(1) == b""
            assert_loss(bench.report(), bench.row("tcp:"), "too_many_clients")
            await asyncio.sleep(59)
            senders[0].sendall(numbered(100))
            await bench.verdicts(2)
            await connect(101)
            assert await bench.relay() == [numbered(101)]
            assert senders[1].recv(1) == b""

        bench.run(story)

    def test_quiet_newcomers_displace_the_long_silent_and_not_each_other(self, bench, connect):
        async def story():
            for number in range(MAX_CLIENTS):
                await connect(number)
            await bench.verdicts(61)
            newcomers = [await connect() for _ in range(3)]
            for number, sock in enumerate(newcomers):
                sock.sendall(numbered(number))
            assert sorted(map(number_of, await bench.relay())) == [0, 1, 2]

        bench.run(story)


def noisy_receiver():
    """A made-up boat's lines: AIS among GPS, of which about one in a hundred is damaged."""
    random = Random(1)
    for number in range(2000):
        if number % 4:
            lines = [numbered(number)]
        else:
            lines = [f"{line}\r\n".encode() for line in message(number // 4)]
        if random.random() < 0.01:
            cut_off = lines[0][:20] + b"\r\n"
            lines = lines[1:] or [random.choice([garbled(number), cut_off])]
        yield from [*lines, GPS] if number % 3 == 0 else lines


def verdicts_on(bench, lines, rate):
    """Every verdict that is seen while these lines come, at `rate` a second."""
    seconds = [[] for _ in range(len(lines) // rate + 1)]
    second = 0
    for index, line in enumerate(lines):
        if not any(tail in line for tail in (b",2,2,", b",3,2,", b",3,3,")):
            second = index // rate  # A receiver writes a message's fragments together.
        seconds[second].append(line)
    return set(bench.run(lambda: bench.verdicts(len(seconds), lambda s: bench.send(*seconds[s]))))


@pytest.mark.parametrize("rate", [2, 10, 50])
def test_ordinary_noise_stays_ok(bench, rate):
    assert verdicts_on(bench, list(noisy_receiver()), rate) == {"ok"}
    drops = bench.service.components.inputs[0].counters.drops
    assert drops.keys() == {"not_ais", "bad_checksum", "malformed", "incomplete_group"}


@pytest.mark.skipif(not CAPTURES.is_dir(), reason="needs the real captures")
@pytest.mark.parametrize(
    "name",
    ["aisparser-SAR.log", "amsa-ais.txt", "avnav-20130801.nmea", "kystverket-Ais1000Lines.nm4"],
)
def test_a_real_capture_stays_ok(bench, name):
    assert verdicts_on(bench, (CAPTURES / name).read_bytes().splitlines(True), 30) == {"ok"}


def test_a_stray_line_on_a_quiet_sea_is_noise_and_a_stream_of_them_is_not(bench):
    async def story():
        await bench.relay(numbered(1))
        await bench.verdicts(100)
        await bench.relay(garbled(2), message(3)[1].encode() + b"\r\n", b"a banner\r\n")
        assert set(await bench.verdicts(70)) == {"ok"}
        await bench.verdicts(5, lambda _: bench.send(b"not NMEA\r\n"))
        assert_loss(bench.report(), bench.row("udp:"), "all_dropped")

    bench.run(story)


def test_gps_alone_is_an_empty_sea(bench):
    async def story():
        assert set(await bench.verdicts(70, lambda _: bench.send(GPS))) == {"ok"}
        assert bench.row("udp:").code == "only_gps"
        assert set(await bench.verdicts(70)) == {"ok"}

    bench.run(story)
