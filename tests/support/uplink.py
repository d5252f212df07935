"""Hubs and stations on one event loop and in fake time, joined by real sockets."""

import asyncio
import inspect
import json
import socket
from contextlib import AsyncExitStack, closing, suppress
from functools import cache, wraps
from types import SimpleNamespace
from unittest.mock import patch

from aismixer.config import feeder_config
from aismixer.config.load import load, load_feeder
from aismixer.net import threads
from aismixer.runtime.feeder import Feeder
from aismixer.runtime.service import Service
from aismixer.storage.archive_reader import ArchiveReader, Query
from aismixer.udpsec import keys
from tests.support.ais import number_of, numbered
from tests.support.clock import FakeClock, run_in_fake_time, until
from tests.support.net import free_port, received, udp_socket

LOCAL = "127.0.0.1"


@cache
def key_of(name):
    return keys.generate()


def point_of(name):
    return keys.public_point(key_of(name))


def public_key_of(name):
    return keys.as_text(point_of(name))


async def soon(condition, within=30):
    return await until(condition, within, every=0.1)


def numbers(lines):
    return [number_of(line) for line in lines]


class Node:
    """A mixer with a folder and a key of its own, and the input udp:roof."""

    def __init__(self, network, name, key=None):
        self.name, self.key, self.folder = name, key or name, network.folder / name
        self.roof, self.path = free_port(), self.folder / "config.yaml"
        self.config = {"udp_inputs": [{"id": "roof", "listen_ip": LOCAL, "listen_port": self.roof}]}
        self.service = None
        self._network, self._running = network, AsyncExitStack()
        self._sender = network.closing(udp_socket())
        (self.folder / "keys").mkdir(parents=True)
        (self.folder / "keys/aismixer_private.pem").write_bytes(keys.private_pem(key_of(self.key)))

    def configure(self, **changes):
        self.config |= changes
        self.path.write_text(json.dumps(self.config, indent=1))
        return self

    async def start(self):
        self.service = await self._running.enter_async_context(self._make_service().running())
        return self

    async def stop(self):
        await self._running.aclose()

    async def kill(self):
        """End it as a crash does, with nothing flushed or written."""
        with suppress(InterruptedError):
            async with self._running:
                raise InterruptedError

    async def reload(self, **changes):
        self.configure(**changes)
        await self.service.reload()

    def send(self, *datagrams):
        for datagram in datagrams:
            self._sender.sendto(datagram, (LOCAL, self.roof))

    async def hear(self, numbers, every=0.0):
        for number in numbers:
            self.send(numbered(number))
            await asyncio.sleep(every)
        await asyncio.sleep(0.05)

    def keep_hearing(self, numbers, every=0.2):
        return self._network.spawn(self.hear(numbers, every))

    def report(self):
        return self.service.report()

    def row(self, name):
        report = self.report()
        rows = (*report.inputs, *report.stations, *report.destinations)
        return next(row for row in rows if row.name == name)

    async def shows(self, name, within=30, **fields):
        """The row of this name, once it has these fields."""

        def has_them():
            row = self.row(name)
            return row if all(getattr(row, key) == fields[key] for key in fields) else None

        try:
            return await soon(has_them, within)
        except TimeoutError:
            raise AssertionError(f"wanted {fields} in {self.row(name)}") from None

    def receptions(self):
        """The archive's rows: the time in milliseconds, the sender and the text."""
        folder = self.folder / "state/archive"
        return [(time, sender, text) for time, _, sender, text, _ in ArchiveReader(folder, Query())]

    def archived(self):
        return sorted(number_of(text.encode()) for _, _, text in self.receptions())

    def _make_service(self):
        return Service(load(self.path), self._network.clock, lambda: load(self.path))


class Station(Node):
    """Its forwarder uplink:hub has the keys in `uplink`."""

    def link_to(self, hub, /, **options):
        self.uplink = {"id": "hub", "type": "uplink", "station_id": self.name, **hub.entry}
        return self.with_uplink(**options)

    def with_uplink(self, **options):
        self.uplink |= options
        others = [each for each in self.config.get("forwarders", ()) if each["id"] != "hub"]
        return self.configure(forwarders=[*others, self.uplink])

    @property
    def link(self):
        return self.row("uplink:hub")

    async def connected(self, to=None, within=30):
        await soon(lambda: (hub := self.link.uplink.hub) and (not to or hub == to.address), within)
        return self

    async def drained(self, within=60):
        """Wait until all that it has heard is acknowledged."""
        await soon(lambda: self.link.queued == 0, within)


class Hub(Station):
    """Its destination udp:live takes only live messages, and udp:all takes late ones too."""

    def __init__(self, network, name, ip=LOCAL):
        super().__init__(network, name)
        self.ip, self.port = ip, free_port()
        self.address = f"[{ip}]:{self.port}" if ":" in ip else f"{ip}:{self.port}"
        self.entry = {"host": ip, "port": self.port, "remote_public_key": public_key_of(name)}
        self.listener = {"listen_ip": ip, "listen_port": self.port}
        self.live, self.all = network.outlet("live"), network.outlet("all", max_age=None)
        self.configure(
            station_id=None,
            uplink_inputs=[self.listener],
            forwarders=[self.live.entry, self.all.entry],
        )

    def authorise(self, *names, **keys_by_name):
        """Each of `names` has its own key."""
        wanted = {name: name for name in names} | keys_by_name
        clients = [{"name": name, "pubkey": public_key_of(key)} for name, key in wanted.items()]
        (self.folder / "authorized_keys.yaml").write_text(
            json.dumps({"authorized_clients": clients})
        )
        return self

    @property
    def port_row(self):
        return next(row for row in self.report().inputs if row.kind == "uplink")


