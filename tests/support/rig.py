"""A running mixer with one UDP input and a control socket, to which a test adds the rest."""

import socket
import threading
from pathlib import Path
from textwrap import dedent

from aismixer.control.client import ask
from aismixer.control.protocol import Request
from tests.support.net import PATIENCE, free_port, wait_for


class Rig:
    def __init__(self, write, start, sender, config):
        self.port = free_port()
        self._write, self._sender = write, sender()
        path = self.configure(config)
        self._socket = path.parent / "c"
        self._sent = 0
        self.process = start("run", "--config", path)

    def configure(self, config):
        return self._write(
            f"udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {self.port}}}]\n"
            "control: {unix: {enabled: true, socket_path: c}}\n" + dedent(config)
        )

    def reload(self, config):
        self.configure(config)
        response = ask(self._socket, Request("test", "mixer.reload", {}))
        assert response["ok"], response

    def row(self, name):
        report = ask(self._socket, Request("test", "mixer.stats", {}))["result"]
        return next(r for r in report["inputs"] + report["destinations"] if r["name"] == name)

    def wait(self, name, condition):
        wait_for(lambda: condition(self.row(name)), lambda: self.row(name))
        return self.row(name)

    def send(self, *datagrams):
        """Returns once the mixer has read them all, and never overruns a small receive buffer."""
        for start in range(0, len(datagrams), 20):
            for datagram in datagrams[start : start + 20]:
                self._sender.sendto(datagram, ("127.0.0.1", self.port))
                self._sent += 1
            self.wait("udp:roof", lambda row: row["totals"].get("datagrams") == self._sent)

    def resident_kb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0])


class Reader:
    """Collects what comes over a TCP connection, in `data`."""

    def __init__(self, sock):
        self.sock, self.data, self.has_ended = sock, bytearray(), False
        sock.settimeout(None)
        threading.Thread(target=self._collect, daemon=True).start()

    def lines(self, count):
        wait_for(lambda: self.data.count(b"\n") >= count, lambda: f"{count}: {self.data[-300:]}")
        return bytes(self.data).splitlines(keepends=True)

    def close(self):
        if not self.has_ended:
            self.sock.shutdown(socket.SHUT_RDWR)
        self.sock.close()

    def _collect(self):
        try:
            while chunk := self.sock.recv(1 << 20):
                self.data += chunk
        except OSError:
            pass
        self.has_ended = True


def dial(port, source="127.0.0.1"):
    return socket.create_connection(("127.0.0.1", port), PATIENCE, (source, 0))


def listen(port):
    server = socket.create_server(("127.0.0.1", port))
    server.settimeout(PATIENCE)
    return server
