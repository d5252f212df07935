"""The set-up page's user, and a hub to join, for image/test. Both stay on this machine."""

import hashlib
import http.client
import json
import socket
import ssl
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urlencode

from checks.emulator import HUB_PORT, LISTENER, free_port
from checks.programs import PATIENCE

TREE = Path(__file__).resolve().parents[2]


class _Fields(HTMLParser):
    """What a browser would send for a page's inputs, if nothing were typed."""

    def __init__(self, page):
        super().__init__()
        self.values = {}
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.values[given["name"]] = given.get("value", "on")


class Visitor:
    """It keeps its cookie, and notes the certificate's fingerprint. `port` may be changed."""

    def __init__(self, port):
        self.port, self.fingerprint, self._cookie = port, None, ""

    def get(self, path):
        return self._ask("GET", path)

    def fields(self, path):
        return _Fields(self.get(path)).values

    def submit(self, path, **typed):
        """Opens a form, fills it in, and gives the page that results."""
        return self._ask("POST", path, urlencode(self.fields(path) | typed))

    def upload(self, form, action, file):
        """Sends a file with the token of the page `form`, as a browser would."""
        part = b'--cut-here\r\nContent-Disposition: form-data; name="%b"%b\r\n\r\n%b\r\n'
        body = part % (b"token", b"", self.fields(form)["token"].encode())
        body += part % (b"file", b'; filename="file"', file.read_bytes()) + b"--cut-here--\r\n"
        return self._ask("POST", action, body, "multipart/form-data; boundary=cut-here")

    def _ask(self, method, path, body=None, kind="application/x-www-form-urlencoded"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        link = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=30, context=context)
        headers = {"Cookie": self._cookie, "Content-Type": kind}
        try:
            link.connect()
            link.sock.settimeout(PATIENCE)
            self.fingerprint = hashlib.sha256(link.sock.getpeercert(True)).hexdigest()
            link.request(method, path, body, headers)
            answer = link.getresponse()
            self._cookie = answer.getheader("Set-Cookie", self._cookie).partition(";")[0]
            page = answer.read().decode()
        finally:
            link.close()
        return self.get(answer.getheader("Location")) if answer.status == 303 else page


class Hub:
    """This tree's mixer, as a hub. It runs from `start` until `stop`, or the end of the block."""

    def __init__(self, folder):
        folder.mkdir()
        self.port, self._config, self._process = free_port(), folder / "config.yaml", None
        self._out, self._heard = socket.socket(type=socket.SOCK_DGRAM), b""
        self._out.bind(("127.0.0.1", 0))
        self._out.setblocking(False)
        self.route, self._page_port = (HUB_PORT, self.port), free_port()
        self._config.write_text(
            f"state_dir: state\narchive: {{}}\nhttp: {{listen_port: {self._page_port}}}\n"
            f"uplink_inputs: [{{listen_ip: 127.0.0.1, listen_port: {self.port}}}]\n"
            f"forwarders: [{{host: 127.0.0.1, port: {self._out.getsockname()[1]}}}]\n"
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._out.close()
        self.stop()

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def recorded(self):
        return subprocess.check_output(self._command("export"), cwd=TREE, stderr=subprocess.DEVNULL)

    def image_of_station(self):
        """What the fleet view has of our one station's image."""
        link = http.client.HTTPConnection("127.0.0.1", self._page_port, timeout=30)
        try:
            link.request("GET", "/api/fleet")
            return json.load(link.getresponse())["rows"][0]["image"] or {}
        finally:
            link.close()

    def invite(self, name):
        command = self._command("keys", "invite", name, "--hub", f"{LISTENER}:{HUB_PORT}")
        return subprocess.check_output(command, cwd=TREE, stderr=subprocess.DEVNULL, text=True)

    def start(self):
        with self._config.with_name("log").open("a") as log:
            self._process = subprocess.Popen(self._command("run"), cwd=TREE, stdout=log, stderr=log)

    def heard(self):
        try:
            while True:
                self._heard += self._out.recv(4096)
        except BlockingIOError:
            return self._heard

    def _command(self, *words):
        return [sys.executable, "-m", "aismixer", *words, "--config", self._config]
