"""A mixer to operate: a real process, with a config to rewrite and a control socket to ask."""

import json
import socket

from aismixer.control.client import ask
from aismixer.control.protocol import Request
from tests.support.net import PATIENCE, free_port, wait_for

CONTROL = "control: {unix: {enabled: true, socket_path: c}}\n"


class Operated:
    def __init__(self, write, start, sender):
        self.port = free_port()
        self.sender = sender()
        self._write, self._start = write, start

    def configure(self, more="", listen="listen_ip: 127.0.0.1", control=CONTROL):
        inputs = f"udp_inputs: [{{id: roof, {listen}, listen_port: {self.port}}}]\n"
        self.path = self._write(inputs + control + more)
        self.socket = self.path.parent / "c"
        return self

    def start(self, **env):
        self.process = self._start("run", "--config", self.path, **env)
        return self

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

    def wait(self, name, **fields):
        wait_for(lambda: fields.items() <= self.row(name).items(), lambda: self.row(name))
        return self.row(name)

    def send(self, *datagrams):
        for datagram in datagrams:
            self.sender.sendto(datagram, ("127.0.0.1", self.port))


def forwarders(**sinks):
    entries = (f"{{id: {name}, host: 127.0.0.1, port: {s.port}}}" for name, s in sinks.items())
    return f"forwarders: [{', '.join(entries)}]\n"


def routing(*targets):
    route = {"name": "out", "from_zone": "all", "to": [f"udp:{target}" for target in targets]}
    return {"zones": {"all": {"include": ["*"]}}, "routes": [route]}


def routed(*targets):
    return f"routing: {json.dumps(routing(*targets))}\n"


class Client:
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
