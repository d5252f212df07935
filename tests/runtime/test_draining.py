"""What has arrived is relayed before an input closes, and destinations get a time to flush."""

import asyncio
import select
import signal
import socket
import threading
from contextlib import AsyncExitStack, closing
from importlib.util import find_spec

import pytest

from aismixer.config import feeder_config
from aismixer.config.load import load, load_feeder
from aismixer.health.condition import State
from aismixer.runtime.components import CONNECT_WAIT, DRAIN_TIME, FLUSH_TIME
from aismixer.runtime.feeder import Feeder
from aismixer.runtime.service import Service
from aismixer.udpsec import keys
from tests.support.ais import number_of, numbered
from tests.support.clock import run_in_fake_time, until
from tests.support.mixer import forwarders
from tests.support.net import PATIENCE, free_port, udp_socket
from tests.support.peers import MQTT_ACCEPTED, PlainHubPeer, StreamCollector, UdpCollector
from tests.support.plain_udpsec import PlainStation
from tests.support.tcp import dial, listen
from tests.support.udpsec import HUB, STATION, STATION_KEY, Pty, station_config

COUNT = 200
CHUNKS = [b"".join(map(numbered, range(n, n + 10))) for n in range(0, COUNT, 10)]
NOTHING = "udp_inputs: []\nforwarders: []"


class Site:
    """A mixer's surroundings. Each input's `arrive` lets every message in, and never yields."""

    def __init__(self, write, clock, stack):
        self.write, self.clock, self.stack, self.port = write, clock, stack, free_port()
        self.listening = f"[{{listen_ip: 127.0.0.1, listen_port: {self.port}}}]\n"

    def keep(self, closable):
        return self.stack.enter_context(closing(closable))

    def service(self, text):
        self.path = station_config(self.write, text)
        return Service(load(self.path), self.clock, lambda: load(self.path))

    def server(self):
        server = self.keep(listen(0))
        server.setblocking(False)
        return server, f"host: 127.0.0.1, port: {server.getsockname()[1]}"

    async def accept(self, server):
        return self.keep((await asyncio.get_running_loop().sock_accept(server))[0])


class UdpIn:
    def __init__(self, site):
        self.site, self.config = site, f"udp_inputs: {site.listening}"

    async def connect(self, _service):
        self.sock = self.site.keep(udp_socket())
        self.sock.connect(("127.0.0.1", self.site.port))

    def arrive(self):
        for chunk in CHUNKS:
            self.sock.send(chunk)


class UdpsecIn(UdpIn):
    def __init__(self, site):
        self.site, self.config = site, f"sec_inputs: {site.listening}"
        stations = f"authorized_clients: [{{name: pier_4, pubkey: {keys.as_text(STATION)}}}]"
        site.write(stations, "station/authorized_keys.yaml")

    async def connect(self, service):
        await super().connect(service)
        self.sock.setblocking(False)
        self.station = PlainStation("pier_4", STATION_KEY, STATION, self.site.clock.time)
        self.sock.send(self.station.hello())
        answer = await asyncio.get_running_loop().sock_recv(self.sock, 2048)
        self.sock.send(self.station.confirm(answer))

    def arrive(self):
        for chunk in CHUNKS:
            self.sock.send(self.station.nmea(chunk.decode()))


class DialledTcpIn:
    def __init__(self, site):
        self.site, (self.server, address) = site, site.server()
        self.config = f"tcp_inputs: [{{{address}}}]\n"

    async def connect(self, service):
        self.sock = await self.site.accept(self.server)
        await until(lambda: service.components.inputs[0].counters.totals["connections"])

    def arrive(self):
        self.sock.sendall(b"".join(CHUNKS))


class ListeningTcpIn(DialledTcpIn):
    def __init__(self, site):
        self.site, self.config = site, f"tcp_inputs: {site.listening}"

    async def connect(self, service):
        self.sock = self.site.keep(dial(self.site.port))
        await until(lambda: service.components.inputs[0].counters.totals["connections"])


class UnacceptedTcpIn(ListeningTcpIn):
    async def connect(self, _service):
        pass

    def arrive(self):
        for chunk in CHUNKS:
            with dial(self.site.port) as sock:
                sock.sendall(chunk)


class SerialIn:
    """Only a feeder has a serial input, and it has a single destination."""

    def __init__(self, site):
        self.pty = Pty(site.write("").with_name("ttyAIS")).plug()
        site.stack.callback(self.pty.unplug)

    def arrive(self):
        self.pty.say(b"".join(CHUNKS))
        assert select.select([self.pty.slave], [], [], PATIENCE)[0]


