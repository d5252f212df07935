"""A real mixer against a real nginx, over TLS."""

import getpass
import json
import os
import shutil
import subprocess

import pytest

from tests.support.ais import numbered
from tests.support.net import free_port, wait_for
from tests.support.process import Process
from tests.support.tcp import listen

pytest.importorskip("aiohttp")
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = pytest.mark.skipif(
    not (NGINX and shutil.which("openssl")), reason="needs nginx and openssl"
)

NAME = "http:api"
# nginx reads a request's body only to pass it on, so it passes it on to itself.
CONFIG = """
    daemon off; master_process off; user %(user)s; pid nginx.pid; error_log stderr notice;
    events {}
    http {
        client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
        uwsgi_temp_path temp; scgi_temp_path temp;
        log_format posts escape=json '["$status", "$content_type", "$request_body"]';
        access_log posts.log posts;
        client_body_buffer_size 1m; client_max_body_size %(largest)s;
        server {
            listen 127.0.0.1:%(port)d ssl;
            ssl_certificate ca.pem; ssl_certificate_key key.pem;
            location = /moved { return 307 /SECRET; }
            location = /SECRET {
                if ($http_authorization != "Bearer SECRET-good") { return 401; }
                proxy_pass http://127.0.0.1:%(inner)d;
            }
        }
        server { listen 127.0.0.1:%(inner)d; access_log off; return 204; }
    }
"""


class Nginx:
    """One process, with no workers that could outlive it, and the test's folder as its prefix."""

    def __init__(self, folder, cleanup):
        self.port, self.inner = free_port(), free_port()
        self._folder, self._cleanup = folder, cleanup
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem "
            "-out ca.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)

    def start(self, largest="1m"):
        folder = self._folder
        values = {"user": getpass.getuser(), "largest": largest, **vars(self)}
        (folder / "nginx.conf").write_text(CONFIG % values)
        command = [NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        process = Process(command, folder / "nginx.log")
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        wait_for((folder / "nginx.pid").exists, lambda: process.log)

    def accepted(self):
        """The Content-Type and the body of each request that it has answered with 204."""
        lines = (self._folder / "posts.log").read_text().split("\n")[:-1]
        return [(kind, body) for status, kind, body in map(json.loads, lines) if status == "204"]

    def lines(self, count):
        def logged():
            return "".join(body for _, body in self.accepted()).encode().splitlines(keepends=True)

        wait_for(lambda: len(logged()) >= count)
        return logged()

    def forwarder(self, keys="ca_file: ca.pem", host="localhost", path="SECRET"):
        url = f"https://{host}:{self.port}/{path}?key=SECRET"
        common = f"id: api, type: http, url: '{url}', token_file: token, tags: no"
        return f"forwarders: [{{{common}, {keys}}}]"


@pytest.fixture
def nginx(tmp_path, cleanup, write):
    write("SECRET-good\n", "token")
    return Nginx(tmp_path, cleanup)


def stop_cleanly(mixer):
    report = json.dumps(mixer.stats())
    assert mixer.process.stop() == 0
    log = mixer.process.log.replace(str(mixer.path), "")
    assert not any(word in log + report for word in ("SECRET", "Traceback", "Unclosed")), log


def test_json_arrives_past_a_proxy_variable_and_is_flushed_at_a_stop(mixer, nginx, cleanup):
    proxy = cleanup.enter_context(listen(port := free_port()))
    variables = ("https_proxy", "HTTPS_PROXY", "all_proxy")
    nginx.start()
    mixer.configure(nginx.forwarder("ca_file: ca.pem, format: json, interval: 4m"))
    mixer.start(**dict.fromkeys(variables, f"http://127.0.0.1:{port}"), no_proxy="", NO_PROXY="")
    mixer.deliver(b"!AIVDM,1,1,,A,13u?etPv2;0n:dDPwUM1U1Cb069D,0*24\n")
    mixer.wait(NAME, state="sending")
    mixer.deliver(*map(numbered, range(50)))
    assert mixer.row(NAME)["queued"] == 50
    stop_cleanly(mixer)
    assert json.loads(nginx.lines(51)[0])["mmsi"] == 265547250
    assert [kind for kind, _ in nginx.accepted()] == 2 * ["application/x-ndjson"]
    proxy.setblocking(False)
    with pytest.raises(BlockingIOError):
        proxy.accept()


def test_nothing_is_lost_to_an_absent_server_a_wrong_token_or_a_size_limit(mixer, nginx, write):
    write("SECRET-bad", "token")
    mixer.configure(nginx.forwarder()).start()
    mixer.deliver(*map(numbered, range(100)))
    assert "connection refused" in mixer.wait(NAME, code="cannot_connect")["reason"]
    nginx.start(largest="3k")
    mixer.wait(NAME, lambda row: "401 Unauthorized" in row["reason"], fix="check token_file")
    write("SECRET-good", "token")
    mixer.reload(nginx.forwarder("ca_file: ca.pem, interval: 0.1"))
    row = mixer.wait(NAME, queued=0)
    assert (row["totals"]["sent"], row["drops"]) == (100, {})
    assert nginx.lines(100) == list(map(numbered, range(100)))
    stop_cleanly(mixer)


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"keys": ""}, "certificate_refused", "signed certificate"),
        ({"host": "127.0.0.1"}, "certificate_refused", "mismatch"),
        ({"path": "moved"}, "http_refused", "307"),
    ],
)
def test_nothing_goes_to_an_untrusted_server_or_after_a_redirect(
    mixer, nginx, options, code, words
):
    nginx.start()
    mixer.configure(nginx.forwarder(**options)).start()
    mixer.deliver(numbered(1))
    assert words in mixer.wait(NAME, state="down", code=code, queued=1)["reason"]
    stop_cleanly(mixer)
    assert nginx.accepted() == []
    assert "closes with 1 message unsent" in mixer.process.log


def test_https_to_a_plain_port_says_so(mixer, nginx):
    nginx.start()
    nginx.port = nginx.inner
    mixer.configure(nginx.forwarder()).start()
    mixer.deliver(numbered(1))
    assert "is this an https port?" in mixer.wait(NAME, state="down")["reason"]
    stop_cleanly(mixer)
