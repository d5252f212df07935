"""A mixer under the packaged settings, on real sockets and in fake time."""

import asyncio
import json

import yaml

from aismixer.config.load import load
from aismixer.runtime.service import Service
from tests.support.ais import numbered
from tests.support.clock import run_in_fake_time
from tests.support.net import free_port, received
from tests.support.process import ROOT

_PACKAGED = yaml.safe_load((ROOT / "etc/config.yaml").read_text())
SETTINGS = {key: _PACKAGED[key] for key in ("station_id", "verify_checksums", "assembly", "dedup")}


def local(port):
    return {"host": "127.0.0.1", "port": port}


def listening(port):
    return {"listen_ip": "127.0.0.1", "listen_port": port}


def garbled(number):
    """A sentence with a wrong checksum."""
    return numbered(number).replace(b",A,", b",B,")


class Bench:
    """The mixer has a UDP input with no id, and the forwarder udp:out, which sends bare lines."""

    def __init__(self, write, sender, clock):
        self.clock, self.sender, self.service = clock, sender, None
        self.port, self.out = free_port(), sender()
        self._write, self._default_sender = write, sender()
        self.configure()

    def configure(self, udp_input=None, out=None, forwarders=(), **keys):
        """`udp_input` and `out` are further keys for those two, and `keys` go at the top."""
        first = {"id": "out", **local(self.out.getsockname()[1]), "tags": False, **(out or {})}
        config = {
            **SETTINGS,
            "udp_inputs": [{**listening(self.port), **(udp_input or {})}],
            "forwarders": [first, *forwarders],
            **keys,
        }
        self.path = self._write(json.dumps(config))
        return self

    def run(self, story):
        """Await `story()` while the mixer runs, and give its result."""

        async def scene():
            self.service = Service(load(self.path), self.clock, lambda: load(self.path))
            async with self.service.running():
                return await story()

        return run_in_fake_time(scene(), self.clock)

    def send(self, *datagrams, sock=None):
        for datagram in datagrams:
            (sock or self._default_sender).sendto(datagram, ("127.0.0.1", self.port))

    async def relay(self, *datagrams, sock=None):
        """Send these, and give what has come out of udp:out a moment later."""
        self.send(*datagrams, sock=sock)
        await asyncio.sleep(0.01)
        return received(self.out)

    async def verdicts(self, seconds, each_second=lambda second: None):
        """The verdict at the end of each second."""
        found = []
        for second in range(seconds):
            each_second(second)
            await asyncio.sleep(1)
            received(self.out)
            found.append(self.service.assess().verdict)
        return found

    def report(self):
        return self.service.report()

    def row(self, name):
        report = self.report()
        rows = [*report.inputs, *report.stations, *report.destinations]
        return next(row for row in rows if row.name.startswith(name))
