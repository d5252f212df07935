"""`format`, `pass_through`, `max_age`, `exclude_types` and `own_mmsi`, from config to socket."""

import asyncio
import json
import os
import shutil
from contextlib import closing

import pytest

from aismixer.clock import Instant
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.core import IngressFrame
from aismixer.core.engine import Batch
from aismixer.demo.messages import position_report, static_report
from aismixer.egress.tcp_writer import TcpWriter
from aismixer.health.counters import Counters
from aismixer.net.callbacks import Callbacks
from tests.support.ais import number_of, numbered, other_nmea
from tests.support.clock import run_in_fake_time
from tests.support.net import PATIENCE, free_port, received, wait_for
from tests.support.process import ROOT, Process
from tests.support.tcp import Reader, dial, listen

GPSD = shutil.which("gpsd", path=f"{os.environ['PATH']}:/usr/sbin")
RMC = other_nmea("GPRMC,082913.000,A,5455.5854,N,01229.1706,E,4.95,140.48,310723,,,A") + b"\r\n"
(POSITION,) = position_report(211000001, 54.5, 10.25, 12.3, 90, 7).sentences("A", 0)
STATIC = static_report(211000001, "Petrel", "Kiel", 5).sentences("A", 1)


def to(sink, keys):
    return f"{{host: 127.0.0.1, port: {sink.port}, {keys}}}"


def server(port, keys):
    return f"{{id: out, type: tcp_server, listen_ip: 127.0.0.1, listen_port: {port}, {keys}}}"


def test_json_goes_out_over_udp_tcp_and_a_tcp_server(mixer, sink, cleanup):
    udp, ours, theirs = sink(), free_port(), free_port()
    aggregator = cleanup.enter_context(listen(theirs))
    dialled = f"{{type: tcp, host: 127.0.0.1, port: {theirs}, format: json}}"
    mixer.configure(
        f"forwarders: [{to(udp, 'format: json')}, {dialled}, {server(ours, 'format: JSON')}]"
    ).start()
    links = aggregator.accept()[0], dial(ours)
    readers = [cleanup.enter_context(closing(Reader(link))) for link in links]
    mixer.wait("tcp_server:out", lambda row: row["totals"].get("connections"))
    mixer.send(POSITION, *STATIC, RMC)
    assert [(each["type"], each["source"]) for each in map(json.loads, udp.wait(2))] == [
        (1, "udp:roof"),
        (5, "udp:roof"),
    ]
    assert [reader.lines(2) for reader in readers] == [udp.got] * 2


@pytest.mark.skipif(not GPSD, reason="needs gpsd")
def test_gpsd_gets_its_fix_and_the_ships_from_one_port(mixer, cleanup, tmp_path):
    port, gpsd_port = free_port(), free_port()
    mixer.configure(f"forwarders: [{server(port, 'tags: no, pass_through: [RMC]')}]").start()
    argv = [GPSD, "-N", "-n", "-b", "-S", str(gpsd_port), f"tcp://127.0.0.1:{port}"]
    gpsd = cleanup.enter_context(Process(argv, tmp_path / "gpsd.log", GPSD_SHM_KEY=str(gpsd_port)))
    cleanup.callback(gpsd.terminate)
    mixer.wait("tcp_server:out", lambda row: row["totals"].get("connections"))
    client = cleanup.enter_context(closing(Reader(dial(gpsd_port))))
    client.sock.sendall(b'?WATCH={"enable":true,"json":true,"scaled":true};\n')
    wait_for(lambda: b'"WATCH"' in client.data)
    mixer.send(RMC, POSITION)
    wait_for(lambda: b'"AIS"' in client.data and client.data.endswith(b"\n"))
    reports = {each["class"]: each for each in map(json.loads, client.data.splitlines())}
    assert (round(reports["TPV"]["lat"], 4), reports["AIS"]["mmsi"]) == (54.9264, 211000001)


def test_other_sentences_pass_a_filter_and_are_joined_across_datagrams(mixer, sink):
    plotter, aggregator = sink(), sink()
    wants = "tags: no, pass_through: [$gprmc], filter: {exclude_types: [1]}"
    mixer.configure(f"forwarders: [{to(plotter, wants)}, {to(aggregator, 'tags: no')}]").start()
    mixer.send(RMC[:30], RMC[30:] + POSITION, *STATIC)
    assert (plotter.wait(3), aggregator.wait(3)) == ([RMC, *STATIC], [POSITION, *STATIC])


