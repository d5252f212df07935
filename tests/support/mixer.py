"""A mixer to operate, and pieces of its config."""

import json
import socket
from pathlib import Path
from textwrap import dedent

from aismixer.config.load import load
from aismixer.control.client import ask
from aismixer.control.protocol import Request
from aismixer.runtime.service import Service
from tests.support.net import PATIENCE, free_port, wait_for

CONTROL = "control: {unix: {enabled: true, socket_path: c}}\n"


class MixerProcess:
    """A mixer with the input udp:roof and a control socket, to which a test adds the rest."""

    def __init__(self, write, start, sender):
        self.port = free_port()
        self.sender = sender()
        self._write, self._start = write, start
        self._sent = 0

    def configure(self, more="", listen="listen_ip: 127.0.0.1", control=CONTROL):
        inputs = f"udp_inputs: [{{id: roof, {listen}, listen_port: {self.port}}}]\n"
        self.path = self._write(inputs + control + dedent(more))
        self.socket = self.path.parent / "c"
        return self

    def start(self, **env):
        self.process = self._start("run", "--config", self.path, **env)
        return self

    def in_process(self, clock):
        """The same mixer as a Service on the running event loop, instead of as a process."""
        return Service(load(self.path), clock, lambda: load(self.path))

    def ask(self, method, **params):
        return ask(self.socket, Request("test", method, params))

    def reload(self, *args, **options):
        response = self.configure(*args, **options).ask("mixer.reload")
        assert response["ok"], response
        return response["result"]

    def stats(self):
        return self.ask("mixer.stats")["result"]

    def row(self, name, groups=("inputs", "stations", "destinations")):
        report = self.stats()
        return next((row for group in groups for row in report[group] if row["name"] == name), {})

    def wait(self, name, condition=bool, **fields):
        """The row of this name, once it meets the condition and has these fields."""

        def matching():
            row = self.row(name)
            return fields.items() <= row.items() and condition(row) and row

        return wait_for(matching, lambda: self.row(name))

    def send(self, *datagrams):
        for datagram in datagrams:
            self.sender.sendto(datagram, ("127.0.0.1", self.port))
            self._sent += 1

    def deliver(self, *datagrams):
        """Send, and wait until the mixer has read them all. It never overruns a small buffer."""
        for start in range(0, len(datagrams), 20):
            self.send(*datagrams[start : start + 20])
            self.wait("udp:roof", lambda row: row["totals"].get("datagrams") == self._sent)

    def resident_kb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0])


def forwarders(**sinks):
    entries = (f"{{id: {name}, host: 127.0.0.1, port: {s.port}}}" for name, s in sinks.items())
    return f"forwarders: [{', '.join(entries)}]\n"


def routing(*targets):
    route = {"name": "out", "from_zone": "all", "to": [f"udp:{target}" for target in targets]}
    return {"zones": {"all": {"include": ["*"]}}, "routes": [route]}


def routed(*targets):
    return f"routing: {json.dumps(routing(*targets))}\n"


class ControlClient:
    """A bare connection to the control socket."""

    def __init__(self, path):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(str(path))
        self.sock.settimeout(PATIENCE)
        self.lines = self.sock.makefile("rb")

    def read(self):
        return json.loads(self.lines.readline())

    def say(self, data):
        self.sock.sendall(data)
        return self.read()

    def close(self):
        self.lines.close()
        self.sock.close()