class FeederNode(Station):
    """A feeder that listens on `roof`."""

    def link_to(self, hub, /, **options):
        self.config = {
            "listen_ip": LOCAL,
            "listen_port": self.roof,
            "station_id": self.key,
            "remote_public_key": hub.entry["remote_public_key"],
            "station_private_key": "keys/aismixer_private.pem",
        }
        output = {"type": "uplink", "host": hub.entry["host"], "port": hub.entry["port"]}
        return self.configure(output=output, **options)

    @property
    def link(self):
        return self.report().destinations[0]

    def _make_service(self):
        def setup():
            return load_feeder(feeder_config.read_section(self.path))

        return Feeder("feeder", setup(), self._network.clock, setup)


class Outlet:
    """A UDP destination of a hub."""

    def __init__(self, name, **options):
        self._sock, self._lines = udp_socket(), []
        self.entry = {"id": name, "host": LOCAL, "port": self._sock.getsockname()[1], **options}
        asyncio.get_running_loop().add_reader(self._sock, self._collect)

    @property
    def lines(self):
        self._collect()
        return self._lines

    @property
    def numbers(self):
        return sorted(numbers(self.lines))

    async def has(self, wanted, within=30):
        """Wait for these numbers. It must then have each of them once, and no other."""
        with suppress(TimeoutError):
            await soon(lambda: len(self.lines) >= len(wanted), within)
        assert self.numbers == sorted(wanted)

    def close(self):
        asyncio.get_running_loop().remove_reader(self._sock)
        self._sock.close()

    def _collect(self):
        self._lines += received(self._sock)


class Wire:
    """Stands between a station and a hub. A station dials it as it would the hub."""

    def __init__(self, hub):
        self.hub, self.port = hub, free_port()
        self.address, self.entry = f"{LOCAL}:{self.port}", {**hub.entry, "port": self.port}
        self.is_silent = False
        """While this is set, connections are accepted, and all that is sent is lost."""
        self.delay = 0.0
        self.dialled = 0
        self._writers = []

    async def serve(self):
        server = await asyncio.start_server(self._join, LOCAL, self.port)
        try:
            await asyncio.Future()
        finally:
            server.close()
            self.cut()

    def cut(self):
        while self._writers:
            self._writers.pop().transport.abort()

    async def _join(self, reader, writer):
        self.dialled += 1
        self._writers.append(writer)
        try:
            hub_reader, hub_writer = await asyncio.open_connection(self.hub.ip, self.hub.port)
        except OSError:
            writer.close()
            return
        self._writers.append(hub_writer)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(self._copy(reader, hub_writer), self._copy(hub_reader, writer))

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                await asyncio.sleep(self.delay)
                if not (self.is_silent or writer.is_closing()):
                    writer.write(data)
        if not self.is_silent:
            writer.close()


class Network:
    """Makes a test's nodes, and stops them at its end."""

    def __init__(self, folder, clock, stack):
        self.folder, self.clock, self._stack = folder, clock, stack

    def hub(self, name="hub", *, ip=LOCAL, knows=("pier_4",), **config):
        return self._node(Hub(self, name, ip)).authorise(*knows).configure(**config)

    def station(self, hub, name="pier_4", *, key=None, **options):
        return self._node(Station(self, name, key)).link_to(hub, **options)

    def feeder(self, hub, name="pier_4", *, key=None, **options):
        return self._node(FeederNode(self, name, key)).link_to(hub, **options)

    async def pair(self, hub_config=(), **options):
        """A hub, and the station pier_4 connected to it."""
        hub = await self.hub(**dict(hub_config)).start()
        station = await self.station(hub, **options).start()
        return hub, await station.connected()

    def outlet(self, name, **options):
        return self.closing(Outlet(name, **options))

    async def wire(self, hub):
        wire = Wire(hub)
        self.spawn(wire.serve())
        await asyncio.sleep(0.01)
        return wire

    def dial(self, hub, source_ip=LOCAL):
        """A bare TCP connection to a hub's port."""
        sock = socket.create_connection((hub.ip, hub.port), source_address=(source_ip, 0))
        sock.setblocking(False)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Fake time would not wait.
        return self.closing(sock)

    def spawn(self, coroutine):
        task = asyncio.create_task(coroutine)
        self._stack.callback(task.cancel)
        return task

    def closing(self, thing):
        return self._stack.enter_context(closing(thing))

    def _node(self, node):
        self._stack.push_async_callback(node.stop)
        return node


def _thread_run_at_once(target, daemon):
    return SimpleNamespace(start=target)


def in_network(test):
    """Makes a test of a coroutine whose first parameter is a Network.

    Blocking calls are made on the loop, and so take no fake time. The times that a test sees are
    therefore the same on any machine.
    """

    async def with_network(folder, clock, fixtures):
        async with AsyncExitStack() as stack:
            await test(Network(folder, clock, stack), **fixtures)

    @wraps(test)
    def run(tmp_path, **fixtures):
        clock = FakeClock()
        with patch.object(threads, "threading", SimpleNamespace(Thread=_thread_run_at_once)):
            run_in_fake_time(with_network(tmp_path, clock, fixtures), clock)

    first, *others = inspect.signature(test).parameters.values()
    run.__signature__ = inspect.Signature([first.replace(name="tmp_path"), *others])
    return run