def test_a_feeder_carries_other_sentences_only_if_asked(write, start, sink, sender):
    for more, expected in (("", [POSITION]), ("pass_through: [RMC]", [RMC, POSITION])):
        port, out = free_port(), sink()
        keys = f"listen_ip: 127.0.0.1\nlisten_port: {port}\noutput: {{port: {out.port}}}\n"
        start("feed", "--config", write(keys + more))
        sender().sendto(RMC + POSITION, ("127.0.0.1", port))
        wait_for(lambda out=out: POSITION in out.got)
        assert [line for line in out.got if not line.startswith(b"$PAMX")] == expected


def test_our_own_mmsi_is_own_ship(mixer, sink):
    own = b"!AIVDM,1,1,,A,B4M9S8P000;Sgh7i8J0000000000,0*64\r\n"
    as_vdo = b"!AIVDO,1,1,,A,B4M9S8P000;Sgh7i8J0000000000,0*66\r\n"
    other = b"!AIVDM,1,1,,A,14M9S8wP000f>w0O4Q`00001P000,0*2F\r\n"
    sinks = {rule: sink() for rule in ("keep", "drop", "as_vdm")}
    entries = ", ".join(to(out, f"tags: no, own_ship: {rule}") for rule, out in sinks.items())
    mixer.configure(f"own_mmsi: 299000610\nforwarders: [{entries}]").start()
    mixer.send(own, as_vdo, other)
    wait_for(lambda: all(other in out.got for out in sinks.values()))
    assert [out.got for out in sinks.values()] == [[as_vdo, other], [other], [own, other]]


def test_max_age_counts_from_our_hearing_and_not_from_a_tag(mixer, sender, clock):
    socks = {age: sender() for age in ("", ", max_age: 1m", ", max_age: null")}
    entries = (f"{{host: 127.0.0.1, port: {s.getsockname()[1]}{age}}}" for age, s in socks.items())
    mixer.configure(f"forwarders: [{', '.join(entries)}]")

    async def scene():
        async with mixer.in_process(clock).running() as service:
            for age in (9, 10, 60):
                frame = IngressFrame(b"\\c:5*00\\" + numbered(age), "udp:roof", "peer", "127.0.0.1")
                heard = Instant(clock.monotonic() - age, clock.time() - age)
                service.pipeline.process(Batch([frame], heard), Counters())
            return [row.drops for row in service.report().destinations]

    assert run_in_fake_time(scene(), clock) == [{"too_old": 2}, {"too_old": 1}, {}]
    assert [list(map(number_of, received(s))) for s in socks.values()] == [
        [9],
        [9, 10],
        [9, 10, 60],
    ]


def test_a_message_that_grows_too_old_behind_a_slow_reader_is_dropped_whole(clock):
    async def scene():
        with listen(port := free_port()) as listener, dial(port) as ours:
            ours.setblocking(False)
            counters, lines = Counters(), [numbered(n) * 20 for n in range(1000)]
            writer = TcpWriter(ours, clock, counters, Callbacks(), pytest.fail)
            for line in lines:
                writer.write(line, clock.monotonic() + 5)
            await asyncio.sleep(5)
            writer.tick(clock.monotonic())
            kept = len(lines) - counters.drops["too_old"]
            assert 0 < kept < len(lines)
            with closing(Reader(listener.accept()[0])) as reader:
                async with asyncio.timeout(PATIENCE):
                    while writer.waiting():
                        await asyncio.sleep(0.01)
                assert b"".join(reader.lines(20 * kept)) == b"".join(lines[:kept])
            assert (counters.totals["sent"], list(counters.drops)) == (kept, ["too_old"])

    run_in_fake_time(scene(), clock)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("format: json, pass_through: [RMC]", "only AIS can go out as JSON"),
        ("format: csv", "use one of: nmea, json"),
        ("pass_through: [VDM]", "other than AIS"),
        ("pass_through: [GP*]", "such as RMC"),
        ("max_age: soon", "must be a time"),
        ("filter: {exclude_types: [64]}", "from 0 to 63"),
    ],
)
def test_a_mistake_is_named(write, keys, words):
    with pytest.raises(ConfigError, match=words):
        load(write(f"forwarders: [{{host: 192.0.2.1, port: 1, {keys}}}]"))


def test_the_packaged_group_ids_fit_32_bits():
    assert 10 ** load(ROOT / "etc/config.yaml").config.g_id_digits <= 2**31