class EveryDestination:
    """One destination of each kind, each with a peer that reads."""

    def __init__(self, site):
        self.site, self.server_port = site, free_port()
        self.peers = {
            "udp": site.keep(UdpCollector()),
            "udpsec": site.keep(PlainHubPeer(site.clock)),
        }
        self.servers = {
            kind: site.server() for kind in ["tcp", *["mqtt"] * bool(find_spec("paho"))]
        }
        secure = f"station_id: pier_4, remote_public_key: {keys.as_text(HUB)}"
        entries = [
            f"host: 127.0.0.1, port: {self.peers['udp'].port}",
            f"type: udpsec, host: 127.0.0.1, port: {self.peers['udpsec'].port}, {secure}",
            f"type: tcp_server, listen_ip: 127.0.0.1, listen_port: {self.server_port}",
            *(f"type: {kind}, {address}" for kind, (_, address) in self.servers.items()),
        ]
        self.config = "forwarders:\n" + "".join(f"- {{{entry}}}\n" for entry in entries)

    async def connect(self, service):
        self.peers["tcp_server"] = self.site.keep(StreamCollector(dial(self.server_port)))
        for kind, (server, _) in self.servers.items():
            sock = await self.site.accept(server)
            sock.send(MQTT_ACCEPTED if kind == "mqtt" else b"")
            self.peers[kind] = self.site.keep(StreamCollector(sock))
        await asyncio.sleep(0.1)
        assert all(row.state == State.IDLE for row in service.report().destinations)


def as_the_inputs_close(service, act):
    """Call `act` when a reload has no turn of the loop left in which to read as usual."""
    (leaving,) = service.components.inputs
    stop_arrivals = leaving.stop_arrivals
    leaving.stop_arrivals = lambda: (act(), stop_arrivals())


@pytest.fixture
def play(write, clock):
    """play(story) runs `story(site)` in fake time."""

    async def scene(story):
        async with AsyncExitStack() as stack:
            await story(Site(write, clock, stack))

    return lambda story: run_in_fake_time(scene(story), clock)


@pytest.mark.parametrize("event", ["stop", "reload"])
@pytest.mark.parametrize("kind", [UdpIn, UdpsecIn, DialledTcpIn, ListeningTcpIn, UnacceptedTcpIn])
def test_every_input_is_drained_into_every_destination(play, kind, event):
    async def story(site):
        source, out = kind(site), EveryDestination(site)
        async with site.service(source.config + out.config).running() as service:
            await out.connect(service)
            await source.connect(service)
            if event == "stop":
                source.arrive()
            else:
                as_the_inputs_close(service, source.arrive)
                site.path.write_text(NOTHING)
                await service.reload()
        got = {name: sorted(peer.numbers()) for name, peer in out.peers.items()}
        assert got == {name: list(range(COUNT)) for name in got}

    play(story)


@pytest.mark.parametrize("event", ["stop", "reload"])
@pytest.mark.parametrize("output", ["udp", "udpsec"])
def test_a_serial_port_is_drained(play, output, event):
    async def story(site):
        source = SerialIn(site)
        out = site.keep(UdpCollector() if output == "udp" else PlainHubPeer(site.clock))

        def setup(port):
            text = f"input: {{port: {port}, baudrate: 38400}}\n"
            text += f"output: {{type: {output}, port: {out.port}}}\n"
            text += "station_id: pier_4\nremote_public_key: keys/hub.pem"
            return load_feeder(feeder_config.read_section(station_config(site.write, text)))

        first, second = setup(source.pty.path), setup(source.pty.path.with_name("ttyOther"))
        async with Feeder("feeder", first, site.clock, lambda: second).running() as feeder:
            await until(lambda: feeder.report().inputs[0].state == State.QUIET)
            if event == "stop":
                source.arrive()
            else:
                as_the_inputs_close(feeder, source.arrive)
                await feeder.reload()
        assert out.numbers() == list(range(COUNT))

    play(story)


@pytest.mark.parametrize("event", ["stop", "reload"])
@pytest.mark.parametrize("wakes", [True, False], ids=["slow", "stuck"])
def test_a_destination_that_is_not_reading_gets_a_bounded_time(play, caplog, wakes, event):
    count = 10_000

    async def story(site):
        source, (server, address), readers = ListeningTcpIn(site), site.server(), []
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
        config = f"{source.config}forwarders: [{{id: slow, type: tcp, {address}}}]"
        async with site.service(config).running() as service:
            peer = await site.accept(server)
            await source.connect(service)
            for first in range(0, count, 500):
                source.sock.sendall(b"".join(map(numbered, range(first, first + 500))))
                await asyncio.sleep(0.01)
            if wakes:
                asyncio.get_running_loop().call_later(
                    1, lambda: readers.append(site.keep(StreamCollector(peer)))
                )
                # The kernel acknowledges in real time, and a live thread makes that time pass.
                threading.Thread(target=(done := threading.Event()).wait).start()
                site.stack.callback(done.set)
            began = site.clock.now
            if event == "reload":
                site.path.write_text(NOTHING)
                await service.reload()
        if wakes:
            assert readers[0].numbers() == list(range(count)) and "unsent" not in caplog.text
        else:
            assert site.clock.now - began == pytest.approx(FLUSH_TIME, abs=1)
            assert "tcp:slow closes with" in caplog.text
        assert "is down" not in caplog.text

    play(story)


