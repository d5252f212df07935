"""Makes good and bad bundles from the image under test, and serves one over HTTP."""

import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from checks.card import SLOT_A, change_ext4
from checks.emulator import WEB_PORT
from checks.programs import run

BUNDLE = Path(__file__).resolve().parent.parent / "bundle"


class Bundles:
    def __init__(self, folder, card):
        folder.mkdir()
        self._folder, self._card = folder, card
        self.version = card.look(SLOT_A, "cat /etc/aismixer-image/version")
        self.owner, self.stranger = self._signer("owner"), self._signer("stranger")
        self.certificate = self.owner[0].read_text()

    def whole(self, version, replaced=()):
        """The image's own root under another version. `replaced` pairs paths with new text."""
        root, (_, start, size) = self._folder / f"{version}.ext4", self._card.partitions[SLOT_A]
        where = f"skip={start >> 20}", f"count={size >> 20}"
        run("dd", f"if={self._card.path}", f"of={root}", "bs=1M", *where, "conv=sparse")
        for path, text in (("/etc/aismixer-image/version", version), *replaced):
            (self._folder / "new").write_text(f"{text}\n")
            change_ext4(root, f"rm {path}", f"write {self._folder / 'new'} {path}")
        return self._signed(root, self.owner)

    def hollow(self, version, *, with_kernel=False, board="arm64", signer=None):
        """A root that has nothing to run."""
        tree, root = self._folder / version, self._folder / f"{version}.ext4"
        (tree / "etc/aismixer-image").mkdir(parents=True)
        (tree / "etc/aismixer-image/version").write_text(version)
        (tree / "etc/aismixer-image/board").write_text(board)
        run("dd", "if=/dev/urandom", f"of={tree / 'filling'}", "bs=1M", "count=1")
        for name in ("vmlinuz", "initrd.img") if with_kernel else ():
            self._card.fetch_from(SLOT_A, name, tree / name)
        run("mke2fs", "-q", "-t", "ext4", "-d", tree, root, "96M" if with_kernel else "8M")
        return self._signed(root, signer or self.owner)

    def _signed(self, root, signer):
        bundle = Path(run(BUNDLE, root, *signer))
        root.unlink()
        return bundle

    def _signer(self, name):
        certificate, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        request = f"req -x509 -newkey rsa:3072 -nodes -days 36500 -subj /CN={name}"
        run("openssl", *request.split(), "-out", certificate, "-keyout", key)
        return certificate, key


@contextmanager
def serving(bundle):
    """Gives the route of a web server that has this file at every path, and answers ranges."""
    data = bundle.read_bytes()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            part = data[first : last + 1]
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(data)}")
            self.send_header("Content-Length", len(part))
            self.end_headers()
            self.wfile.write(part)

        def handle(self):
            with suppress(ConnectionError):
                super().handle()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield WEB_PORT, server.server_port
        server.shutdown()
