"""Local services that receive alerts, and events to make alerts of."""

import email
import email.policy
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

from aismixer.health.events import Event, Trouble
from tests.support.clock import UNIX_START
from tests.support.net import wait_for

SECRET = "s3cret-t0ken"
"""Every URL here holds this, so that a test can look for it where it must not be."""


def event(title="station udpsec:pier", **fields):
    usual = {
        "address": "192.0.2.7:40000",
        "trouble": Trouble.DOWN,
        "code": "station_silent",
        "cause": "it has gone silent",
        "fix": "run `sudo aismixer doctor` on that station",
        "began": UNIX_START,
    }
    return Event(title=title, **usual | fields)


class _Receiver(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True

    def __init__(self, handler, port):
        super().__init__(("127.0.0.1", port), handler)
        self.port = self.server_address[1]
        self.got = []
        self._thread = threading.Thread(target=self.serve_forever, args=[0.02], daemon=True)
        self._thread.start()

    def wait(self, count):
        wait_for(lambda: len(self.got) >= count, lambda: f"{count} messages: got {self.got}")
        return self.got

    def close(self):
        self.shutdown()
        self._thread.join()
        self.server_close()

    def handle_error(self, request, client_address):
        """A sender that hangs up is no error."""


class Post(NamedTuple):
    path: str
    headers: dict
    json: dict


class WebReceiver(_Receiver):
    """Answers each POST with `status` and `answer`, and keeps in `got` those that it accepts."""

    def __init__(self, port=0):
        self.status, self.answer = 200, b"ok"
        self.is_asked, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()
        super().__init__(_WebHandler, port)
        self.url = f"json://127.0.0.1:{self.port}/{SECRET}"

    def titles(self):
        """Without the mixer's name, which holds this machine's."""
        return [post.json["title"].partition(": ")[2] for post in self.got]


class _WebHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        server.is_asked.set()
        server.may_answer.wait()
        if (status := server.status) == 200:
            server.got.append(Post(self.path, dict(self.headers), json.loads(body)))
        self.send_response(status)
        self.send_header("Content-Length", str(len(server.answer)))
        self.end_headers()
        self.wfile.write(server.answer)

    def log_message(self, *_):
        pass


class MailReceiver(_Receiver):
    """A small SMTP server. It refuses the commands that are in `refusals`."""

    def __init__(self):
        self.refusals = {}
        super().__init__(_MailHandler, 0)
        self.url = (
            f"mailto://mixer:{SECRET}@127.0.0.1:{self.port}"
            "?smtp=127.0.0.1&from=mixer@example.net&to=owner@example.net"
        )


class _MailHandler(socketserver.StreamRequestHandler):
    def handle(self):
        usual = {"EHLO": "250-here\r\n250 AUTH PLAIN", "AUTH": "235 ok", "QUIT": "221 bye"}
        self._say("220 here")
        for line in self.rfile:
            command = line[:4].decode().upper()
            if command == "DATA":
                self._say("354 go on")
                self._take_mail()
            self._say((usual | self.server.refusals).get(command, "250 ok"))

    def _take_mail(self):
        lines = []
        while (line := self.rfile.readline()) not in (b".\r\n", b""):
            lines.append(line.removeprefix(b"."))
        mail = email.message_from_bytes(b"".join(lines), policy=email.policy.default)
        self.server.got.append(mail)

    def _say(self, reply):
        self.wfile.write(f"{reply}\r\n".encode())