def test_a_destination_that_is_down_does_not_delay_a_stop(play):
    async def story(site):
        source = UdpIn(site)
        config = f"{source.config}forwarders: [{{type: tcp, host: 127.0.0.1, port: {free_port()}}}]"
        async with site.service(config).running() as service:
            await source.connect(service)
            source.arrive()
            began = site.clock.now
        assert site.clock.now == began

    play(story)


def test_a_sender_that_never_pauses_cannot_hold_up_a_stop(play, caplog):
    async def story(site):
        source = ListeningTcpIn(site)
        async with site.service(source.config).running() as service:
            await source.connect(service)
            (flooded,) = service.components.inputs
            read_remaining, began = flooded.read_remaining, site.clock.now

            def send_and_read():
                source.sock.sendall(CHUNKS[0])
                site.clock.advance(0.1)
                return read_remaining()

            flooded.read_remaining = send_and_read
        assert site.clock.now - began == pytest.approx(DRAIN_TIME, abs=0.2)
        assert "inputs were still receiving" in caplog.text

    play(story)


@pytest.mark.parametrize("is_cancelled", [False, True], ids=["signal", "control client"])
@pytest.mark.parametrize("stage", ["connecting", "draining"])
def test_a_stop_in_the_middle_of_a_reload_loses_nothing(play, stage, is_cancelled):
    """The input moves to another address, and the reload adds a hub that never answers."""

    async def story(site):
        source, out, deaf = UdpIn(site), site.keep(UdpCollector()), site.keep(udp_socket())
        config = f"{source.config}forwarders:\n- {{host: 127.0.0.1, port: {out.port}}}\n"
        more = f"- {{type: udpsec, host: 127.0.0.1, port: {deaf.getsockname()[1]}, "
        more += "station_id: pier_4, remote_public_key: keys/hub.pem}"
        async with site.service(config).running() as service:
            await source.connect(service)
            site.path.write_text(config.replace("127.0.0.1", "0.0.0.0", 1) + more)
            reached = asyncio.Event()
            if stage == "draining":
                as_the_inputs_close(
                    service, lambda: (source.sock.send(numbered(-1)), reached.set())
                )
                (old,) = service.components.inputs
                turns, read_remaining = iter(range(5, 0, -1)), old.read_remaining
                old.read_remaining = lambda: read_remaining() or next(turns, 0)
            else:
                asyncio.get_running_loop().add_reader(deaf, reached.set)
                site.stack.callback(asyncio.get_running_loop().remove_reader, deaf)
            reloading = asyncio.create_task(service.reload())
            await reached.wait()
            asyncio.get_running_loop().remove_reader(deaf)
            source.arrive()
            if is_cancelled:
                reloading.cancel()
                await asyncio.wait([reloading])
            began = site.clock.now
        assert out.numbers() == list(range(COUNT))
        assert site.clock.now - began < CONNECT_WAIT + DRAIN_TIME + 2 * FLUSH_TIME
        udp_socket(port=site.port).close()

    play(story)


def test_a_reload_that_is_asked_for_during_a_stop_opens_nothing(play):
    async def story(site):
        source = UdpIn(site)
        async with site.service(source.config).running() as service:
            late = asyncio.create_task(service.reload())
        await asyncio.sleep(5)
        udp_socket(port=site.port).close()
        assert late.cancel()

    play(story)


def test_a_process_relays_all_that_a_tcp_input_had_received_at_sigterm(write, start, sink):
    port, out = free_port(), sink()
    config = f"tcp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}}}]\n{forwarders(out=out)}"
    process = start("run", "--config", write(config))
    with dial(port) as sock:
        sock.sendall(numbered(0))
        out.wait(1)
        process.send_signal(signal.SIGSTOP)
        sock.sendall(b"".join(map(numbered, range(1, 250))))
        process.send_signal(signal.SIGTERM)
        process.send_signal(signal.SIGCONT)
        assert process.wait(PATIENCE) == 0
    assert list(map(number_of, out.wait(250))) == list(range(250))
