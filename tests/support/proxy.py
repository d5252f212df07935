"""A reverse proxy, which serves a mixer's page under a path and can change what it answers."""

import json
import threading
from contextlib import suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.net import PATIENCE

PREFIX = "/ais"


class Proxy(ThreadingHTTPServer):
    """`edits` has functions that change a route's JSON in place, for states that take hours to
    come about. `files` has a status, a content type and a body for each path that is replaced.
    """

    request_queue_size = 64

    def __init__(self, mixer_port=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.mixer_port, self.edits, self.files, self.paths = mixer_port, {}, {}, []
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}/"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def answer(self, path):
        self.paths.append(path)
        route = path.partition("?")[0]
        for start, (status, content_type, body) in self.files.items():
            if route.startswith(start):
                return status, {"Content-Type": content_type}, body
        connection = HTTPConnection("127.0.0.1", self.mixer_port, timeout=PATIENCE)
        connection.request("GET", path)
        with connection.getresponse() as response:
            body = response.read()
        if route in self.edits and response.status == 200:
            self.edits[route](content := json.loads(body))
            body = json.dumps(content).encode()
        kept = ("Content-Type", "Content-Security-Policy", "Cache-Control")
        return response.status, {name: response.headers[name] for name in kept}, body


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith(f"{PREFIX}/"):
            return self.send_error(404)
        with suppress(OSError):  # Either end may have gone.
            status, headers, body = self.server.answer(self.path.removeprefix(PREFIX))
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
