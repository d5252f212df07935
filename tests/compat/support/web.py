"""Clients of the status page and of the set-up page, and a server for what a mixer posts."""

import json
import re
import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection, parse_headers
from typing import NamedTuple
from urllib.parse import urlencode

from tests.compat.support.peers import LOOPBACK, accept
from tests.support.net import PATIENCE


class Response(NamedTuple):
    status: int
    content_type: str
    text: str


def fetch(port, request, source_ip=LOOPBACK):
    with closing(HTTPConnection(LOOPBACK, port, PATIENCE, (source_ip, 0))) as connection:
        connection.request(*request.split())
        response = connection.getresponse()
        content_type = response.headers.get_content_type()
        return Response(response.status, content_type, response.read().decode())


def fetch_json(port, path):
    return json.loads(fetch(port, f"GET {path}").text)


def metrics_in(text):
    """Each metric's type, and the values of each of its labels."""
    metrics = {
        name: {"type": kind, "labels": {}}
        for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.MULTILINE)
    }
    for name, labels in re.findall(r"^(\w+)\{(.*)\} ", text, re.MULTILINE):
        known = metrics.setdefault(name, {"labels": {}})["labels"]
        for label, value in re.findall(r'(\w+)="([^"]*)"', labels):
            # The status page is named by its port, and is busy or not with the test's requests.
            varies = label == "version" or (name, label) == ("aismixer_service_state", "state")
            known.setdefault(label, {})["any" if varies else re.sub(r":\d+$", ":PORT", value)] = (
                True
            )
    return metrics


def metrics_named(port, pattern):
    """The metrics whose names, after `aismixer_`, begin as this pattern says."""
    metrics = metrics_in(fetch(port, "GET /metrics").text)
    return {name: each for name, each in metrics.items() if re.match(f"aismixer_({pattern})", name)}


def take_post(listener):
    """Answer the next request with 200, and give its first line, its headers and its body."""
    with accept(listener) as connection, connection.makefile("rb") as stream:
        line, headers = stream.readline().decode().strip(), parse_headers(stream)
        body = stream.read(int(headers["Content-Length"]))
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
    return line, headers, body


class SetupPage:
    """A visitor. The page's forms are no promise, so this class must follow them as they change."""

    def __init__(self, port):
        self._port, self._cookie = port, ""
        self.certificate = b""

    def sign_in(self, password):
        """Tells whether the page took it."""
        return self._post("/sign-in", password=password)[0] == 303

    def download_backup(self):
        status, backup = self._post("/backups", token=self._token(), action="backup")
        assert status == 200
        return backup

    def restore(self, backup):
        """Tells whether the page took it."""
        part = b"--boundary\r\nContent-Disposition: form-data; name=%b\r\n\r\n%b\r\n"
        body = part % (b'"token"', self._token().encode())
        body += part % (b'"backup"; filename="backup.zip"', backup) + b"--boundary--\r\n"
        return self._ask("/backups", body, "multipart/form-data; boundary=boundary")[0] == 303

    def _token(self):
        return re.search(r'name="token" value="([^"]+)"', self._ask("/backups")[1].decode())[1]

    def _post(self, path, **form):
        return self._ask(path, urlencode(form).encode(), "application/x-www-form-urlencoded")

    def _ask(self, path, body=None, content_type=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        headers = {"Cookie": self._cookie, **({"Content-Type": content_type} if body else {})}
        link = HTTPSConnection(LOOPBACK, self._port, timeout=PATIENCE, context=context)
        with closing(link):
            link.request("POST" if body else "GET", path, body, headers)
            self.certificate = link.sock.getpeercert(True)
            response = link.getresponse()
            self._cookie = response.getheader("Set-Cookie", self._cookie).partition(";")[0]
            return response.status, response.read()
